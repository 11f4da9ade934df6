"""Advice: the budget plan, scenarios, and the tests worth running."""

import pandas as pd

from mmm_pipeline.report import marks
from mmm_pipeline.report.advice import plan_is_advised, plan_weeks
from mmm_pipeline.report.inputs import ReportInputs
from mmm_pipeline.report.tables import Column, Table, estimate, text
from mmm_pipeline.report.wording import capital

from .registry import CHARTS, TABLES, Chart, stacked

MOST_DESIGNS = 6
BOUNDS = {"min": "at its lower limit", "max": "at its upper limit"}


@CHARTS.of("budget_plan", "budget_summary")
def budget(inputs: ReportInputs) -> Chart:
    def draw(rows: pd.DataFrame) -> marks.Plot:
        rows = rows.assign(name=rows["channel"])
        both = stacked(
            rows.assign(series="as it was", value=rows["spend_today"]),
            rows.assign(series="planned", value=rows["spend_planned"]),
        )
        return marks.bars(both, inputs.units.spend_axis, {"as it was": marks.GREY})

    data = inputs["budget_plan"].groupby("channel")[["spend_today", "spend_planned"]].sum()
    data = data.sort_values("spend_today", ascending=False).reset_index()
    return Chart("Spend as it was and as planned", f"Over {plan_weeks(inputs)}.", data, draw)


@TABLES.of("budget_plan", "budget_summary")
def budget_plan(inputs: ReportInputs) -> Table | None:
    if not plan_is_advised(inputs):
        return None
    rows = inputs.units.roi_in_money(inputs["budget_plan"])
    untried = rows["beyond_observed"].map({True: "untried spend"})
    remarks = zip(rows["at_bound"].map(BOUNDS).fillna(""), untried.fillna(""), strict=True)
    rows = rows.assign(
        change=rows["change_pct"] / 100, remark=[", ".join(filter(None, pair)) for pair in remarks]
    )
    columns = [
        text("Channel", "channel", "remark"),
        *[text("Region", "geo")] * bool(rows["geo"].notna().any()),
        Column("Spend as it was", "spend_today"),
        Column("Spend as planned", "spend_planned"),
        Column("Change", "change", "percent_change"),
        Column("Marginal ROI after the move", "marginal_roi"),
    ]
    note = f"Spend over {plan_weeks(inputs)}. ROI is {inputs.units.roi_basis}."
    return Table("Budget plan", note, rows, columns)


@TABLES.of("scenarios")
def scenarios(inputs: ReportInputs) -> Table:
    columns = [
        text("Scenario", "scenario"),
        Column("Change in spend", "spend_change", "change"),
        estimate(f"Change in {inputs.units.the_kpi}", "change", "change"),
    ]
    note = f"The spec's scenarios against what happened, as totals over {inputs.window}."
    return Table("Scenarios", note, inputs["scenarios"], columns)


@TABLES.of("next_tests")
def next_tests(inputs: ReportInputs) -> Table | None:
    if inputs.verdict == "fail":
        return None
    units = inputs.units
    rows = units.roi_in_money(inputs["next_tests"], "decision_value", "cost")
    rows = rows.assign(test=rows["test"].map(capital), reduction=rows["reduction_pct"] / 100)
    columns = [
        text("Test", "test"),
        Column("Change in spend", "spend_delta", "change"),
        Column("ROI range narrows by", "reduction", "percent"),
        Column("Value", "decision_value"),
        Column("Cost", "cost"),
    ]
    note = (
        "Best first. Value is the gain from a better budget plan, and cost is what the test gives "
        f"up, both in {'money' if units.value else units.the_kpi}."
    )
    return Table("Possible tests", note, rows, columns)


@CHARTS.of("lift_design", "next_tests")
def lift_design(inputs: ReportInputs) -> Chart:
    def draw(rows: pd.DataFrame) -> marks.Plot:
        views = [
            rows.assign(
                name=rows["channel"],
                series=series,
                low=rows[f"{name}_q03"],
                middle=rows[f"{name}_mean"],
                high=rows[f"{name}_q97"],
            )
            for series, name in (("today", "roi_before"), ("after the test", "roi_typical"))
        ]
        return marks.intervals(stacked(*views), inputs.units.roi_axis, level=0.94)

    best, designs = inputs["next_tests"]["test"].iloc[0], inputs["lift_design"]
    data = inputs.units.roi_in_money(designs[designs["test"] == best])
    note = f"{capital(best)}: 94% ranges of ROI today, and after a typical result."
    return Chart("What the best test would teach", note, data.filter(regex="^(channel|roi_)"), draw)


@CHARTS.of("tbr_power", "tbr_power_curve")
def power(inputs: ReportInputs) -> Chart:
    def draw(rows: pd.DataFrame) -> marks.Plot:
        series = [f"{row.treated_geos} geos, {row.test_weeks} weeks" for row in rows.itertuples()]
        rows = rows.assign(x=rows["lift_pct"], middle=rows["power"], series=series)
        return marks.lines(
            rows, "Lift in the tested geos (%)", "Chance of finding it", in_percent=True
        )

    designs = inputs["tbr_power"].sort_values("detectable_lift_pct")
    designs = designs.drop_duplicates(["treated_geos", "test_weeks"]).head(MOST_DESIGNS)
    data = designs[["design", "treated_geos", "test_weeks"]].merge(inputs["tbr_power_curve"])
    note = f"For the most sensitive designs, tried out on {inputs.window}."
    return Chart("How large a lift a geo test could find", note, data, draw)
