"""Telling total rows from campaigns. A name is a hint, and the arithmetic decides."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError

from .arithmetic import PROOF, Hint, adds_up, digits
from .labels import NO_LABEL, follows_date, hashed, sample_of_dates, says
from .subtotals import sums_of_series
from .tables import Table
from .vocabulary import guess

LARGE_SHARE = 0.1
MAX_HINTED_KINDS = 12
MAX_SERIES = 3_000
IF_REAL = "If they are not totals, set `total_rows: none`; if they are, correct or delete them."


@dataclass(frozen=True)
class Kind:
    """Rows that share a label, and so stand or fall together: one coincidence proves nothing."""

    rows: Floats
    column: int
    hint: Hint


def dated_totals(
    table: Table, labels: dict[int, pd.Categorical], start: Floats, end: Floats, amounts: Floats
) -> Floats:
    """Which dated rows sum up others. `amounts` is NaN for rows that hold no data."""
    search = _Search(table, labels, start, end, amounts)
    search.whole_period()
    while search.labels and (search.summaries() or search.subtotals()):
        pass
    if search.doubts:
        raise search.doubts[0]
    return ~np.isnan(amounts) & ~search.rest


class _Search:
    """Takes proven totals out of `rest`, one kind at a time."""

    def __init__(
        self,
        table: Table,
        labels: dict[int, pd.Categorical],
        start: Floats,
        end: Floats,
        amounts: Floats,
    ) -> None:
        self.table, self.start, self.end, self.amounts = table, start, end, amounts
        self.rest = live = ~np.isnan(amounts)
        self.doubts: list[InputError] = []
        self.hints: dict[int, Floats] = {}
        self.labels = {i: cells for i, cells in labels.items() if len(cells.categories) > 1}
        blanks = {i: cells.isin(NO_LABEL) for i, cells in self.labels.items()}
        # A missing label is a hint where most rows have one.
        blanks = {i: blank for i, blank in blanks.items() if 0 < blank[live].mean() < 0.5}
        for index, cells in self.labels.items():
            named = says("bare_total", cells)
            vague = says("total_word", cells) | says("whole_area", cells) | blanks.get(index, False)
            self.hints[index] = np.where(named, np.int8(Hint.NAME), vague.astype(np.int8))
            # A platform's own totals include campaigns that it does not list, so need not add up.
            scoped = says("scoped_total", cells)
            others = (
                (
                    blank
                    for i, blank in blanks.items()
                    if i != index and blank[live & ~scoped].mean() < 0.1
                )
                if (live & ~scoped).any() and scoped.any()
                else ()
            )
            own = says("platform_total", cells) | (
                scoped & functools.reduce(np.logical_or, others, False)
            )
            self.rest = self.rest & ~own
        self.hint = functools.reduce(np.maximum, self.hints.values(), np.zeros(len(live), np.int8))

    def whole_period(self) -> None:
        """A row that is the sum of all the others, and is vaguely named or spans them all."""
        rest, amounts = self.rest, self.amounts
        if rest.sum() > 2:
            spans = (self.start == self.start[rest].min()) & (self.end == self.end[rest].max())
            whole = rest & ((self.hint > 0) | (spans & ~spans[rest].all())) & (amounts != 0)
            whole[whole] = adds_up(amounts[whole], amounts[rest].sum() - amounts[whole], rest.sum())
            self.rest = rest & ~whole

    def summaries(self) -> bool:
        """Find a kind of row that sums up all the others of its day, week, month or block."""
        self.doubts = []
        # Other totals may be among the rest, so the parts are also taken without such names.
        choices = [self.rest & (self.hint < level) for level in (Hint.NAME, Hint.VAGUE)] + [
            self.rest
        ]
        bases = {rows.sum(): _Parts(self, rows) for rows in choices if rows.any()}.values()
        for kind in self._kinds():
            for parts in bases:
                for by_day, totals, sums, counts, sizes in parts.beside(kind.rows):
                    if self._proves(kind, parts, by_day, totals, sums, counts, sizes):
                        self.rest[kind.rows] = False
                        return True
        return False

    def _kinds(self) -> Iterator[Kind]:
        """Rows with the same hints, and then each label that holds a large share of the amounts."""
        places = np.flatnonzero(self.rest & (self.hint > 0))
        undigited = {i: _without_digits(cells) for i, cells in self.labels.items()}
        hinted = {
            i: np.where(self.hints[i][places], names[self.labels[i].codes[places]], -1)
            for i, names in undigited.items()
        }
        groups = pd.DataFrame(hinted).groupby(list(hinted)).indices.values() if len(places) else ()
        largest = sorted(
            (places[g] for g in groups), key=lambda rows: -abs(self.amounts[rows]).sum()
        )
        for rows in largest[:MAX_HINTED_KINDS]:
            column = max(self.hints, key=lambda i: self.hints[i][rows[0]])
            yield Kind(rows, column, Hint(self.hint[rows].min()))
        size = np.where(self.rest, np.abs(self.amounts), 0)
        for index, cells in self.labels.items():
            sums = np.bincount(cells.codes, size, len(cells.categories))
            # "Week 37" and "Week 38" are one kind, and "Region 0" may be the sum of "Region 1" and on.
            kinds = {
                tuple(np.flatnonzero(names == name))
                for names in (undigited[index], np.arange(len(sums)))
                for name in np.flatnonzero(np.bincount(names, sums) > LARGE_SHARE * sums.sum())
            }
            for codes in sorted(kinds):
                marked = self.rest & np.isin(np.arange(len(sums)), codes)[cells.codes]
                if 2 * marked.sum() <= self.rest.sum():
                    rows = np.flatnonzero(marked)
                    yield Kind(rows, index, Hint(self.hints[index][rows].min()))

    def _proves(
        self,
        kind: Kind,
        parts: "_Parts",
        by_day: bool,
        totals: Floats,
        sums: Floats,
        counts: Floats,
        sizes: Floats,
    ) -> bool:
        """Whether `totals`, each from `sizes` rows, equal `sums`, each from `counts` other rows."""
        agree, several = adds_up(totals, sums, counts), counts.sum() > sizes.sum()
        if not totals.any() or not (several or kind.hint == Hint.NAME):
            return False
        agreeing = digits(totals[agree])
        proven = agreeing >= PROOF or (agreeing >= 3 and counts.sum() >= 5 * sizes.sum())
        is_geo = bool(guess("geo", [self.table.header[kind.column]]))
        if by_day and not kind.hint and proven and parts.in_fixed_shares(kind.rows):
            # A budget that is split 50/30/20 also adds up.
            if is_geo:
                self._doubt(kind, "is the sum of the other rows, always in the same shares.")
            return False
        if agree.all():
            return bool(kind.hint or proven)
        close = np.abs(totals - sums) <= (0.02 if kind.hint else 0.01) * np.abs(sums)
        nearly = (kind.hint or is_geo) and close.mean() > 0.9 and digits(totals) > 3 * PROOF
        above = (totals >= 0.98 * sums)[counts > 0]
        named = kind.hint == Hint.NAME and by_day and len(above) and above.mean() > 0.9
        scoped = (
            named
            and not several
            and says("scoped_total", self.labels[kind.column][kind.rows[:1]])[0]
        )
        if (proven and agree.mean() > 0.6) or nearly or (named and not scoped):
            self._doubt(kind, "looks like a total, but the other rows do not always add up to it.")
        return False

    def subtotals(self) -> bool:
        """Find the series that are sums of some of the others, such as one type of campaign."""
        sample = sample_of_dates(self.start, self.rest)
        start = self.start[sample]
        telling = [c for c in self.labels.values() if not follows_date(c[sample], start)]
        series, keys = pd.factorize(hashed((cells[sample] for cells in telling), len(sample)))
        if not 1 < len(keys) <= MAX_SERIES:
            return False
        dates, distinct = pd.factorize(start)
        matrix, hints = np.zeros((len(distinct), len(keys))), np.full(len(keys), Hint.NAME)
        np.add.at(matrix, (dates, series), self.amounts[sample])
        np.minimum.at(hints, series, self.hint[sample])
        exact, near = sums_of_series(matrix, hints)
        for number in near[:1]:
            rows = sample[series == number]
            column = max(self.hints, key=lambda i: self.hints[i][rows[0]])
            self._doubt(
                Kind(rows, column, Hint.NAME),
                "looks like a total of some rows, but is not quite their sum.",
            )
        if exact:
            self.rest &= ~pd.Index(hashed(telling, len(self.rest))).isin(keys[exact])
        return bool(exact)

    def _doubt(self, kind: Kind, problem: str) -> None:
        marked = np.zeros_like(self.rest)
        marked[kind.rows] = True
        self.doubts.append(self.table.refuse(marked, kind.column, f"{problem} {IF_REAL}"))


class _Parts:
    """The rows that a total might add up, with what it takes to sum any stretch of them quickly."""

    def __init__(self, search: _Search, rows: Floats) -> None:
        self.search, self.rows = search, rows

    @functools.cached_property
    def by_day(self) -> tuple[np.datetime64, Floats]:
        """The first day, and each day's sum and number of rows."""
        days = self.search.start[self.search.rest]
        first, span = days.min(), (days.max() - days.min()).astype(int) + 1
        return first, self._tally(self.rows, first, span)

    def _tally(self, rows: Floats, first: np.datetime64, span: int) -> Floats:
        days = (self.search.start[rows] - first).view(int)
        return np.array([np.bincount(days, w, span) for w in (self.search.amounts[rows], None)])

    def beside(self, rows: Floats) -> Iterator[tuple[bool, Floats, Floats, Floats, Floats]]:
        """For each stretch that `rows` might sum up: whether it is their own date, their amounts, the
        sums and numbers of the other rows in it, and their own numbers."""
        search, (first, every) = self.search, self.by_day
        span = every.shape[1]
        own, others = (
            self._tally(rows, first, span),
            every - self._tally(rows[self.rows[rows]], first, span),
        )
        days = np.flatnonzero(own[1])
        running = np.pad(others.cumsum(axis=1), ((0, 0), (1, 0)))
        last = np.arange(span)
        last[(search.start[rows] - first).view(int)] = (search.end[rows] - first).view(int)
        month = (first + days).astype("datetime64[M]")
        months = [(edge.astype(first.dtype) - first).astype(int) for edge in (month, month + 1)]
        windows = [(days, last[days] + 1), (days, days + 7), (days - 6, days + 1), months]
        for number, (low, high) in enumerate(windows):
            sums, counts = running[:, np.clip(high, 0, span)] - running[:, np.clip(low, 0, span)]
            yield number == 0, own[0, days], sums, counts, own[1, days]
        # In the order of the file: the rows since the last of the kind, or until the next.
        if len(rows) <= 100_000:
            parts = self.rows.copy()
            parts[rows] = False
            edges = np.r_[0, rows]
            sums = np.add.reduceat(np.where(parts, search.amounts, 0), edges)
            counts = np.add.reduceat(parts, edges, dtype=np.int32)
            for side in (slice(None, -1), slice(1, None)):
                yield False, search.amounts[rows], sums[side], counts[side], np.ones(len(rows))

    def in_fixed_shares(self, rows: Floats) -> bool:
        """Whether the largest of the other rows is the same share of these on every date."""
        search, others = self.search, self.rows.copy()
        others[rows] = False
        totals = pd.Series(search.amounts[rows]).groupby(search.start[rows]).sum()
        largest = pd.Series(search.amounts[others]).groupby(search.start[others]).max()
        shares = (largest / totals[totals != 0]).dropna()
        return len(shares) > 1 and shares.max() - shares.min() < 0.005


def _without_digits(cells: pd.Categorical) -> Floats:
    """A number for each category, which is the same for those that differ only in their digits."""
    return pd.factorize(cells.categories.str.replace(r"\d+", "", regex=True))[0]
