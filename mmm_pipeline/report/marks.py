"""The four kinds of drawing that every chart is one of, on Lets-Plot.

Each takes a frame with fixed column names. The columns `period` and `geo` pass through to the plot,
so that the page can pick rows by them.
"""

import textwrap
from typing import Any

import lets_plot as lp
import numpy as np
import pandas as pd

from .axes import Amounts, axis_title, labels, literal
from .wording import day, trimmed

type Plot = Any
"""A Lets-Plot figure."""

INK, BLUE, ORANGE, GREY, PALE = "#1f2933", "#1f6fb5", "#c8641b", "#8793a0", "#d5dae0"
PALETTE = (BLUE, ORANGE, "#2f8f6b", "#8a5fb0", "#c0a022", "#c04f6f", "#3aa5b8", "#7a6652")
WIDTH = 560
THEME = lp.theme_minimal() + lp.theme(
    text=lp.element_text(color=INK),
    axis_text=lp.element_text(size=12),
    axis_title=lp.element_text(size=12),
    legend_text=lp.element_text(size=12),
    strip_text=lp.element_text(size=12, hjust=0),
    legend_title="blank",
    legend_position="top",
    legend_key_size=14,
    plot_margin=[2, 14, 2, 0],
    legend_justification=[0, 1],
    panel_grid_minor="blank",
    axis_tooltip="blank",
    plot_message="blank",
    plot_background=lp.element_rect(fill="white", size=0),
    exponent_format=("e", -15, 15),
)


def intervals(
    rows: pd.DataFrame,
    axis: str,
    reference: float | None = None,
    limit: float | None = None,
    level: float = 0.9,
) -> Plot:
    """A dot at `middle` on a line from `low` to `high`, for each `name` and `series`.

    A dashed line marks the `reference`, and the axis ends at `limit`.
    """
    ends = ["low", "middle", "high"]
    amounts = Amounts.of(rows[["middle"]])
    plot, data, series = _by_name(rows, ends, amounts, axis)
    ranged, lone = _by_range(data.drop(columns=["bottom", "top"]))
    line = lp.aes(x="low", xend="high", y="place", yend="place", color="series")
    dot = lp.aes("middle", "place", color="series")
    if ranged:
        plot += lp.geom_segment(line, data=ranged, size=2, alpha=0.45, tooltips="none")
        plot += lp.geom_point(dot, data=ranged, size=4, tooltips=amounts.hover("middle", level))
    if lone:
        plot += lp.geom_point(dot, data=lone, size=4, tooltips=amounts.hover("middle"))
    if reference is not None:
        plot += _rule(lp.geom_vline, xintercept=reference / amounts.unit, linetype="dashed")
    plot += lp.coord_cartesian(xlim=(None, limit and limit / amounts.unit))
    return plot + _colours("color", series)


def bars(
    rows: pd.DataFrame,
    axis: str,
    colours: dict[str, str] | None = None,
    side_by_side: bool = True,
    in_percent: bool = False,
) -> Plot:
    """A bar of length `value` for each `name` and `series`, from `start` if there is one."""
    start = rows.get("start", 0.0)
    rows, ends = rows.assign(start=start, end=start + rows["value"]), ["start", "end", "value"]
    amounts = Amounts.of(rows[ends], in_percent)
    plot, data, series = _by_name(rows, ends, amounts, axis, side_by_side)
    plot += lp.geom_rect(
        lp.aes(xmin="start", xmax="end", ymin="bottom", ymax="top", fill="series"),
        data=_drawn(data.drop(columns="place")),
        size=0,
        tooltips=amounts.hover("value"),
    )
    return plot + _colours("fill", series, colours)


def lines(
    rows: pd.DataFrame,
    x_axis: str,
    y_axis: str,
    colours: dict[str, str] | None = None,
    level: float = 0.9,
    x_rule: Any = None,
    y_rule: float | None = None,
    in_percent: bool = False,
) -> Plot:
    """A line of `middle` against `x` for each `series`, in a band where it has `low` and `high`.

    Optional columns: `panel` draws small charts side by side, `piece` breaks a series' line
    as a missing value does, and `dot` marks points. The rules are dashed lines, and `x_rule` is one of `x`.
    """
    ends = ["low", "middle", "high"]
    rows = rows.assign(**{end: np.nan for end in ends if end not in rows})
    amounts, series = Amounts.of(rows[ends], in_percent, rows.get("panel")), labels(rows["series"])
    x, x_scale, at = _horizontal(rows["x"], x_axis, rows.get("panel"))
    data = _passed(rows, at).assign(x=x, series=rows["series"].map(series))
    data[ends] = rows[ends] / amounts.unit
    pieces = [rows["series"], rows["middle"].isna().cumsum(), rows.get("piece", rows["series"])]
    data["piece"] = rows.groupby(pieces, sort=False, dropna=False).ngroup()
    if "panel" in rows:
        data["panel"] = rows["panel"].map(labels(rows["panel"]))
    (ranged, lone), plot = _by_range(data), lp.ggplot() + THEME
    if y_rule is not None:
        plot += _rule(lp.geom_hline, yintercept=y_rule / amounts.unit, linetype="dashed")
    if x_rule is not None:
        at_rule = x[rows["x"] == x_rule].iloc[0]
        plot += _rule(lp.geom_vline, xintercept=float(at_rule), linetype="dashed")
    line = lp.aes("x", "middle", color="series", group="piece")
    if ranged:
        band = lp.aes("x", ymin="low", ymax="high", fill="series", group="piece")
        plot += lp.geom_ribbon(
            band, data=ranged, alpha=0.2, size=0, tooltips="none", show_legend=False
        )
        plot += lp.geom_line(line, data=ranged, size=0.8, tooltips=amounts.hover("middle", level))
    if lone:
        plot += lp.geom_line(line, data=lone, size=0.55, tooltips=amounts.hover("middle"))
    if "dot" in rows:
        plot += lp.geom_point(
            lp.aes("x", "middle"), data=_drawn(data[rows["dot"]]), color=INK, tooltips="none"
        )
    height = 270 + _legend_height(series)
    if "panel" in rows:
        count, free = rows["panel"].nunique(), "free_y" if rows["x"].dtype.kind == "M" else "free"
        plot += lp.facet_wrap("panel", ncol=min(count, 2), scales=free, order=0)
        height = max(70 + 160 * -(-count // 2), 270) + _legend_height(series)
    plot += x_scale + lp.scale_y_continuous(axis_title(y_axis), format=amounts.ticks)
    plot += _colours("color", series, colours) + _colours("fill", series, colours)
    return plot + lp.ggsize(WIDTH, height)


def layers(rows: pd.DataFrame, x_axis: str, y_axis: str, colours: dict[str, str]) -> Plot:
    """Each `series`' `value` against `x`, stacked with the first series at the bottom."""
    top = rows.groupby("x")["value"].cumsum()
    amounts, series = Amounts.of(top.to_frame()), labels(rows["series"])
    x, x_scale, at = _horizontal(rows["x"], x_axis)
    data = _passed(rows, at).assign(x=x, series=rows["series"].map(series))
    data = data.assign(top=top / amounts.unit, value=rows["value"] / amounts.unit)
    data["bottom"] = data["top"] - data["value"]
    plot = lp.ggplot(_drawn(data), lp.aes("x")) + THEME
    plot += lp.geom_ribbon(
        lp.aes(ymin="bottom", ymax="top", fill="series"), size=0, tooltips="none"
    )
    plot += lp.geom_point(
        lp.aes(y="top"),
        alpha=0,
        tooltips=amounts.hover("value"),
    )
    plot += x_scale + lp.scale_y_continuous(axis_title(y_axis), format=amounts.ticks)
    return plot + _colours("fill", series, colours) + lp.ggsize(WIDTH, 290 + _legend_height(series))


def titled(plot: Plot, title: str, note: str) -> Plot:
    """The plot under its title and note, for where no page supplies them."""
    note = textwrap.fill(literal(note), 85)
    height = plot.props()["ggsize"].props()["height"] + 45 + 16 * note.count("\n")
    words = lp.theme(plot_title_position="plot", plot_subtitle=lp.element_text(size=12))
    return plot + lp.ggtitle(literal(title), note) + words + lp.ggsize(WIDTH, height)


def _by_name(
    rows: pd.DataFrame, fields: list[str], amounts: Amounts, axis: str, side_by_side: bool = True
) -> tuple[Plot, pd.DataFrame, dict[Any, str]]:
    """An empty plot with a labelled row for each name, the rows placed on it, and their series' labels."""
    kinds = rows["series"]
    names, series = labels(rows["name"]), labels(kinds)
    slots = len(series) if side_by_side else 1
    # In pixels from the top. A row is as tall as its marks or its label.
    heights = np.maximum([20 + 14 * label.count("\n") for label in names.values()], 14 + 12 * slots)
    centres, step = heights / 2 - heights.cumsum(), 12 if slots > 1 else 19
    slot = pd.factorize(kinds)[0] % slots - (slots - 1) / 2
    place = centres[pd.factorize(rows["name"])[0]] - step * slot
    data = _passed(rows, rows["name"]).assign(
        series=kinds.map(series),
        place=place,
        bottom=place - 0.46 * step,
        top=place + 0.46 * step,
    )
    data[fields] = rows[fields].astype(float) / amounts.unit
    height = 60 + int(heights.sum()) + _legend_height(series)
    plot = lp.ggplot() + THEME + lp.theme(panel_grid_major_y="blank")
    plot += lp.theme(axis_title_y="blank") + lp.ggsize(WIDTH, height)
    plot += lp.scale_x_continuous(axis_title(axis), format=amounts.ticks)
    plot += lp.scale_y_continuous(
        breaks=centres.tolist(),
        labels=list(names.values()),
        limits=[-int(heights.sum()), 0],
        expand=[0, 0],
    )
    return plot + _rule(lp.geom_vline, xintercept=0), data, series


def _by_range(data: pd.DataFrame) -> list[dict[str, list[Any]] | None]:
    """The rows with a range, and those with only a middle. Lets-Plot would print a note of any gap."""
    data = data.dropna(subset="middle")
    parts = data[data["low"].notna()], data[data["low"].isna()].drop(columns=["low", "high"])
    return [_drawn(part) if len(part) else None for part in parts]


def _horizontal(
    x: pd.Series, title: str, panel: pd.Series | None = None
) -> tuple[pd.Series, Any, pd.Series]:
    """Dates or amounts as numbers, their axis, and the text that a tooltip gives for each."""
    if pd.api.types.is_datetime64_any_dtype(x):
        at = x.map({when: day(when) for when in x.unique()})
        ticks = "%b ’%y" if (x.max() - x.min()).days > 200 else "%e %b"
        scale = lp.scale_x_datetime(axis_title(title), format=ticks)
        return x.astype("datetime64[ms]").astype("int64"), scale, at
    amounts = Amounts.of(x.to_frame(), panel=panel)
    at = x.map(lambda value: f"{title} {trimmed(value)}")
    return x / amounts.unit, lp.scale_x_continuous(axis_title(title), format=amounts.ticks), at


def _colours(aesthetic: str, series: dict[Any, str], fixed: dict[str, str] | None = None) -> Any:
    """The palette in order, for the series whose colour is not `fixed`. One series needs no key."""
    fixed = fixed or {}
    free = [name for name in series if name not in fixed]
    chosen = {name: PALETTE[n % len(PALETTE)] for n, name in enumerate(free)} | fixed
    return lp.scale_manual(
        aesthetic,
        values=[chosen[name] for name in series],
        limits=list(series.values()),
        guide=lp.guide_legend(ncol=2, byrow=True) if len(series) > 1 else "none",
    )


def _legend_height(series: dict[Any, str]) -> int:
    tallest = max(label.count("\n") + 1 for label in series.values())
    return 0 if len(series) == 1 else 14 + (8 + 15 * tallest) * -(-len(series) // 2)


def _rule(geom: Any, **where: Any) -> Any:
    return geom(color=GREY, size=0.5, tooltips="none", **where)


def _passed(rows: pd.DataFrame, where: pd.Series) -> pd.DataFrame:
    """The columns that the page picks rows by, and a tooltip's title of `where` and the series."""
    title = where.astype(str) + ": " + rows["series"].astype(str)
    return rows.filter(["period", "geo"]).assign(
        title=title.map({t: literal(t) for t in title.unique()})
    )


def _drawn(data: pd.DataFrame) -> dict[str, list[Any]]:
    """A layer's data, to seven digits of each column's largest value. That is finer than any screen."""
    sizes = data.select_dtypes("float").drop(columns="x", errors="ignore").abs().max()
    decimals = 6 - np.floor(np.log10(sizes[(sizes > 0) & (sizes < np.inf)]))
    return columns_of(data.round(decimals.astype(int).to_dict()))


def columns_of(data: pd.DataFrame) -> dict[str, list[Any]]:
    """A frame as lists by column, with None for what is missing or infinite."""
    return {
        str(name): values.astype(object)
        .where(values.notna() & ~values.isin([np.inf, -np.inf]), None)
        .tolist()
        for name, values in data.items()
    }
