"""Effects beyond a channel's total: how it changed, the frequency that suits it, and the levers'."""

import pandas as pd

from mmm_pipeline.report import marks
from mmm_pipeline.report.inputs import ReportInputs
from mmm_pipeline.report.tables import Column, Table, estimate, text

from .registry import CHARTS, TABLES, Chart, ranged


@CHARTS.of("effect_over_time")
def effect_over_time(inputs: ReportInputs) -> Chart:
    def draw(rows: pd.DataFrame) -> marks.Plot:
        rows = ranged(rows, "effect", x=rows["week"], panel=rows["channel"], series="effect")
        return marks.lines(rows, "Week", "Effect against its first week", y_rule=1, in_percent=True)

    note = "What the same media achieves in each week, with a 90% band. Plans use the latest."
    return Chart("Effects that changed", note, inputs["effect_over_time"], draw)


@CHARTS.of("frequency")
def frequency(inputs: ReportInputs) -> Chart:
    def draw(rows: pd.DataFrame) -> marks.Plot:
        rows = ranged(rows, "roi", x=rows["frequency"], panel=rows["channel"], series="ROI")
        axis = "Weekly impressions per person"
        return marks.lines(rows.assign(dot=rows["is_best"]), axis, inputs.units.roi_axis)

    note = (
        f"Had the same spend bought one frequency throughout {inputs.window}, with a 90% band. The "
        "dot is the best of those that were tried."
    )
    return Chart("ROI by frequency", note, inputs.units.roi_in_money(inputs["frequency"]), draw)


@TABLES.of("levers")
def levers(inputs: ReportInputs) -> Table:
    kpi = inputs.units.the_kpi
    columns = [
        text("Lever", "lever"),
        Column("Average", "average"),
        Column("Reference", "reference"),
        estimate("Effect", "contribution", "change", middle="contribution"),
        estimate("Elasticity", "elasticity", "change"),
    ]
    note = (
        f"The effect is on {kpi} over {inputs.window}, against holding the lever at its reference. "
        f"Elasticity is the percent change in {kpi} for 1% more of the lever."
    )
    return Table("Price, promotions and levers", note, inputs["levers"], columns)
