"""A source's files as they were read: the rows that it uses, their series, and the days they cover."""

import functools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.exports.labels import hashed, matches
from mmm_pipeline.exports.overlaps import times_of_day
from mmm_pipeline.exports.rows import Rows
from mmm_pipeline.exports.tables import DATE_LIKE
from mmm_pipeline.exports.vocabulary import WORDS, guess, header_is, plain
from mmm_pipeline.spec.sources import PanelSpec, Source
from mmm_pipeline.text import fold

from . import mapping

WEEK = 7
STRAY_DAYS, STRAY_AMONG = 20, 8

type Span = tuple[int, int]
"""A first and a last day, counted from 1970."""


def day_text(day: int) -> str:
    return str(np.datetime64(int(day), "D"))


def joined(spans: Iterable[Span], pause: int = 0) -> list[Span]:
    """The spans in order, with those that have at most `pause` days between them made one."""
    whole: list[Span] = []
    for first, last in sorted(spans):
        if whole and first <= whole[-1][1] + 1 + pause:
            whole[-1] = whole[-1][0], max(whole[-1][1], last)
        else:
            whole.append((first, last))
    return whole


def touching(start: Floats, end: Floats, spans: Sequence[Span]) -> Floats:
    """Which periods share a day with any of the spans."""
    found = np.zeros(len(start), bool)
    for first, last in joined(spans):
        found |= np.asarray((start <= last) & (end >= first))
    return found


def within(start: Floats, end: Floats, spans: Sequence[Span]) -> Floats:
    """Which periods have every day in the spans."""
    found = np.zeros(len(start), bool)
    for first, last in joined(spans):
        found |= np.asarray((start >= first) & (end <= last))
    return found


@dataclass(eq=False)
class Block:
    """One table of one file. Every array has an entry for each of `rows`."""

    file: str
    rows: Rows
    source: Source
    panel: PanelSpec

    def __post_init__(self) -> None:
        self.start, self.end = self.rows.start.view(int), self.rows.end.view(int)
        self.used = mapping.selected(self.rows, self.source, self.panel)
        self.replaced = np.zeros_like(self.used)
        self.span, self.why_short = self._covered()

    @property
    def size(self) -> Floats:
        """One number a row by which downloads are compared; NaN for a row without values."""
        total = np.full(len(self.used), np.nan)
        for values in self.rows.values.values():
            if isinstance(values, pd.Categorical):
                values = np.asarray(values.categories.str.len(), float)[values.codes]
            np.copyto(total, np.nan_to_num(total) + np.abs(values), where=~np.isnan(values))
        return total

    @functools.cached_property
    def pause(self) -> int:
        """The most days in a row on which it has no row."""
        return int(self._gaps(self.used)[1].max(initial=0))

    @functools.cached_property
    def is_ledger(self) -> bool:
        """Whether its rows are single orders, and not totals for a period."""
        daily = bool((self.start == self.end).all())
        times = times_of_day(self.rows, self.source.date).categories
        minutes = {time[:5] for time in times[:1_000] if not re.match(r"\d\d?:00|\d\d$|$", time)}
        return daily and (self.source.repeated_rows == "sum" or len(minutes) > 1)

    def _gaps(self, rows: Floats) -> tuple[pd.Series, Floats]:
        """The last day reached from each first day, and the days without rows between them."""
        daily = (self.start == self.end).all()
        if daily:
            days = np.sort(pd.unique(self.start[rows]))
            ends = pd.Series(days, days)
        else:
            ends = pd.Series(self.end[rows]).groupby(self.start[rows]).max().cummax()
        return ends, ends.index[1:].to_numpy() - ends.to_numpy()[:-1] - 1

    def _covered(self) -> tuple[Span | None, dict[str, str]]:
        """The days for which a missing row means 0, and why the `first` or `last` falls short."""
        if not self.used.any():
            return None, {}
        first, last = (int(np.datetime64(day, "D").view(int)) for day in self.rows.covers)
        if self.source.outside == "zero" and self.source.where:
            return (first, last), {}
        why = {}
        ends, gaps = self._gaps(self.used)
        if self.source.where and last - ends.iloc[-1] > gaps.max(initial=0):
            last, why["last"] = ends.iloc[-1], f"`where` matches no later row of {self.file}"
        if self.source.where and self._follows_another_name(ends.index[0]):
            first, why["first"] = ends.index[0], f"`where` matches no earlier row of {self.file}"
        if len(ends) >= STRAY_AMONG:
            period = np.median(ends - ends.index + 1)
            far = max(STRAY_DAYS, 3 * gaps[1:-1].max(), 2 * period)
            stray = "{}, the next date in {}, stands alone"
            if gaps[0] > far and first == ends.index[0]:
                first, why["first"] = ends.index[1], stray.format(day_text(first), self.file)
            if gaps[-1] > far and last == ends.iloc[-1]:
                last, why["last"] = ends.iloc[-2], stray.format(day_text(ends.index[-1]), self.file)
        return (int(first), int(last)), why

    def _follows_another_name(self, first: int) -> bool:
        """Whether a label that `where` rejects stops just as its own rows start, as after a renaming."""
        found = matches(self.rows.label, self.source.where)
        for column, matching in zip(self.source.where, found, strict=True):
            codes = self.rows.label(column).codes
            stops = pd.Series(self.end[~matching]).groupby(codes[~matching]).max()
            if stops.between(first - WEEK, first).any():
                return True
        return False


class Identity:
    """What makes rows of different files the same thing.

    A row's series is all its labels that the files share. Its scope is those that name an account,
    store, channel or geo. A download speaks only for the scopes that it has.
    """

    def __init__(self, blocks: Sequence[Block]) -> None:
        self.source = source = blocks[0].source
        shared = set.intersection(*({fold(h) for h in block.rows.labels} for block in blocks))
        headers = [h for h in blocks[0].rows.labels if fold(h) in shared]
        table = blocks[0].rows.table
        named = [table.header[table.index(c)] for c in (source.geo, source.channel) if c]
        self.geo = named[0] if source.geo else None
        lasting = [h for h in headers if h in named or _is_lasting(h, blocks)]
        # Where a campaign has an ID, its name may change.
        with_id = {plain(h).removesuffix(" id") for h in lasting if plain(h).endswith(" id")}
        self.series_columns = [
            h for h in lasting if h in named or plain(h).removesuffix(" name") not in with_id
        ]
        self.scope_columns = [
            h
            for h in self.series_columns
            if h in named or header_is("scope", h) or guess("geo", [h])
        ]
        self.name_columns = [h for h in lasting if not plain(h).endswith(" id")] or lasting

    def series(self, block: Block, rows: Floats) -> Floats:
        times = times_of_day(block.rows, self.source.date)[rows]
        clock = mapping.renamed(times, _to_the_minute)
        return hashed([*self._cells(block, self.series_columns, rows), clock], len(rows))

    def scope(self, block: Block, rows: Floats) -> Floats:
        columns = self._cells(block, self.scope_columns, rows)
        if self.source.channels:
            columns.append(
                mapping.channels(block.rows, self.source, np.zeros_like(block.used))[rows]
            )
        if self.source.overlapping_files == "add":
            columns.append(mapping.constant(report_name(block.file), len(rows)))
        return hashed(columns, len(rows))

    def describe(self, block: Block, row: int, series: bool = False) -> str:
        """A row's scope, or its whole series, in the file's own words."""
        columns = self.name_columns if series or not self.scope_columns else self.scope_columns
        words = [word for header in columns if (word := block.rows.label(header)[row])]
        return f'"{", ".join(words[:3])}"' if words else "its rows"

    def _cells(self, block: Block, headers: list[str], rows: Floats) -> list[pd.Categorical]:
        def geo(name: str) -> str:
            return mapping.geo_key(name, block.panel)

        return [
            mapping.renamed(block.rows.label(header)[rows], geo if header == self.geo else fold)
            for header in headers
        ]


def report_name(file: str) -> str:
    """A file's name without the dates and numbers that tell downloads of one report apart."""
    return re.sub(r"[\W\d_]+", "", str(PurePosixPath(file).with_suffix("")).casefold())


def _to_the_minute(time: str) -> str:
    """Spreadsheets drop a time's seconds and leading zero, or add midnight to a date."""
    return "".join(re.findall(r"\d+", time)[:2]).lstrip("0")


def _is_lasting(header: str, blocks: Sequence[Block]) -> bool:
    """Whether a column names a row. A status, a note or a second date only describes it."""
    columns = [block.rows.label(header).categories[:200] for block in blocks]
    if guess("geo", [header]):  # State is a place, unless it says paused or enabled.
        return not any(texts.str.lower().isin(WORDS["switched"]).any() for texts in columns)
    if any(header_is(kind, header) for kind in ("status", "notes", "calendar")):
        return False
    return all(texts.str.match(DATE_LIKE).mean() < 0.5 for texts in columns)
