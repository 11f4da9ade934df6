"""The quarterly review: results for the period and the region that the reader chooses."""

import pandas as pd

from mmm_pipeline.panel.roles import NATIONAL
from mmm_pipeline.report import marks
from mmm_pipeline.report.inputs import ReportInputs
from mmm_pipeline.report.tables import Column, Table, estimate, text
from mmm_pipeline.report.wording import day, days, number

from .registry import CHARTS, TABLES, Chart, ranged, stacked
from .returns import MOST_PANELS, break_even_note

ALL_WEEKS, ALL_CHANNELS, TOTAL = "All weeks", "All paid media", "Total change"
CHOSEN_BY = ("period", "geo")
MOST_REGIONAL_ROWS = 15_000
GRAINS = ("quarter", "year", "month")


def periods(inputs: ReportInputs) -> dict[str, list[dict[str, str]]]:
    """By grain, each period's `name` and `dates`, latest first. A part-covered one says so."""
    if not inputs.has("roi_by_period"):
        return {}
    rows = inputs["roi_by_period"].drop_duplicates("period")
    rows = rows.sort_values("period_start", ascending=False)
    return {
        grain: [
            {
                "name": row.period,
                "dates": days(row.first_day, row.last_day),
                "part": "" if row.complete else " (part)",
            }
            for row in rows[rows["grain"] == grain].itertuples()
        ]
        for grain in GRAINS
    }


def regions(inputs: ReportInputs) -> list[str]:
    return sorted(inputs["roi_by_geo"]["geo"].unique()) if inputs.has("roi_by_geo") else []


def opening_choice(inputs: ReportInputs) -> dict[str, str]:
    """The latest quarter that lacks less than a week, for all regions."""
    if not inputs.has("roi_by_period"):
        return {"period": ALL_WEEKS, "geo": NATIONAL}
    rows = inputs["roi_by_period"].query("grain == 'quarter'")
    whole = rows[(rows["last_day"] - rows["first_day"]).dt.days >= 12 * 7 - 1]
    return {"period": whole.sort_values("period_start")["period"].iloc[-1], "geo": NATIONAL}


def _with_geos(inputs: ReportInputs, national: str, by_geo: str) -> list[pd.DataFrame]:
    found = [inputs[name] for name in (national, by_geo) if inputs.has(name)]
    found = [rows if "geo" in rows else rows.assign(geo=NATIONAL) for rows in found]
    return [_affordable(inputs, rows) if "grain" in rows else rows for rows in found]


def _has_regional_months(inputs: ReportInputs) -> bool:
    return len(inputs.tables.get("roi_by_period_and_geo", ())) <= MOST_REGIONAL_ROWS


def _affordable(inputs: ReportInputs, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, without the regions' months if those would make the file too large to send."""
    if _has_regional_months(inputs):
        return rows
    return rows[(rows["geo"] == NATIONAL) | (rows["grain"] != "month")]


def _returns(inputs: ReportInputs) -> pd.DataFrame:
    """A row for each period, region and channel, and for all channels together."""
    window = [
        rows.assign(grain="window", period=ALL_WEEKS, earned=rows["contribution"])
        for rows in _with_geos(inputs, "roi", "roi_by_geo")
    ]
    rows = stacked(*window, *_with_geos(inputs, "roi_by_period", "roi_by_period_and_geo"))
    # Each channel is followed by its campaigns, from the best over the window down.
    ranks = {name: rank for rank, name in enumerate(inputs.channels["channel"])}
    parent = inputs["roi"].reindex(columns=["channel", "part_of"]).set_index("channel")["part_of"]
    rows["rank"] = rows["channel"].map(parent.dropna().map(ranks).to_dict() | ranks)
    if inputs.has("roi_by_period_totals"):
        totals = _affordable(inputs, inputs["roi_by_period_totals"])
        totals = totals.assign(
            rank=totals["channel"].map(ranks),
            channel=(totals["channel"] + ": all campaigns").fillna(ALL_CHANNELS),
            period=totals["period"].fillna(ALL_WEEKS),
        )
        rows = stacked(totals, rows)
    active = (rows["spend"] > 0) | (rows["contribution"] > 0)
    rows = rows[active].sort_values("rank", kind="stable", na_position="last")
    fields = [
        *CHOSEN_BY,
        "channel",
        "spend",
        "contribution",
        "contribution_q05",
        "contribution_q95",
    ]
    fields += ["grain", "earned", "roi_mean", "roi_q05", "roi_q95"]
    return inputs.units.roi_in_money(rows.reindex(columns=fields))


def _can_choose(inputs: ReportInputs) -> bool:
    return inputs.has("roi_by_period") or inputs.has("roi_by_geo")


@TABLES.of("roi")
def period_returns(inputs: ReportInputs) -> Table | None:
    if not _can_choose(inputs):
        return None
    units = inputs.units
    columns = [
        text("Channel", "channel"),
        Column(units.spend_axis, "spend"),
        estimate("Caused in the period", "contribution", middle="contribution"),
        Column("Earned by its spend", "earned"),
        estimate("ROI", "roi"),
    ]
    note = (
        f'Amounts are of {units.the_kpi}. Media keeps working for some weeks, so "caused" includes '
        'the effect of earlier spend, and "earned" includes later effects of this spend, up to '
        f"{day(inputs.weeks[-1] + pd.Timedelta(days=6))}. ROI is {units.roi_basis}, from what was "
        "earned, so the latest periods still have some to come."
    )
    if not _has_regional_months(inputs):
        note += (
            " Regions are by quarter and year here; the CSV files of mmm export also have months."
        )
    return Table("Return by period", note, _returns(inputs), columns, CHOSEN_BY)


@CHARTS.of("roi")
def period_roi(inputs: ReportInputs) -> Chart | None:
    def draw(rows: pd.DataFrame) -> marks.Plot:
        rows = ranged(rows, "roi", name=rows["channel"], series="ROI")
        return marks.intervals(rows, inputs.units.roi_axis, inputs.units.break_even)

    if not _can_choose(inputs):
        return None
    paid = _returns(inputs).groupby("channel").filter(lambda rows: rows["spend"].any())
    data = paid[[*CHOSEN_BY, "channel", "roi_mean", "roi_q05", "roi_q95"]]
    note = f"With 90% ranges.{break_even_note(inputs)}"
    return Chart("ROI in the period", note, data, draw, opening_choice(inputs))


@CHARTS.of("roi_by_period")
def roi_by_quarter(inputs: ReportInputs) -> Chart:
    def draw(rows: pd.DataFrame) -> marks.Plot:
        largest = inputs["roi"].nlargest(MOST_PANELS, "spend")["channel"]
        rows = rows[rows["channel"].isin(largest)].dropna(subset="roi_mean")
        rows = ranged(rows, "roi", x=rows["period_start"], panel=rows["channel"], series="ROI")
        return marks.lines(
            rows.assign(dot=True), "Start of the quarter", inputs.units.roi_axis, y_rule=0
        )

    rows = stacked(*_with_geos(inputs, "roi_by_period", "roi_by_period_and_geo"))
    rows = inputs.units.roi_in_money(rows[rows["grain"] == "quarter"])
    data = rows[["geo", "period_start", "channel", "spend", "roi_mean", "roi_q05", "roi_q95"]]
    note = "With 90% bands. ROI moves with how much was spent, and with the season."
    return Chart("ROI quarter by quarter", note, data, draw, {"geo": NATIONAL})


def _changes(inputs: ReportInputs) -> pd.DataFrame:
    """`due_to` for every region, with media first, and as a share of the KPI a year before."""
    rows = stacked(*_with_geos(inputs, "due_to", "due_to_by_geo"))
    rows["share"] = rows["change"] / rows["kpi_before"].where(rows["kpi_before"] != 0)
    return rows.sort_values("cause", key=pd.isna, kind="stable")


@TABLES.of("due_to", name="due_to")
def due_to_table(inputs: ReportInputs) -> Table:
    rows, choice = _changes(inputs), ["grain", *CHOSEN_BY]
    rows["from_effectiveness"] = rows["change"].where(rows["cause"] == "effectiveness")
    rows["from_spend"] = rows["change"].where(rows["cause"].isin(["spend", "activity"]))
    sums = ["change", "share", "from_spend", "from_effectiveness"]
    parts = rows.groupby([*choice, "kind", "component"], sort=False)[sums].sum(min_count=1)
    totals = rows.groupby([*choice, "kpi_before"], sort=False)[sums].sum(min_count=1).reset_index()
    levels = zip(totals["kpi_before"], totals["kpi_before"] + totals["change"], strict=True)
    remarks = [f"{number(before)} to {number(now)}" for before, now in levels]
    rows = stacked(
        totals.assign(component=TOTAL, remark=remarks),
        parts[parts["change"] != 0].reset_index().assign(remark=""),
    )
    columns = [
        text("Part", "component", "remark"),
        Column(f"Change in {inputs.units.the_kpi}", "change", "change"),
        Column("In percent", "share", "percent_change"),
        Column("From spend", "from_spend", "change"),
        Column("From effectiveness", "from_effectiveness", "change"),
    ]
    note = (
        "For periods that are known both now and a year before. "
        "The parts are the model's best estimates, and add up to the actual change on the same days "
        'a year before. "Spend" is the effect of spending more or less, and "effectiveness" that '
        "of each unit returning more or less."
    )
    return Table("Change on a year before", note, rows, columns, CHOSEN_BY)


@CHARTS.of("due_to")
def due_to(inputs: ReportInputs) -> Chart:
    def draw(rows: pd.DataFrame) -> marks.Plot:
        keys = list(CHOSEN_BY)
        series = rows["cause"].replace("activity", "spend").fillna("other")
        rows = rows.assign(name=rows["component"], series=series)
        totals = rows.groupby(keys, sort=False)["share"].sum().reset_index()
        rows = stacked(totals.assign(name=TOTAL, series="total"), rows)
        rows["value"] = rows["share"].fillna(0)
        same_side = rows.groupby([*keys, "name", rows["value"] > 0], sort=False)["value"]
        rows["start"] = same_side.cumsum() - rows["value"]
        colours = {"other": marks.GREY, "total": marks.INK}
        axis = f"Change in {inputs.units.the_kpi}"
        return marks.bars(rows, axis, colours, side_by_side=False, in_percent=True)

    data = _changes(inputs)[[*CHOSEN_BY, "component", "cause", "change", "share"]]
    choice = opening_choice(inputs)
    if choice["period"] not in set(data["period"]):
        choice["period"] = data["period"].iloc[-1]
    note = "Each part in percent of the same days a year before."
    return Chart(f"Why {inputs.units.the_kpi} changed", note, data, draw, choice)
