"""A first look at a download: how it is read, and what its columns seem to be."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmm_pipeline.errors import InputError
from mmm_pipeline.spec.sources import Reading

from .column_roles import Guesses, date_column
from .currency import marks_used, one_currency
from .files import load_grids
from .grid import Grid
from .read import as_table, read_grids
from .rows import Request, Rows
from .tables import find_tables, likeliest_table
from .vocabulary import guess, header_is

MAIN_ROLES = ("kpi", "spend")


@dataclass(frozen=True)
class Survey:
    """A file's columns. Its rows are not read yet, so a file that will be refused has one too."""

    name: str
    grids: list[Grid]
    reading: Reading
    guesses: Guesses
    values: list[str]
    """The columns that must be readable: those that were named, or else the KPI and spend."""

    def read(self) -> "Contents":
        guesses = self.guesses
        results = [name for name in guesses.named("kpi") if name in self.values]
        labels = [*guesses.named("geo"), *guesses.named("channel")]
        request = Request(
            guesses.date, self.values, results=results, labels=labels, reading=self.reading
        )
        parts = read_grids(self.grids, request)
        for name in self.values:
            one_currency([(part, name) for part in parts if name in part.currencies])
        return Contents(self, parts)


@dataclass(frozen=True)
class Contents:
    survey: Survey
    parts: list[Rows]

    def overview(self) -> str:
        start, end = (
            np.concatenate([getattr(p, edge) for p in self.parts]) for edge in ("start", "end")
        )
        days = int(np.median((end - start).astype(int))) + 1
        grain = {1: "day", 7: "week"}.get(days, "month" if 28 <= days <= 31 else f"{days} days")
        table = self.parts[0].table
        return (
            f"{self.survey.name}: {len(start):,} rows by {grain}, from {start.min()} to {end.max()}, "
            f"under the header on line {table.grid.lines[table.top]}."
        )

    def set_aside(self) -> list[str]:
        entries = (e for part in self.parts for e in sorted(part.set_aside, key=lambda e: e.line))
        return [
            f"line {e.line}{f' and {e.rows - 1:,} more' * (e.rows > 1)}: {e.reason}"
            for e in entries
        ]

    def describe(self, name: str) -> str:
        """A column's total, range or number of labels; or why it cannot be read."""
        parts = self.parts
        if name in self.survey.values:
            marks = {m for part in parts if name in part.currencies for m in marks_used(part, name)}
            total = sum(np.nansum(part.values[name]) for part in parts)
            return f"sums to {total:,.2f} {'/'.join(sorted(marks))}".strip()
        if name in parts[0].labels:
            return f"labels: {len(parts[0].labels[name].unique()):,}"
        try:
            decimal = self.survey.reading.decimal
            column = np.concatenate(
                [p.numbers(name, decimal) for p in parts if p.table.matches(name)]
            )
        except InputError as error:
            return str(error).partition(": ")[2]
        empty = np.isnan(column).mean()
        return f"{_sum_or_range(name, column)}{f', {empty:.0%} empty' if empty else ''}"


def survey(
    path: Path, reading: Reading, date: str | None = None, values: Sequence[str] = ()
) -> Survey:
    """Find a file's table, and guess the role of each column that is not named."""
    grids = load_grids(path, path.name, reading)
    tabular = [as_table(grid, Request(date or "Date", values or ["Spend"])) for grid in grids]
    if not (date := date or date_column(likeliest_table(tabular))):
        raise InputError(
            f"{path.name}: no column holds dates. Download the report again with a breakdown by day or "
            "week, or give its column of dates a header."
        )
    tables = find_tables(tabular, date, values)
    table = next(
        (t for t in tables if any(guess(role, t.header) for role in MAIN_ROLES)), tables[0]
    )
    guesses = Guesses(table, table.header[table.index(date)], reading)
    main = [table.header[table.index(name)] for name in values]
    main = main or [h for h in guesses.headers if guesses.roles.get(h) in MAIN_ROLES]
    if not (main := main or guesses.numbers[:1]):
        raise InputError(f"{path.name} has no column of numbers.")
    return Survey(path.name, grids, reading, guesses, main)


def _sum_or_range(name: str, values: np.ndarray) -> str:
    if np.isnan(values).all():
        return "no values"
    if header_is("count", name) and (values[~np.isnan(values)] % 1 == 0).all():
        return f"sums to {np.nansum(values):,.0f}"
    return f"from {np.nanmin(values):,.6g} to {np.nanmax(values):,.6g}"
