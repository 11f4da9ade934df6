"""A geo test or a dated change: what happened, what would have, and whether it could be chance."""

import numpy as np
import pandas as pd

from mmm_pipeline.report import marks
from mmm_pipeline.report.inputs import ReportInputs
from mmm_pipeline.report.readout import Readout
from mmm_pipeline.report.tables import Column, Table, text
from mmm_pipeline.report.wording import plain

from .registry import CHARTS, TABLES, Chart, stacked

MOST_WEIGHTS = 12
PLACEBOS = {"date": "earlier dates", "geo": "other regions"}


def _band(rows: pd.DataFrame, name: str, series: object) -> pd.DataFrame:
    ends = {"low": rows[f"{name}_low"], "middle": rows[name], "high": rows[f"{name}_high"]}
    return rows.assign(x=rows["date"], series=series, **ends)


@TABLES.of("impact", "impact_series")
def impact(inputs: ReportInputs) -> Table:
    readout, rows = Readout(inputs), inputs["impact"]
    quantities = {
        "total": "in total",
        "mean": "on average" if readout.per else f"per {readout.period}",
        "percent": "in percent",
        "cost": "change in spend",
        "iroas": f"per {inputs.units.money_unit} spent",
    }
    rows = rows.assign(method=rows["method"].map(plain), quantity=rows["quantity"].map(quantities))
    columns = [
        text("Method", "method"),
        text("Effect", "quantity"),
        Column("Estimate", "estimate", "change", ("low", "high"), readout.level),
        Column(f"{readout.period.capitalize()}s", "periods", "count"),
    ]
    note = f"The effect on {readout.metric} over {readout.span}."
    if (inputs["impact"]["method"] == "before_after").any():
        note += " Before against after ignores the trend, and is shown only for contrast."
    return Table("The effect by each method", note, rows, columns)


@CHARTS.of("impact", "impact_series")
def counterfactual(inputs: ReportInputs) -> Chart:
    readout = Readout(inputs)

    def draw(rows: pd.DataFrame) -> marks.Plot:
        later = _band(rows.dropna(subset="expected"), "expected", "expected")
        observed = rows.tail(max(2 * len(later), 60))
        observed = observed.assign(x=rows["date"], middle=rows["observed"], series="observed")
        both, colours = stacked(observed, later), {"observed": marks.INK}
        return marks.lines(both, "Date", readout.axis, colours, readout.level, later["date"].min())

    note = (
        f"By {readout.period}. From the dashed line on, the {readout.level:.0%} band is what would "
        "have been expected without the change."
    )
    series = inputs["impact_series"]
    data = series[series["method"] == readout.main["method"]].filter(
        regex="^(date|observed|expected)"
    )
    return Chart("What happened, and what would have", note, data, draw)


@CHARTS.of("impact", "impact_series")
def cumulative_effect(inputs: ReportInputs) -> Chart:
    readout = Readout(inputs)
    rows = inputs["impact_series"].dropna(subset=["expected", "observed"])
    sums = rows.filter(like="cumulative")
    note = f"The running total of observed less expected, with a {readout.level:.0%} band."
    if readout.per:
        # Ratios do not add up. Their mean effect so far, times the denominator so far, does.
        volume = rows["date"].map(readout.denominator).cumsum()
        sums = sums.mul(volume / rows["periods"], axis=0)
        note = (
            f"The average effect so far, times the {readout.name_of(readout.per)} so far, with a "
            f"{readout.level:.0%} band."
        )

    def draw(rows: pd.DataFrame) -> marks.Plot:
        axis = f"Effect on {readout.name_of(readout.variable)} so far"
        rows = _band(rows, "cumulative", rows["method"].map(plain))
        return marks.lines(rows, "Date", axis, level=readout.level, y_rule=0)

    data = pd.concat([rows[["method", "date"]], sums], axis=1)
    return Chart("The effect as it adds up", note, data, draw)


@TABLES.of("impact", "impact_series")
def impact_series(inputs: ReportInputs) -> Table:
    readout, rows = Readout(inputs), inputs["impact_series"]
    columns = [
        text("Method", "method"),
        Column("Date", "date", "date"),
        Column("Observed", "observed"),
        Column("Expected", "expected", "number", ("expected_low", "expected_high"), readout.level),
    ]
    note = f"{readout.axis} by {readout.period}, and what was expected without the change."
    return Table("The series", note, rows.assign(method=rows["method"].map(plain)), columns)


@CHARTS.of("impact", "impact_windows")
def windows(inputs: ReportInputs) -> Chart:
    readout = Readout(inputs)

    def draw(rows: pd.DataFrame) -> marks.Plot:
        horizon = rows.loc[rows["within_horizon"], "window"].max()
        rows = rows.assign(x=rows["window"], middle=rows["estimate"], series="average effect")
        axes = f"{readout.period.capitalize()}s since the change", f"Effect on {readout.metric}"
        return marks.lines(rows, *axes, level=readout.level, x_rule=horizon, y_rule=0)

    note = (
        f"The average effect up to each {readout.period}, with a {readout.level:.0%} band. Beyond "
        "the upright line, the projection is too vague to read."
    )
    return Chart("Does it depend on when you stop counting?", note, inputs["impact_windows"], draw)


@CHARTS.of("impact_weights")
def weights(inputs: ReportInputs) -> Chart:
    def draw(rows: pd.DataFrame) -> marks.Plot:
        rows = rows[rows["weight"] > 0.005].nlargest(MOST_WEIGHTS, "weight")
        bars = pd.DataFrame({"name": rows["geo"], "value": rows["weight"], "series": "weight"})
        return marks.bars(bars, "Weight", in_percent=True)

    note = "The blend of untreated regions that followed the treated ones best before the test."
    return Chart("The synthetic control", note, inputs["impact_weights"], draw)


@CHARTS.of("impact_placebos")
def placebos(inputs: ReportInputs) -> Chart:
    def draw(rows: pd.DataFrame) -> marks.Plot:
        rows = rows.assign(name=rows["kind"].map(PLACEBOS), low=np.nan, high=np.nan)
        real = rows.drop_duplicates("kind")
        both = stacked(
            rows.assign(middle=rows["statistic"], series="nothing changed"),
            real.assign(middle=real["actual"], series="the real change"),
        )
        return marks.intervals(both, "Apparent effect over its noise")

    note = (
        "The same analysis where nothing changed. A real effect lies to the right of most of those."
    )
    return Chart("The real change against pretend ones", note, inputs["impact_placebos"], draw)
