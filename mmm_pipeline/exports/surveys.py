"""A first look at a download: how it is read, and what its columns seem to be."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmm_pipeline.errors import InputError
from mmm_pipeline.spec.sources import Reading

from .currency import marks_used, one_currency
from .files import load_grids
from .read import read_grids
from .rows import Request, Rows
from .tables import find_tables, likeliest_table
from .vocabulary import ROLES, guess, header_is

SPARSE = 0.5
MAIN_ROLES = ("kpi", "spend")


@dataclass(frozen=True)
class Column:
    name: str
    role: str | None
    is_number: bool
    reading: str


@dataclass(frozen=True)
class Survey:
    name: str
    parts: list[Rows]
    columns: list[Column]

    def named(self, role: str | None) -> list[str]:
        return [c.name for c in self.columns if c.role == role and (role or c.is_number)]

    def overview(self) -> str:
        start, end = (
            np.concatenate([getattr(p, edge) for p in self.parts]) for edge in ("start", "end")
        )
        days = int(np.median((end - start).astype(int))) + 1
        grain = {1: "day", 7: "week"}.get(days, "month" if 28 <= days <= 31 else f"{days} days")
        table = self.parts[0].table
        return (
            f"{self.name}: {len(start):,} rows by {grain}, from {start.min()} to {end.max()}, under "
            f"the header on line {table.grid.lines[table.top]}."
        )

    @property
    def set_aside(self) -> list[str]:
        return [
            f"line {e.line}{f' and {e.rows - 1:,} more' * (e.rows > 1)}: {e.reason}"
            for part in self.parts
            for e in part.set_aside
        ]


def survey(
    path: Path, reading: Reading, date: str | None = None, values: Sequence[str] = ()
) -> Survey:
    """Read every column of numbers. One that is named, or is a KPI or spend, must be readable."""
    grids = load_grids(path, path.name, reading)
    if not date:
        header = likeliest_table(grids).header
        if not (date := next(iter(guess("date", header)), None)):
            raise InputError(
                f"{path.name}: no column looks like a date. Name it with --date, or download the "
                "report again with a breakdown by day or week."
            )
    tables = find_tables(grids, date, values)
    table = next(
        (t for t in tables if any(guess(role, t.header) for role in MAIN_ROLES)), tables[0]
    )
    date = table.header[table.index(date)]
    headers = [h for h in table.header if h and h != date and table.header.count(h) == 1]
    numbers = [h for h in headers if h in values or table.is_measure(table.index(h))]
    roles: dict[str, str] = {}
    for role in list(ROLES)[1:]:
        pool = [
            h
            for h in (headers if role in ("geo", "channel", "control") else numbers)
            if h not in roles
        ]
        roles |= dict.fromkeys(guess(role, pool), role)
    main = list(values) or [h for h in numbers if roles.get(h) in MAIN_ROLES] or numbers[:1]
    labels = [h for h in headers if roles.get(h) == "geo"][:1]
    rest = [h for h in numbers if h not in main and h not in labels]

    parts, readings = read_grids(grids, Request(date, main, labels=labels, reading=reading)), {}
    for name in main:
        one_currency([(part, name) for part in parts if name in part.currencies])
        readings[name] = _reading(parts, name)
    for name in rest:
        try:
            column = np.concatenate(
                [part.numbers(name, reading.decimal) for part in parts if part.table.matches(name)]
            )
        except InputError as error:
            readings[name] = str(error).partition(": ")[2]
            continue
        empty = np.isnan(column).mean()
        readings[name] = f"{_sum_or_range(name, column)}{f', {empty:.0%} empty' if empty else ''}"
        if SPARSE < empty < 1 and len(parts[0].labels) < 2:
            roles.setdefault(name, "mediator")
    columns = [Column(date, "date", False, "")]
    for name in headers:
        distinct = len(parts[0].labels[name].unique()) if name in parts[0].labels else 0
        columns.append(
            Column(
                name,
                roles.get(name),
                name in readings,
                readings.get(name, f"labels: {distinct:,}"),
            )
        )
    return Survey(path.name, parts, columns)


def _reading(parts: list[Rows], name: str) -> str:
    marks = {mark for part in parts if name in part.currencies for mark in marks_used(part, name)}
    total = sum(np.nansum(part.values[name]) for part in parts)
    return f"sums to {total:,.2f} {'/'.join(sorted(marks))}".strip()


def _sum_or_range(name: str, values: np.ndarray) -> str:
    if np.isnan(values).all():
        return "no values"
    if header_is("count", name) and (values[~np.isnan(values)] % 1 == 0).all():
        return f"sums to {np.nansum(values):,.0f}"
    return f"from {np.nanmin(values):,.6g} to {np.nanmax(values):,.6g}"
