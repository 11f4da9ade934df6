"""What the KPI was made of, week by week, and how well the model follows it."""

import pandas as pd

from mmm_pipeline.report import marks
from mmm_pipeline.report.inputs import ReportInputs
from mmm_pipeline.report.tables import Column, Table, estimate, text
from mmm_pipeline.report.wording import plain

from .registry import CHARTS, TABLES, Chart, largest_first, ranged, stacked

MEDIA = ("paid", "organic")
WITHOUT_MEDIA = "without media"
MOST_PARTS = 8


def against_data(
    inputs: ReportInputs, rows: pd.DataFrame, name: str, middle: str = "mean"
) -> marks.Plot:
    """The `observed` KPI by `week`, and the model's `kpi` in the weeks that have one."""
    rows = rows.assign(x=rows["week"])
    weeks = rows.drop_duplicates("week")
    observed = weeks[["x"]].assign(middle=weeks["observed"], series="observed")
    model = ranged(rows, "kpi", middle, series=name, piece=rows.get("fold"))
    both = stacked(observed, model)
    return marks.lines(both, "Week", inputs.units.kpi_axis, {"observed": marks.INK})


@CHARTS.of("fitted")
def fitted(inputs: ReportInputs) -> Chart:
    note = f"By week over {inputs.window}, with a 90% band."
    return Chart(
        "The model against the data",
        note,
        inputs["fitted"],
        lambda rows: against_data(inputs, rows, "fitted"),
    )


@TABLES.of("fitted")
def weekly_fit(inputs: ReportInputs) -> Table:
    columns = [
        Column("Week", "week", "date"),
        Column("Observed", "observed"),
        estimate("Fitted", "kpi"),
        estimate("Without media", "baseline"),
    ]
    return Table("Weekly fit", f"{inputs.units.kpi_axis} by week.", inputs["fitted"], columns)


@TABLES.of("contributions")
def weekly_contributions(inputs: ReportInputs) -> Table:
    weekly = inputs["contributions"].groupby(["week", "kind", "component"], sort=False)
    rows = weekly["contribution"].sum().reset_index().sort_values("week", kind="stable")
    columns = [
        Column("Week", "week", "date"),
        text("Kind", "kind"),
        text("Part", "component"),
        Column(inputs.units.kpi_axis, "contribution"),
    ]
    rows["kind"] = rows["kind"].map(plain)
    return Table("Weekly contributions", "A week's parts add up to its fit.", rows, columns)


@TABLES.of("contributions")
def parts(inputs: ReportInputs) -> Table:
    totals = inputs["contributions"].groupby(["kind", "component"], sort=False)["contribution"]
    rows = totals.sum().reset_index()
    rows["share"] = rows["contribution"] / rows["contribution"].sum()
    # Seasons and controls are measured from their averages, so their totals may be nothing.
    rows = rows[rows["kind"].isin(MEDIA) | (rows["share"].abs() > 1e-6)]
    rows = rows.sort_values("contribution", ascending=False).assign(kind=rows["kind"].map(plain))
    columns = [
        text("Part", "component"),
        text("Kind", "kind"),
        Column(inputs.units.kpi_axis, "contribution"),
        Column("Share", "share", "percent"),
    ]
    return Table("The parts of the total", f"As fitted over {inputs.window}.", rows, columns)


@CHARTS.of("contributions")
def decomposition(inputs: ReportInputs) -> Chart:
    weekly = inputs["contributions"].groupby(["week", "kind", "component"], sort=False)

    def draw(rows: pd.DataFrame) -> marks.Plot:
        is_media = rows["kind"].isin(MEDIA)
        media = rows[is_media].pivot(index="week", columns="component", values="contribution")
        rest = rows[~is_media].groupby("week")["contribution"].sum()
        layers = [(WITHOUT_MEDIA, rest), *largest_first(media)]
        long = stacked(
            *(pd.DataFrame({"x": by.index, "value": by, "series": name}) for name, by in layers)
        )
        return marks.layers(long, "Week", inputs.units.kpi_axis, {WITHOUT_MEDIA: marks.PALE})

    note = f"As fitted, by week over {inputs.window}."
    data = weekly["contribution"].sum().reset_index()
    return Chart("Media on top of everything else", note, data, draw)


@CHARTS.of("contributions")
def other_drivers(inputs: ReportInputs) -> Chart:
    def draw(rows: pd.DataFrame) -> marks.Plot:
        swings = rows.groupby("component")["contribution"].std().nlargest(MOST_PARTS)
        rows = rows.set_index("component").loc[swings.index].reset_index()
        rows = rows.assign(x=rows["week"], middle=rows["contribution"], panel=rows["component"])
        return marks.lines(rows.assign(series="effect"), "Week", inputs.units.kpi_axis)

    table = inputs["contributions"]
    weekly = table[~table["kind"].isin(MEDIA)].groupby(["component", "week"], sort=False)
    note = (
        f"The parts that moved most over {inputs.window}, each on its own scale. All but the "
        "baseline are shown as a rise or fall from it."
    )
    return Chart(
        "Everything other than media", note, weekly["contribution"].sum().reset_index(), draw
    )


@CHARTS.of("contributions", "roi_by_outcome")
def waterfall(inputs: ReportInputs) -> Chart:
    table = inputs["contributions"]
    part = table["component"].where(table["kind"].isin(MEDIA), WITHOUT_MEDIA)
    data = table.groupby(["outcome", part], sort=False)["contribution"].sum().reset_index()

    def draw(rows: pd.DataFrame) -> marks.Plot:
        value = rows["contribution"]
        start = value.groupby(rows["outcome"]).cumsum() - value
        rows = rows.assign(name=rows["outcome"], series=rows["component"], value=value, start=start)
        colours = {WITHOUT_MEDIA: marks.PALE}
        return marks.bars(rows, inputs.units.kpi_axis, colours, side_by_side=False)

    note = f"As fitted over {inputs.window}."
    return Chart("Each result, built up from its channels", note, data, draw)
