"""How names and amounts are written on a chart's axes and in its tooltips."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import lets_plot as lp
import pandas as pd

from .wording import magnitude

LABEL_WIDTH, LABEL_LINES, TITLE_WIDTH = 16, 3, 34
"""In characters and lines. They leave room for the marks on a screen 360 pixels wide."""


def literal(name: object) -> str:
    """Text that Lets-Plot shows as it is. It would make a link of <a ...> and a formula of \\(...\\)."""
    printable = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return re.sub(r"([<\\])", "\\1\N{WORD JOINER}", printable)


def labels(names: Iterable[object]) -> dict[Any, str]:
    """Each name on a few short lines. A very long one loses its middle, and all stay distinct."""
    found, seen, room = {}, Counter[str](), LABEL_WIDTH * LABEL_LINES
    for name in dict.fromkeys(names):
        text = literal(name)
        if len(text) > room:
            text = f"{text[: room // 2 - 4]}…{text[4 - room // 2 :]}"
        text = textwrap.fill(text, LABEL_WIDTH)
        seen[text] += 1
        found[name] = text if seen[text] == 1 else f"{text} ({seen[text]})"
    return found


def axis_title(text: str) -> str:
    return textwrap.fill(literal(text), TITLE_WIDTH, max_lines=2, placeholder="…")


@dataclass(frozen=True)
class Amounts:
    """An axis's values are divided by `unit`, and then written in these Lets-Plot formats."""

    unit: float
    ticks: str
    values: str

    @classmethod
    def of(
        cls, rows: pd.DataFrame, in_percent: bool = False, panel: pd.Series | None = None
    ) -> Self:
        """For all the columns of `rows`. With a `panel` for each row, every panel has its own axis."""
        sizes = rows.astype(float).abs().max(axis=1)
        largest = sizes.max()
        smallest = largest if panel is None else sizes.groupby(panel).max().min()
        # The library's own suffixes suit each tick, but it writes thousandths as m and billions as G.
        if not in_percent and smallest >= 10 and 1e3 <= largest < 5e8:
            return cls(1, ".6~s", ",.0f")
        unit, suffix = (0.01, "%") if in_percent else magnitude(largest)
        return cls(unit, f"{{,.6~g}}{suffix}", f"{{,.4~g}}{suffix}")

    def hover(self, value: str, level: float | None = None) -> Any:
        """A tooltip of the fields `title` and `value`. With a `level`, also of `low` and `high`.

        Names go in the title, since Lets-Plot 4.11 fails on any other line of over 30 characters.
        """
        lines = {value: "value"} | (
            {"low": f"{level:.0%} range from", "high": "to"} if level else {}
        )
        tooltip = lp.layer_tooltips().disable_splitting().title("@title")
        for name, label in lines.items():
            tooltip = tooltip.format(f"@{name}", self.values).line(f"{label}|@{name}")
        return tooltip
