"""A table for people: headings and number styles over a frame. The page and the workbook share it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from .wording import MISSING, day, number, percent

type Style = Literal[
    "text", "number", "change", "percent", "percent_change", "count", "exact", "date", "month"
]

FORMATS: dict[Style, Callable[[Any], str]] = {
    "text": str,
    "number": number,
    "change": lambda value: number(value, signed=True),
    "percent": percent,
    "percent_change": lambda value: percent(value, signed=True),
    "count": "{:,.0f}".format,
    "exact": "{:z,.2f}".format,
    "date": day,
    "month": "{:%b %Y}".format,
}


@dataclass(frozen=True)
class Column:
    heading: str
    field: str
    style: Style = "number"
    bounds: tuple[str, str] | None = None
    """The fields that hold the ends of its range."""
    level: float = 0.9
    """How likely the range is to hold the truth."""
    remark: str | None = None
    """The field that holds a few words to show below the value."""

    def text(self, row: dict[str, Any]) -> str:
        if pd.isna(value := row[self.field]) or value in (math.inf, -math.inf):
            return "" if self.style == "text" else MISSING
        return FORMATS[self.style](value)

    def range_text(self, row: dict[str, Any]) -> str:
        if not self.bounds or pd.isna(low := row[self.bounds[0]]) or low == row[self.bounds[1]]:
            return ""
        return " to ".join(FORMATS[self.style](row[end]) for end in self.bounds)


def text(heading: str, field: str, remark: str | None = None) -> Column:
    return Column(heading, field, "text", remark=remark)


def estimate(heading: str, name: str, style: Style = "number", middle: str = "") -> Column:
    """The column of `name`_mean, or of the field `middle`, with the range `name`_q05 to _q95."""
    return Column(heading, middle or f"{name}_mean", style, (f"{name}_q05", f"{name}_q95"))


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    """The period and the basis of its numbers."""
    rows: pd.DataFrame
    columns: Sequence[Column]
    chosen_by: tuple[str, ...] = ()
    """The fields, `period` or `geo`, by which the reader's choice picks the rows that are shown."""

    @property
    def remarks(self) -> list[Column]:
        """The remarks that any row has, as columns of their own."""
        fields = [column.remark for column in self.columns if column.remark]
        return [text("Remark", field) for field in fields if self.rows[field].str.len().any()]

    @property
    def data(self) -> pd.DataFrame:
        """The numbers behind it, at full precision."""
        shown = [
            name for c in self.columns for name in (c.field, *(c.bounds or ()), c.remark) if name
        ]
        return self.rows[list(dict.fromkeys([*self.chosen_by, *shown]))]
