"""The tests worth running, what they would teach, and how small a lift they could find."""

import pandas as pd

from mmm_pipeline.report import marks
from mmm_pipeline.report.inputs import ReportInputs
from mmm_pipeline.report.tables import Column, Table, text
from mmm_pipeline.report.wording import capital

from .registry import CHARTS, TABLES, Chart, stacked

MOST_DESIGNS = 6


@TABLES.of("next_tests")
def next_tests(inputs: ReportInputs) -> Table | None:
    if inputs.verdict == "fail":
        return None
    units = inputs.units
    rows = inputs["next_tests"]
    rows = rows.assign(**rows[["decision_value", "cost"]] * (units.worth or 1))
    rows = rows.assign(test=rows["test"].map(capital), reduction=rows["reduction_pct"] / 100)
    columns = [
        text("Test", "test"),
        Column("Change in spend", "spend_delta", "change"),
        Column("ROI range narrows by", "reduction", "percent"),
        Column("Value", "decision_value"),
        Column("Cost", "cost"),
    ]
    note = (
        "Those that pay come first, and then the most informative. Value is the gain from a year "
        "of better budgets, and cost is what the test gives "
        f"up, both in {units.worth_name if units.worth else units.the_kpi}."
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
    return Chart(
        "What the first of these would teach", note, data.filter(regex="^(channel|roi_)"), draw
    )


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
