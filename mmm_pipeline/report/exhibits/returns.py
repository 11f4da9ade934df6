"""What each channel returned over the whole window, and how that depends on its spend."""

import numpy as np
import pandas as pd

from mmm_pipeline.report import marks
from mmm_pipeline.report.caveats import SUSPECT
from mmm_pipeline.report.inputs import ReportInputs
from mmm_pipeline.report.tables import Column, Table, estimate, text
from mmm_pipeline.report.wording import capital

from .registry import CHARTS, TABLES, Chart, ranged, stacked

MOST_PANELS = 12


def roi_note(inputs: ReportInputs) -> str:
    return f"ROI is {inputs.units.roi_basis}, over {inputs.window}."


def break_even_note(inputs: ReportInputs) -> str:
    units = inputs.units
    if units.margin and units.value:
        return f" The dashed line is break-even at a margin of {units.margin:.0%}."
    return " The dashed line is where revenue equals spend." if units.value else ""


def _roi_table(inputs: ReportInputs, title: str, rows: pd.DataFrame, *groups: Column) -> Table:
    units = inputs.units
    suspect = rows.reindex(columns=["follows_demand"])["follows_demand"] >= SUSPECT
    remark = np.select([rows["spend"] == 0, suspect], ["organic", "may follow demand"], "")
    columns = [
        *groups,
        text("Campaign" if groups else "Channel", "channel", "remark"),
        Column(units.spend_axis, "spend"),
        Column(f"{capital(units.kpi)} caused", "contribution"),
        estimate("ROI", "roi"),
    ]
    if units.value != 1:
        columns.append(
            estimate("Cost per unit", "cost_per_outcome", middle="cost_per_outcome_median")
        )
    return Table(title, roi_note(inputs), rows.assign(remark=remark), columns)


@TABLES.of("roi", name="roi")
def roi_table(inputs: ReportInputs) -> Table:
    return _roi_table(inputs, "Return on spend", inputs.channels)


@TABLES.of("roi", "roi_by_parent")
def campaigns(inputs: ReportInputs) -> Table:
    rows = inputs.units.roi_in_money(inputs["roi"])
    rows["part_of"] = rows["part_of"].fillna(rows["channel"])
    rows = rows[rows["part_of"].isin(inputs["roi_by_parent"]["channel"])]
    rows = rows.sort_values(["part_of", "roi_mean"], ascending=[True, False])
    return _roi_table(inputs, "Return by campaign", rows, text("Channel", "part_of"))


@TABLES.of("roi")
def marginal_roi(inputs: ReportInputs) -> Table:
    units, rows = inputs.units, inputs.channels.query("spend > 0")
    columns = [
        text("Channel", "channel"),
        Column(f"Share of {units.the_kpi}", "contribution_share", "percent"),
        estimate("ROI", "roi"),
        estimate("Marginal ROI at past spend", "marginal_roi"),
    ]
    if units.margin and units.value:
        rows["profit"] = rows["spend"] * (rows["roi_mean"] * units.margin - 1)
        for end in ("q05", "q95"):
            rows[f"profit_{end}"] = rows["spend"] * (rows[f"roi_{end}"] * units.margin - 1)
        columns.append(estimate("Profit after spend", "profit", "change", middle="profit"))
    note = (
        f"{roi_note(inputs)} Marginal ROI is what a little more in those weeks would have returned."
    )
    return Table("Average and marginal return", note, rows, columns)


@CHARTS.of("roi")
def roi(inputs: ReportInputs) -> Chart:
    def draw(rows: pd.DataFrame) -> marks.Plot:
        both = stacked(
            ranged(rows, "roi", name=rows["channel"], series="ROI"),
            ranged(rows, "marginal_roi", name=rows["channel"], series="marginal ROI"),
        )
        return marks.intervals(both, inputs.units.roi_axis, inputs.units.break_even)

    data = inputs.channels.query("spend > 0").filter(
        regex=r"^(channel|(marginal_)?roi_(mean|q05|q95))$"
    )
    note = f"Over {inputs.window}, with 90% ranges.{break_even_note(inputs)}"
    return Chart("ROI, and the return on a little more", note, data, draw)


@CHARTS.of("response_grid")
def response_curves(inputs: ReportInputs) -> Chart:
    steps = inputs["response_grid"].groupby(["channel", "multiplier"], sort=False)
    effect = steps["contribution"]
    data = steps[["spend", "beyond_observed"]].first()
    data = data.assign(
        contribution_mean=effect.mean(),
        contribution_q05=effect.quantile(0.05),
        contribution_q95=effect.quantile(0.95),
    ).reset_index()

    def draw(rows: pd.DataFrame) -> marks.Plot:
        largest = rows.groupby("channel")["spend"].max().nlargest(MOST_PANELS).index
        rows = rows.set_index("channel").loc[largest].reset_index()
        rows = ranged(rows, "contribution", x=rows["spend"], panel=rows["channel"])
        rows["dot"], untried = rows["multiplier"] == 1, rows["beyond_observed"]
        # The last tried step also starts the untried line, so that the two join.
        joined = untried | untried.groupby(rows["channel"]).shift(-1, fill_value=False)
        both = stacked(
            rows[~untried].assign(series="tried spend"), rows[joined].assign(series="untried spend")
        )
        units = inputs.units
        return marks.lines(both, units.spend_axis, units.kpi_axis, {"untried spend": marks.GREY})

    note = f"Totals over {inputs.window}, with 90% bands. The dot is what was spent."
    if data["channel"].nunique() > MOST_PANELS:
        note += f" The {MOST_PANELS} largest channels are drawn, and the CSV has all."
    return Chart("What each level of spend would have caused", note, data, draw)


def _paths(inputs: ReportInputs) -> pd.DataFrame:
    rows = inputs.units.roi_in_money(inputs["mediation"])
    through = "through " + rows["mediator"].fillna("").astype(str)
    return rows.assign(path=rows["effect"].where(rows["effect"] != "through", through))


@CHARTS.of("mediation")
def mediation(inputs: ReportInputs) -> Chart:
    def draw(rows: pd.DataFrame) -> marks.Plot:
        rows = ranged(rows, "roi", name=rows["channel"], series=rows["effect"])
        return marks.intervals(rows, inputs.units.roi_axis)

    data = _paths(inputs).query("effect != 'through'").drop(columns=["mediator", "path"])
    return Chart("ROI by path", f"Over {inputs.window}, with 90% ranges.", data, draw)


@TABLES.of("mediation", name="mediation")
def mediation_table(inputs: ReportInputs) -> Table:
    rows = _paths(inputs).sort_values("channel", kind="stable")
    if rows["mediator"].nunique() == 1:  # Its one path is then the indirect effect.
        rows = rows[rows["effect"] != "indirect"]
    columns = [
        text("Channel", "channel"),
        text("Path", "path"),
        estimate(f"{inputs.units.kpi} caused", "contribution"),
        estimate("ROI", "roi"),
    ]
    return Table("Direct and indirect effects", roi_note(inputs), rows, columns)


@TABLES.of("roi_by_outcome")
def roi_by_outcome(inputs: ReportInputs) -> Table:
    columns = [
        text("Channel", "channel"),
        text("Result", "outcome"),
        Column("Caused", "contribution"),
        estimate("ROI", "roi"),
    ]
    note = f"Each result over the channel's whole spend in {inputs.window}, so the ROIs add up."
    rows = inputs.units.roi_in_money(inputs["roi_by_outcome"])
    return Table("Return by result", note, rows, columns)


@TABLES.of("cross_effects")
def cross_effects(inputs: ReportInputs) -> Table:
    columns = [
        text("A unit more of", "from_outcome"),
        text("Goes with a change in", "to_outcome"),
        estimate("Of", "slope", "change"),
    ]
    note = f"Week by week over {inputs.window}, beyond media and baseline. It is no proof of cause."
    return Table("How the results move together", note, inputs["cross_effects"], columns)
