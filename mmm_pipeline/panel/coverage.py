"""The days on which a source's files speak for every series. Other days are unknown, never 0."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats

from .downloads import WEEK, Block, Identity, Span, day_text, joined


@dataclass
class Coverage:
    first: int
    last: int
    why: dict[str, str] = field(default_factory=dict)
    """Why the `first` or `last` day is not that of the files."""
    gaps: list[tuple[Span, str]] = field(default_factory=list)
    """The unknown days between them, each with its message."""
    last_month: Span | None = None
    """The last row's period, if that is a month or quarter which may have been incomplete."""


@dataclass(frozen=True)
class _Presence:
    """A scope or series in one block."""

    block: Block
    span: Span
    active: Span
    """Its first and last day with an amount."""
    name: str


def coverage(blocks: Sequence[Block], identity: Identity, omitted: set[int]) -> Coverage:
    """`omitted` are the series that a file was seen to leave out, which are followed like scopes."""
    spans = {block: block.span for block in blocks if block.span}
    opening, closing = min(spans, key=lambda b: spans[b][0]), max(spans, key=lambda b: spans[b][1])
    found = Coverage(spans[opening][0], spans[closing][1])
    for edge, block in (("first", opening), ("last", closing)):
        if edge in block.why_short:
            found.why[edge] = block.why_short[edge]
    if closing.rows.in_months:
        found.last_month = (
            int(closing.start[closing.end == closing.end[closing.start <= found.last].max()].min()),
            found.last,
        )
    for block in set(blocks) - set(spans):
        if block.end.max() > found.last:
            found.why["last"] = f"the source's filters match no row of {block.file}"
    if len(spans) == 1 or identity.source.outside == "zero":
        return found

    scopes = _presences(spans, identity, None)
    families = _families(scopes)
    units = [(own, families[own[0].block]) for own in scopes]
    units += [(own, list(spans)) for own in _presences(spans, identity, omitted)] if omitted else []
    pause = min(max(block.pause for block in spans), WEEK - 1)
    for own, family in units:
        around = joined([spans[block] for block in family], pause)
        known = _known(own, around, pause, is_kpi=bool(identity.source.kpi))
        whose = f" for {own[0].name}" if len(units) > 1 else ""
        if known[0][0] > found.first:
            found.first, found.why["first"] = (
                known[0][0],
                f"no download{whose} starts before {_at(own, known[0][0])}",
            )
        if known[-1][1] < found.last:
            found.last, found.why["last"] = (
                known[-1][1],
                f"no download{whose} goes beyond {_at(own, known[-1][1])}",
            )
        for (_, stop), (resume, _) in itertools.pairwise(known):
            text = (
                f"No download covers {day_text(stop + 1)} to {day_text(resume - 1)}{whose}, between "
                f"{_at(own, stop)} and {_at(own, resume)}. Add one, or set `outside: zero` if nothing ran."
            )
            found.gaps.append(((stop + 1, resume - 1), text))
    return found


def _presences(
    spans: dict[Block, Span], identity: Identity, series: set[int] | None
) -> list[list[_Presence]]:
    """Where each scope appears; or each of `series`, if they are given."""
    found: dict[int, list[_Presence]] = {}
    for block, span in spans.items():
        for key, row, active in _extents(block, identity, series):
            name = identity.describe(block, row, series is not None)
            found.setdefault(key, []).append(_Presence(block, span, active, name))
    return list(found.values())


def _extents(
    block: Block, identity: Identity, series: set[int] | None
) -> Iterator[tuple[int, int, Span]]:
    rows = np.flatnonzero(block.used)
    keys: Floats = identity.scope(block, rows) if series is None else identity.series(block, rows)
    if series is not None:
        chosen = np.isin(keys, np.array(list(series), np.uint64))
        rows, keys = rows[chosen], keys[chosen]
    idle = ~(block.size[rows] > 0)
    days = {
        "first": np.where(idle, 10**6, block.start[rows]),
        "last": np.where(idle, -1, block.end[rows]),
    }
    table = (
        pd.DataFrame({"row": rows, **days}, copy=False)
        .groupby(keys)
        .agg({"row": "min", "first": "min", "last": "max"})
    )
    for key, row, first, last in table.itertuples():
        yield key, row, (first, last)


def _families(scopes: list[list[_Presence]]) -> dict[Block, list[Block]]:
    """For each block, the blocks that it is linked to by shared scopes: downloads of one report."""
    families: dict[Block, list[Block]] = {}
    for own in scopes:
        linked = {id(f): f for f in (families.get(p.block, [p.block]) for p in own)}.values()
        if len(linked) > 1 or own[0].block not in families:
            family = [block for each in linked for block in each]
            families |= dict.fromkeys(family, family)
    return families


def _known(own: list[_Presence], around: list[Span], pause: int, is_kpi: bool) -> list[Span]:
    """A scope's days: those of its blocks, and those of its family's after it had stopped or before
    it began. Platforms leave out what did not run."""
    spans = joined([presence.span for presence in own], pause)
    stretches = []
    for before, after in itertools.pairwise([None, *spans, None]):
        first, last = before[1] + 1 if before else -1, after[0] - 1 if after else 10**6
        stopped = before and all(p.active[1] < first - WEEK for p in own if p.span[1] < first)
        unbegun = after and all(p.active[0] > last + WEEK for p in own if p.span[0] > last)
        if stopped or unbegun or (last - first < WEEK - 1 and not is_kpi):
            stretches += [
                (max(first, a), min(last, b)) for a, b in around if a <= last and b >= first
            ]
    return joined([*spans, *stretches])


def _at(own: list[_Presence], day: int) -> str:
    """The table whose days are nearest."""
    return min(own, key=lambda p: min(abs(edge - day) for edge in p.span)).block.rows.table.name
