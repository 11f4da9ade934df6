"""A mix model's results in sentences, for the page, the workbook and the command line."""

from mmm_pipeline.panel.roles import NATIONAL

from .inputs import ReportInputs, span_of
from .wording import ORIGINS, counted, interval, listed, number, percent


def headline(inputs: ReportInputs) -> str:
    """What paid media returned, and which channels stand out."""
    units, roi = inputs.units, inputs.channels.query("spend > 0")
    spend, caused = roi["spend"].sum(), roi["contribution"].sum()
    told = (
        f"Paid media cost {units.money(spend)} and caused about {units.named(caused)}, or "
        f"{percent(roi['contribution_share'].sum())} of the total. "
        f"That is an ROI of {number(caused * (units.value or 1) / spend)}"
    )
    if inputs.has("roi_by_period_totals"):
        totals = inputs["roi_by_period_totals"].query(f"grain == 'window' and geo == '{NATIONAL}'")
        whole = units.roi_in_money(totals[totals["channel"].isna()]).iloc[0]
        told += f" (90% range {interval(whole, 'roi')})"
    told += "."
    if units.break_even:
        goal = "made a profit" if units.margin else "returned more than was spent"
        sure = roi.loc[roi["roi_q05"] > units.break_even, "channel"]
        short = roi.loc[roi["roi_q95"] < units.break_even, "channel"]
        unsure = roi.loc[~roi["channel"].isin([*sure, *short]), "channel"]
        if len(sure) == len(roi):
            return f"{told} Every channel very likely {goal}."
        told += f" Very likely, {listed(sure)} {goal}." if len(sure) else ""
        loss = "made a loss" if units.margin else "returned less than was spent"
        told += f" Very likely, {listed(short)} {loss}." if len(short) else ""
        told += f" The data cannot tell whether {listed(unsure)} {goal}." if len(unsure) else ""
    return told


def mediation_result(inputs: ReportInputs) -> list[str]:
    """How much of media's effect runs through the intermediate measures."""
    if not inputs.has("mediation"):
        return []
    rows = inputs.units.roi_in_money(inputs["mediation"])
    measures = listed(rows["mediator"].dropna().unique())
    total, indirect = (
        rows[rows["effect"] == e].set_index("channel") for e in ("total", "indirect")
    )
    share = (
        indirect["contribution_mean"].sum() / total.loc[indirect.index, "contribution_mean"].sum()
    )
    channel = (indirect["roi_mean"] / total["roi_mean"]).idxmax()
    return [
        f"About {percent(share)} of media's effect on {inputs.units.the_kpi} works through "
        f"{measures}, and the rest is direct. That path matters most for {channel}, where it "
        f"carries {number(indirect.loc[channel, 'roi_mean'])} (90% range "
        f"{interval(indirect.loc[channel], 'roi')}) of an ROI of {number(total.loc[channel, 'roi_mean'])}."
    ]


def outcome_results(inputs: ReportInputs) -> list[str]:
    """For each of several results, what media caused and which channel did best."""
    if not inputs.has("roi_by_outcome", "contributions"):
        return []
    totals, told = inputs["contributions"].groupby("outcome")["contribution"].sum(), []
    for outcome, rows in inputs.units.roi_in_money(inputs["roi_by_outcome"]).groupby("outcome"):
        caused, best = rows["contribution"].sum(), rows.loc[rows["roi_mean"].idxmax()]
        told.append(
            f"Paid media caused {inputs.units.of_kpi(caused)} of {outcome}, or "
            f"{percent(caused / totals[outcome])}. Its highest ROI is from {best['channel']}: "
            f"{number(best['roi_mean'])} (90% range {interval(best, 'roi')})."
        )
    return told


def changed_effects(inputs: ReportInputs) -> list[str]:
    if not inputs.has("effect_over_time"):
        return []
    weeks = inputs["effect_over_time"].groupby("channel")
    return [
        f"The same media on {channel} now achieves {number(rows['effect_mean'].iloc[-1])} times what "
        f"it did in {rows['week'].min():%b %Y} (90% range {interval(rows.iloc[-1], 'effect')})."
        for channel, rows in weeks
    ]


def best_frequencies(inputs: ReportInputs) -> list[str]:
    if not inputs.has("frequency"):
        return []
    best = inputs.units.roi_in_money(inputs["frequency"]).query("is_best")
    return [
        f"Of the frequencies tried on {row['channel']}, about {row['frequency']:.1f} impressions per "
        f"person a week returns most: an ROI of {number(row['roi_mean'])} (90% range "
        f"{interval(row, 'roi')}). Its usual frequency is {row['usual_frequency']:.1f}."
        for row in best.to_dict("records")
    ]


def forecast_result(inputs: ReportInputs) -> str:
    rows, units = inputs["forecast"], inputs.units
    last = rows.iloc[-1]
    told = (
        f"Over {span_of(rows['week'])}, {units.the_kpi} should come to "
        f"{units.of_kpi(last['cumulative_mean'])} (90% range {interval(last, 'cumulative')})."
    )
    if inputs.has("forecast_inputs"):
        filled = inputs["forecast_inputs"].groupby("filled_by", sort=False)["variable"].unique()
        told += " It takes future values as follows."
        for origin, names in filled.drop("calendar", errors="ignore").items():
            told += f" {ORIGINS[str(origin)]}: {listed(names, 4)}."
    return told


def track_record(inputs: ReportInputs) -> str:
    """How the published forecasts have fared."""
    rows = inputs["forecast_record"]
    held = rows["observed"].between(rows["total_q05"], rows["total_q95"]).sum()
    return (
        f"Of {counted(len(rows), 'published forecast')} that can now be scored, {held} had the actual "
        f"total inside the 90% range. The typical miss was {percent(rows['error_share'].abs().median())}, "
        f"and {percent(rows['weeks_in_range'].sum() / rows['weeks'].sum())} of weeks fell inside "
        "their own range, where about 90% should."
    )
