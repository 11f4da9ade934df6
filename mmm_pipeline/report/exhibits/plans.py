"""The budget plan, how earlier plans fared, and scenarios. A plan that is not advice is not shown."""

import pandas as pd

from mmm_pipeline.report import marks
from mmm_pipeline.report.inputs import ReportInputs
from mmm_pipeline.report.plan_advice import moved_from, plan_baseline, plan_is_advised, plan_weeks
from mmm_pipeline.report.tables import Column, Table, estimate, text
from mmm_pipeline.report.wording import BOUNDS, capital

from .registry import CHARTS, TABLES, Chart, largest_first, ranged, stacked

WEEK = Column("Week", "week", "date")
AGAINST_A_YEAR_BEFORE = Column("Planned", "spend"), Column("A year before", "spend_year_before")


@CHARTS.of("budget_plan", "budget_summary")
def budget(inputs: ReportInputs) -> Chart | None:
    if not plan_is_advised(inputs):
        return None
    before = plan_baseline(inputs)

    def draw(rows: pd.DataFrame) -> marks.Plot:
        rows = rows.assign(name=rows["channel"])
        both = stacked(
            rows.assign(series=before, value=rows["spend_today"]),
            rows.assign(series="planned", value=rows["spend_planned"]),
        )
        return marks.bars(both, inputs.units.spend_axis, {before: marks.GREY})

    data = inputs["budget_plan"].groupby("channel")[["spend_today", "spend_planned"]].sum()
    data = data.sort_values("spend_today", ascending=False).reset_index()
    return Chart(f"Spend {before} and as planned", f"Over {plan_weeks(inputs)}.", data, draw)


@TABLES.of("budget_plan", "budget_summary")
def budget_plan(inputs: ReportInputs) -> Table | None:
    if not plan_is_advised(inputs):
        return None
    rows = inputs.units.roi_in_money(inputs["budget_plan"])
    untried = rows["beyond_observed"].map({True: "untried spend"})
    remarks = zip(rows["at_bound"].map(BOUNDS).fillna(""), untried.fillna(""), strict=True)
    rows, start = (
        rows.assign(remark=[", ".join(filter(None, own)) for own in remarks]),
        moved_from(rows),
    )
    total = rows.filter(regex="^spend_").sum().to_frame().T
    rows = stacked(total.assign(channel="All channels", remark=""), rows)
    rows["change"] = rows["spend_planned"] / rows[start].where(rows[start] > 0) - 1
    from_usual = start == "spend_usual"
    columns = [
        text("Channel", "channel", "remark"),
        *[text("Region", "geo")] * bool(rows["geo"].notna().any()),
        Column(f"Spend {plan_baseline(inputs)}", "spend_today"),
        *[Column("Usual spend now", "spend_usual")] * from_usual,
        Column("Spend as planned", "spend_planned"),
        Column("Change on usual" if from_usual else "Change", "change", "percent_change"),
        Column("Marginal ROI after the move", "marginal_roi"),
    ]
    note = f"Spend over {plan_weeks(inputs)}. ROI is {inputs.units.roi_basis}."
    return Table("Budget plan", note, rows, columns)


def _dated_plan(inputs: ReportInputs, name: str, title: str, *columns: Column) -> Table | None:
    if not plan_is_advised(inputs):
        return None
    rows = inputs[name]
    where = [text("Region", "geo")] * (rows["geo"].nunique() > 1)
    listed = [columns[0], *where, text("Channel", "channel"), *columns[1:]]
    return Table(title, f"{inputs.units.spend_axis} for {plan_weeks(inputs)}.", rows, listed)


@TABLES.of("media_plan")
def media_plan(inputs: ReportInputs) -> Table | None:
    return _dated_plan(inputs, "media_plan", "Plan by week", WEEK, *AGAINST_A_YEAR_BEFORE)


@TABLES.of("media_plan_by_month")
def media_plan_by_month(inputs: ReportInputs) -> Table | None:
    month = Column("Month", "month", "month")
    return _dated_plan(
        inputs, "media_plan_by_month", "Plan by month", month, *AGAINST_A_YEAR_BEFORE
    )


@TABLES.of("media_plan_with_test")
def media_plan_with_test(inputs: ReportInputs) -> Table | None:
    amounts = Column("Planned", "spend"), Column("Of which the test", "test_change", "change")
    return _dated_plan(inputs, "media_plan_with_test", "Plan with the test", WEEK, *amounts)


@TABLES.of("media_plan_by_month")
def monthly_totals(inputs: ReportInputs) -> Table | None:
    if not plan_is_advised(inputs):
        return None
    rows = inputs["media_plan_by_month"].groupby("month")[["spend", "spend_year_before"]].sum()
    rows["change"] = rows["spend"] / rows["spend_year_before"] - 1
    columns = [Column("Month", "month", "month"), *AGAINST_A_YEAR_BEFORE]
    columns.append(Column("Change", "change", "percent_change"))
    note = f"{inputs.units.spend_axis} on all channels, on the plan's days in each month."
    return Table("The total by month", note, rows.reset_index(), columns)


@CHARTS.of("media_plan_by_month")
def plan_by_month(inputs: ReportInputs) -> Chart | None:
    def draw(rows: pd.DataFrame) -> marks.Plot:
        spend = rows.pivot_table("spend", "month", "channel", "sum")
        parts = largest_first(spend.loc[:, spend.any()])
        long = stacked(
            *(pd.DataFrame({"value": by, "series": name}).reset_index() for name, by in parts)
        )
        long["start"] = long.groupby("month")["value"].cumsum() - long["value"]
        long["name"] = long["month"].dt.strftime("%b %Y")
        return marks.bars(long, inputs.units.spend_axis, side_by_side=False)

    if not plan_is_advised(inputs):
        return None
    note = f"Planned spend over {plan_weeks(inputs)}. The CSV also has any regions."
    return Chart("The plan by month and channel", note, inputs["media_plan_by_month"], draw)


@CHARTS.of("budget_frontier", "budget_summary")
def frontier(inputs: ReportInputs) -> Chart | None:
    if inputs.verdict == "fail":
        return None
    units, data = inputs.units, inputs["budget_frontier"]
    name = "net_gain" if data["net_gain_mean"].notna().any() else "gain"
    what = f"{units.worth_name} after spend" if name == "net_gain" else units.the_kpi

    def draw(rows: pd.DataFrame) -> marks.Plot:
        rows = ranged(rows, name, x=rows["spend"], series="change", dot=rows["advised"])
        return marks.lines(rows, units.spend_axis, f"Change in {what}", y_rule=0)

    note = (
        f"The best use of each budget over {plan_weeks(inputs)}, against repeating the year before, "
        "with a 90% band. The dot is the planned budget."
    )
    return Chart("What a larger or smaller budget would do", note, units.roi_in_money(data), draw)


@TABLES.of("plan_record")
def plan_record(inputs: ReportInputs) -> Table:
    rows = inputs["plan_record"][::-1]
    rows = rows.assign(
        so_far=[f"{row.weeks} of {row.plan_weeks} weeks" for row in rows.itertuples()]
    )
    columns = [
        Column("From", "first_week", "date", remark="so_far"),
        Column("Spend planned", "spend_planned"),
        Column("Spent", "spend_actual"),
        Column("Move made", "followed_share", "percent"),
        estimate("Gain promised", "promised", "change"),
        estimate("Gain by this model", "gain", "change"),
    ]
    note = (
        f"Spend is for the weeks so far. Gains are in {inputs.units.the_kpi}, for the whole plan if "
        "it is followed, over the spend of a year before. The move is in the channels' shares of "
        "spend, and one below 0% went the other way."
    )
    return Table("Earlier plans", note, rows, columns)


@TABLES.of("scenarios")
def scenarios(inputs: ReportInputs) -> Table:
    columns = [
        text("Scenario", "scenario"),
        Column("Change in spend", "spend_change", "change"),
        estimate(f"Change in {inputs.units.the_kpi}", "change", "change"),
    ]
    if inputs["scenarios"].reindex(columns=["net_change_mean"]).notna().any(axis=None):
        columns.append(
            estimate(f"{capital(inputs.units.worth_name)} after spend", "net_change", "change")
        )
    note = f"The spec's scenarios against what happened, as totals over {inputs.window}."
    return Table("Scenarios", note, inputs["scenarios"], columns)
