"""The weeks ahead, and how forecasts have fared: on held-out weeks, and once published."""

import pandas as pd

from mmm_pipeline.report.inputs import ReportInputs, span_of
from mmm_pipeline.report.tables import Column, Table, estimate

from .drivers import against_data
from .registry import CHARTS, TABLES, Chart, stacked


@CHARTS.of("forecast", "fitted")
def forecast(inputs: ReportInputs) -> Chart:
    data = stacked(inputs["fitted"][["week", "observed"]].tail(52), inputs["forecast"])
    note = f"By week: the latest data, then {span_of(inputs['forecast']['week'])} with a 90% band."
    return Chart("The weeks ahead", note, data, lambda rows: against_data(inputs, rows, "forecast"))


@TABLES.of("forecast", name="forecast")
def forecast_table(inputs: ReportInputs) -> Table:
    columns = [
        Column("Week", "week", "date"),
        estimate(inputs.units.kpi_axis, "kpi"),
        estimate("Total so far", "cumulative"),
    ]
    rows = inputs["forecast"]
    return Table("Forecast", f"For {span_of(rows['week'])}.", rows, columns)


def _after_recent_weeks(inputs: ReportInputs, forecasts: pd.DataFrame) -> pd.DataFrame:
    """The forecasts, after as many observed weeks as they cover."""
    earlier = inputs["fitted"][inputs["fitted"]["week"] < forecasts["week"].min()]
    return stacked(earlier[["week", "observed"]].tail(forecasts["week"].nunique()), forecasts)


@CHARTS.of("holdout", "fitted")
def holdout(inputs: ReportInputs) -> Chart:
    folds = inputs["holdout"].sort_values("week")
    note = f"The model was refitted without them, for {span_of(folds['week'])}. Bands are 90%."
    return Chart(
        "Forecasts of weeks that the model had not seen",
        note,
        _after_recent_weeks(inputs, folds),
        lambda rows: against_data(inputs, rows, "forecast"),
    )
