"""The weeks ahead, and how forecasts have fared: on held-out weeks, and once published."""

import pandas as pd

from mmm_pipeline.report.inputs import ReportInputs, span_of
from mmm_pipeline.report.tables import Column, Table, estimate
from mmm_pipeline.report.wording import day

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
    """The forecasts, after as many observed weeks as they cover, or else a quarter's."""
    earlier = inputs["fitted"][inputs["fitted"]["week"] < forecasts["week"].min()]
    return stacked(
        earlier[["week", "observed"]].tail(max(forecasts["week"].nunique(), 13)), forecasts
    )


@CHARTS.of("holdout", "fitted")
def holdout(inputs: ReportInputs) -> Chart:
    folds = inputs["holdout"].sort_values("week")
    # A month's figures are shown per week, as the weeks before them are.
    amounts = folds.filter(regex="^(observed|kpi_)")
    folds = folds[["fold", "week"]].join(amounts.div(folds.get("weeks", 1), axis=0))
    note = f"By week from {day(folds['week'].min())}, each from a refit on earlier weeks, with 90% bands."
    return Chart(
        "Forecasts of weeks that the model had not seen",
        note,
        _after_recent_weeks(inputs, folds),
        lambda rows: against_data(inputs, rows, "forecast"),
    )


@TABLES.of("forecast_record", name="forecast_record")
def forecast_record_table(inputs: ReportInputs) -> Table:
    columns = [
        Column("From", "first_week", "date"),
        Column("Weeks", "weeks", "count"),
        estimate("Forecast", "total"),
        Column("Actual", "observed"),
        Column("Error", "error_share", "percent_change"),
        Column("Weeks in range", "weeks_in_range", "count"),
    ]
    note = (
        f"Totals of {inputs.units.the_kpi} over each forecast's weeks so far. A forecast also misses "
        "when spend was not what it assumed."
    )
    return Table("Earlier forecasts", note, inputs["forecast_record"][::-1], columns)


@CHARTS.of("forecast_record", "published_forecasts", "fitted")
def forecast_record(inputs: ReportInputs) -> Chart:
    known = inputs["published_forecasts"].dropna(subset="observed")
    latest = known.drop_duplicates("week", keep="last").sort_values("week")
    data = _after_recent_weeks(inputs, latest.filter(regex="^(made_by|week|observed|kpi_)"))
    note = f"For each of {span_of(latest['week'])}, the last forecast published before it, with its 90% band."
    return Chart(
        "What was forecast, and what came",
        note,
        data,
        lambda rows: against_data(inputs, rows, "forecast"),
    )
