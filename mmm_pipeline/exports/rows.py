"""One table's body into dated rows, with every other line set aside for a stated reason."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError
from mmm_pipeline.spec.sources import Filter, Reading

from .arithmetic import adds_up
from .columns import currency_marks, is_money, is_text, read_numbers
from .dates import Period
from .labels import NO_LABEL, filtered, says
from .numbers import NUMBER_LIKE
from .periods import names_months, stated_range, widen, written_periods
from .tables import DATE_LIKE, MAX_TABLES, Table
from .totals import dated_totals
from .vocabulary import PATTERNS, WORDS

TITLE = "title, comment or footer"
SUM_OF_OTHERS = "the sum of other rows"
MAX_LISTED = 50


@dataclass(frozen=True)
class Request:
    """The columns to read, by their headers."""

    date: str
    amounts: Sequence[str]
    """Numbers that add up over rows."""
    levels: Sequence[str] = ()
    """Numbers that do not, or categories if the column has no numbers at all."""
    sparse: Sequence[str] = ()
    """Numbers in which a dash or "n/a" means "not measured"."""
    results: Sequence[str] = ()
    """The amounts in which a dash is a missing value, and not 0."""
    money: Mapping[str, bool] = field(default_factory=dict)
    """Whether a column is money, for those of which the spec says so."""
    labels: Sequence[str] = ()
    reading: Reading = field(default_factory=Reading)
    where: Filter = field(default_factory=dict)
    exclude: Filter = field(default_factory=dict)
    """With `where`, the rows that will be used. If all of those are totals, they are kept."""
    others: Sequence[Sequence[str]] = ()
    """The columns that each other source reads from the same file."""

    @property
    def values(self) -> list[str]:
        return list(dict.fromkeys([*self.amounts, *self.levels, *self.sparse]))


@dataclass(frozen=True)
class Aside:
    """Rows that are not counted, and why."""

    reason: str
    line: int
    """The first of them."""
    rows: int = 1
    amounts: dict[str, float] = field(default_factory=dict)


@dataclass
class Rows:
    """The data rows of one table. Every array has one entry per row."""

    table: Table
    kept: Floats
    """Which rows of the table these are."""
    start: Floats
    end: Floats
    values: dict[str, Floats | pd.Categorical]
    currencies: dict[str, pd.Categorical]
    """For each amount of money, the code or sign of its currency; empty if the file has none."""
    labels: dict[str, pd.Categorical]
    """Every column that tells rows apart, by header."""
    covers: Period
    """The days that the download speaks for, including any on which it has no row."""
    set_aside: list[Aside]
    limits: dict[str, float]
    """The sum of each column's values that are bounds, such as "< 10"."""
    in_months: bool
    """Whether the rows name calendar months, with nothing to show that the last is complete."""

    @property
    def lines(self) -> Floats:
        return self.table.lines[self.kept]

    def label(self, wanted: str) -> pd.Categorical:
        return self.labels[self.table.header[self.table.index(wanted)]]

    def numbers(self, wanted: str, decimal: str | None) -> Floats:
        """A column that was not requested, with NaN wherever it says "nothing"."""
        nothing = WORDS["dashes"] + WORDS["absent"]
        return read_numbers(self.table, self.table.index(wanted), self.kept, decimal, nothing)[0][
            self.kept
        ]

    def refuse(self, rows: Floats, wanted: str, problem: str) -> InputError:
        marked = np.zeros_like(self.kept)
        marked[self.kept] = rows
        return self.table.refuse(marked, self.table.index(wanted), problem)


class _Reader:
    def __init__(self, table: Table, request: Request) -> None:
        self.table, self.request = table, request
        self.date = table.index(request.date)
        self.indices = {name: table.index(name) for name in request.values}
        taken = {self.date, *self.indices.values()}
        wanted = {table.index(name) for name in request.labels}
        rest = [i for i, header in enumerate(table.header) if header and i not in taken]
        self.measures = [i for i in rest if i not in wanted and table.is_measure(i)]
        self.labels = {i: table.column(i) for i in sorted({*rest, *wanted} - set(self.measures))}

    def read(self) -> Rows | None:
        table, request = self.table, self.request
        start, end = written_periods(table, self.date, request.reading)
        titles = (table.filled <= 1) & (end > start)
        dated = ~np.isnat(start) & ~titles
        self._check_widths(dated)
        values: dict[str, Floats | pd.Categorical] = {}
        currencies, limits = {}, {}
        for name in request.values:
            index, is_amount = self.indices[name], name in request.amounts
            if name in request.levels and not is_amount and is_text(table, index, dated):
                values[name] = table.column(index)
                continue
            nothing = WORDS["dashes"] + WORDS["absent"] * (name in request.sparse)
            if is_amount and name not in request.results:
                nothing = []
            column, numbers = read_numbers(table, index, dated, request.reading.decimal, nothing)
            values[name] = self._unmerged(index, column, dated) if is_amount else column
            limits[name] = float(column[dated & numbers.limit[table.column(index).codes]].sum())
            known = request.money.get(name)
            if (is_amount or known) and is_money(table.header[index], numbers, known):
                currencies[name] = currency_marks(table, index, numbers)
        numeric = {name: v for name, v in values.items() if isinstance(v, np.ndarray)}

        kept = dated & ~self._dated_totals(dated, start, end, numeric)
        totals = (dated & ~kept) | self._undated_totals(dated, kept, numeric)
        if not kept.any():
            return None
        self._check_row_count(kept)

        start, end = widen(table, self.date, kept, start, end, request.reading)
        start, end = start[kept], end[kept]
        in_months = names_months(table, self.date, kept, start, end, request.reading)
        covers = start.min().item(), end.max().item()
        if stated := stated_range(table, start, end):
            if covers[0] == covers[1] == stated[0] and (stated[1] - stated[0]).days >= 7:
                raise InputError(
                    f"{table.name} has no breakdown by day or week: it covers {stated[0]} to "
                    f"{stated[1]}, but every row has the same date. Download it again, by day."
                )
            start, end = (
                np.maximum(start, np.datetime64(stated[0])),
                np.minimum(end, np.datetime64(stated[1])),
            )
            # Only a closing total shows that the days without rows were not simply cut off.
            covers = stated if totals.any() else (start.min().item(), end.max().item())
        return Rows(
            table=table,
            kept=kept,
            start=start,
            end=end,
            values={name: column[kept] for name, column in values.items()},
            currencies={name: column[kept] for name, column in currencies.items()},
            labels={table.header[i]: cells[kept] for i, cells in self.labels.items()},
            covers=covers,
            set_aside=self._set_aside(dated, kept, totals, numeric),
            limits=limits,
            in_months=in_months,
        )

    def _dated_totals(
        self, dated: Floats, start: Floats, end: Floats, numeric: dict[str, Floats]
    ) -> Floats:
        table, request = self.table, self.request
        totals = np.zeros_like(dated)
        if request.reading.total_rows == "none":
            return totals
        # A result varies too freely to add up by chance, where a budget may.
        columns = [numeric[name] for name in request.results[:1] or request.amounts]
        amounts = np.full(len(dated), np.nan)
        for values in columns:
            np.copyto(amounts, np.nan_to_num(amounts) + values, where=dated & ~np.isnan(values))
        if not np.isnan(amounts).all():
            totals = dated_totals(table, self.labels, start, end, amounts)
        if not totals.any():
            return totals
        used = filtered(
            lambda name: table.column(table.index(name)), request.where, request.exclude, len(dated)
        )
        if not (used & dated & ~totals).any():
            return totals & ~used
        for name in request.amounts:
            within, beside = (
                np.nansum(numeric[name][rows]) for rows in (totals & used, dated & ~totals)
            )
            if within and not beside:
                problem = "is only on rows that are totals. Read it in a source of its own."
                raise table.refuse(
                    totals & (np.abs(numeric[name]) > 0), self.indices[name], problem
                )
        return totals

    def _unmerged(self, index: int, amounts: Floats, dated: Floats) -> Floats:
        """A merged amount counts once, in equal parts for the rows that it spans."""
        if (ranges := self.table.merged(index)) is None:
            return amounts
        ranges = np.where(dated, ranges, 0)
        for name in self.request.labels:
            codes = pd.Series(self.table.column(self.table.index(name)).codes)
            if (
                mixed := (ranges > 0)
                & (codes.groupby(ranges).transform("nunique") > 1).to_numpy()
                & (amounts != 0)
            ).any():
                problem = f"is merged over rows that differ in {name}. Give each its own amount."
                raise self.table.refuse(mixed, index, problem)
        return amounts / np.where(ranges, np.bincount(ranges)[ranges], 1)

    def _check_widths(self, dated: Floats) -> None:
        table = self.table
        widths, filled = table.grid.widths[table.rows], np.flatnonzero(table.filled)
        named = int(table.grid.widths[table.top])
        for index in range(named, len(table.header)):
            if (extra := dated & np.asarray(table.column(index) != "")).any():
                raise InputError(
                    f"{table.name}, line {table.lines[extra.argmax()]} has more cells than the "
                    "header. Put quotes around any value that holds the separator."
                )
        if len(filled) < 2 or not dated[: filled[-1]].any():
            return
        last, before = filled[-1], np.flatnonzero(dated[: filled[-1]])
        opening, usual = (table.grid.row(table.top + 1 + row)[0] for row in (last, before[-1]))
        like_data = dated[last] or usual.startswith(opening) or opening[:4] == usual[:4]
        if widths[last] < widths[before].min() and like_data:
            raise InputError(
                f"{table.name}, line {table.lines[last]} stops short of the other rows, so the "
                "download is cut off or incomplete. Download it again."
            )

    def _check_row_count(self, kept: Floats) -> None:
        for line in self.table.preamble:
            stated = re.match(PATTERNS["row_count"], line, re.IGNORECASE)
            if stated and int(stated[1]) > kept.sum():
                raise InputError(
                    f"{self.table.name} says that it has {stated[1]} rows, but has {kept.sum()}, "
                    "so the download is cut off or incomplete. Download it again."
                )

    def _undated_totals(self, dated: Floats, kept: Floats, numeric: dict[str, Floats]) -> Floats:
        """Rows with numbers and no date must be totals, by their label or by their sum."""
        table = self.table
        counted = np.zeros_like(dated)
        for values in numeric.values():
            counted |= ~dated & (np.abs(values) > 0)
        self._refuse_misplaced(~dated & (table.filled > 1), numeric)
        rows = np.flatnonzero(counted)
        if not len(rows):
            return counted
        proven = np.zeros(len(rows), bool)
        for index in set(range(len(table.header))) - {*self.measures, *self.indices.values()}:
            cells = table.column(index)[rows]
            # "Total Glow Serum" is a campaign, unless it stands where the date should be.
            kind = "total_word" if index == self.date else "bare_total"
            proven |= says(kind, cells) | says("platform_total", cells)
        block = counted.cumsum()
        for values in list(numeric.values())[:1]:
            parts = np.where(kept, np.nan_to_num(values), 0)
            sums = np.bincount(block, parts, len(rows) + 1)
            sizes = np.bincount(block, kept, len(rows) + 1)
            proven |= adds_up(values[rows], parts.sum(), kept.sum())
            for side in (slice(None, -1), slice(1, None)):
                proven |= adds_up(values[rows], sums[side], sizes[side]) & (sizes[side] > 1)
        if not proven.all():
            stray = np.isin(np.arange(len(dated)), rows[~proven])
            problem = "is not a date. Enter the row's date, like 2026-03-02, or delete the row."
            raise table.refuse(stray, self.date, problem)
        return counted

    def _refuse_misplaced(self, undated: Floats, numeric: dict[str, Floats]) -> None:
        """A row with a date and a number in other columns is no footer."""
        for values in numeric.values():
            undated = undated & np.isnan(values)
        for row in np.flatnonzero(undated)[:MAX_TABLES] + self.table.top + 1:
            cells = self.table.grid.row(row)
            dates = [cell for cell in cells if re.match(DATE_LIKE, cell)]
            if dates and any(re.match(NUMBER_LIKE, cell) for cell in cells if cell not in dates):
                raise InputError(
                    f"{self.table.grid.where(row)} has a date and an amount, but not under "
                    f"{self.request.date} and {self.request.values[0]}. Move them, or delete the row."
                )

    def _set_aside(
        self, dated: Floats, kept: Floats, totals: Floats, numeric: dict[str, Floats]
    ) -> list[Aside]:
        """One entry a row, or one for them all where they are many."""
        found = []
        named = totals & ~dated
        for cells in self.labels.values() if (totals & dated).any() else ():
            named |= totals & (says("total_word", cells) | cells.isin(NO_LABEL))
        for reason, marked in (
            ("total row", named),
            (SUM_OF_OTHERS, totals & ~named),
            (TITLE, ~kept & ~totals & (self.table.filled > 0)),
        ):
            rows = np.flatnonzero(marked)
            for group in [rows] if len(rows) > MAX_LISTED else rows[:, None]:
                amounts = {
                    name: float(np.nansum(values[group])) for name, values in numeric.items()
                }
                found.append(Aside(reason, int(self.table.lines[group[0]]), len(group), amounts))
        return found


def read_rows(table: Table, request: Request) -> Rows | None:
    """The table's data rows, or None if it has none."""
    return _Reader(table, request).read() if table.stop > table.top + 1 else None
