"""The look that all figures share, and the marks that several of them use."""

import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from mmm_pipeline.store import Version

from .wording import number

INK, BLUE, ORANGE, GREY = "#1f2933", "#1f6fb5", "#c8641b", "#8793a0"
PALETTE = (BLUE, ORANGE, "#2f8f6b", "#8a5fb0", "#c0a022", "#c04f6f", "#3aa5b8", "#7a6652")
WIDTH = 5.6
STYLE: dict[Any, Any] = {
    "font.size": 10.5,
    "font.family": "sans-serif",
    "svg.fonttype": "none",
    "svg.hashsalt": "mmm",
    "text.parse_math": False,  # A channel's name may hold dollar signs.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.titlesize": 10.5,
    "axes.titlelocation": "left",
    "axes.prop_cycle": cycler(color=PALETTE),
    "legend.frameon": False,
    "legend.fontsize": 9.5,
    "date.converter": "concise",
    "figure.constrained_layout.use": True,
}

type Draw = Callable[[Version], Figure]
FIGURES: dict[str, Draw] = {}


def figure(draw: Draw) -> Draw:
    """Register a figure under its function's name. The docstring is its caption."""
    FIGURES[draw.__name__] = draw
    return draw


def to_svg(draw: Draw, version: Version) -> str:
    out = io.StringIO()
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        draw(version).savefig(out, format="svg", metadata={"Date": None, "Creator": None})
    return out.getvalue()


def axes(height: float = 2.8) -> tuple[Figure, Axes]:
    page = Figure(figsize=(WIDTH, height))
    return page, page.subplots()


def panels(count: int, height: float = 1.9, columns: int = 2) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = -(-count // columns)
    page = Figure(figsize=(WIDTH, height * rows + 0.3))
    return page, [page.add_subplot(rows, columns, n + 1) for n in range(count)]


def short(name: object) -> str:
    text = "".join(c if c.isprintable() else " " for c in str(name))
    return text if len(text) <= 24 else text[:23] + "…"


def amounts(*ruled: Any) -> None:
    for axis in ruled:
        axis.set_major_formatter(
            lambda value, _: (
                number(value).replace(".00", "").replace(".0k", "k").replace(".0M", "M")
            )
        )
        axis.get_major_locator().set_params(nbins=4)


def legend(page: Figure, marks: Sequence[Any], names: Sequence[object]) -> None:
    """Named outright, because Matplotlib would hide a name that starts with an underscore."""
    page.legend(marks, [short(name) for name in names], loc="outside upper left", ncols=3)


def rows(names: Sequence[object], per_row: int = 1) -> tuple[Figure, Axes]:
    """Axes with a labelled row for each name, from the top."""
    page, ax = axes(0.95 + len(names) * (0.2 + 0.12 * per_row))
    ax.set_yticks(range(len(names)), [short(name) for name in names])
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="x", alpha=0.25)
    amounts(ax.xaxis)
    return page, ax


def forest(groups: dict[str, pd.DataFrame], label: str) -> Figure:
    """Ranges by row. Each group is a table of low, middle and high, indexed by the rows' names."""
    names = next(iter(groups.values())).index
    page, ax = rows(list(names), len(groups))
    marks = []
    for n, table in enumerate(groups.values()):
        low, middle, high = table.reindex(names).to_numpy().T
        y, colour = (
            np.arange(len(names)) + (n - (len(groups) - 1) / 2) * 0.24,
            PALETTE[n % len(PALETTE)],
        )
        ax.hlines(y, low, high, colour, lw=3, alpha=0.45)
        marks += ax.plot(middle, y, "o", color=colour, ms=5)
    ax.axvline(0, color=GREY, lw=0.8)
    ax.set_xlabel(label)
    if len(groups) > 1:
        legend(page, marks, list(groups))
    return page


def band(ax: Axes, x: Any, low: Any, middle: Any, high: Any, colour: str = BLUE) -> Any:
    ax.fill_between(x, low, high, color=colour, alpha=0.2, lw=0)
    amounts(ax.yaxis)
    return ax.plot(x, middle, color=colour, lw=1.5)[0]


def ranged(table: pd.DataFrame, name: str, middle: str = "mean") -> pd.DataFrame:
    return table[[f"{name}_q05", f"{name}_{middle}", f"{name}_q95"]]
