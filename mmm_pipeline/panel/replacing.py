"""Which rows of a source's older downloads its newer ones replace.

A row is replaced by a newer row of its series and days, and by nothing less. So different accounts
and the parts of a split report add up, and a filtered download takes nothing away.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
import pandas as pd

from mmm_pipeline.errors import InputError

from .downloads import WEEK, Block, Identity, day_text, report_name, touching, within
from .findings import Finding
from .renames import meets, mismatch, period_ratios, renamed_series
from .roles import FLOWS

SLIGHT = 0.01
"""The share of the days in common by which two downloads may differ and still agree."""
UNLIKE = 0.1
"""How far the usual period may differ between two downloads of one thing."""
SETTLED_DAYS = 90
"""After this long, the longest attribution window, a platform no longer revises a day."""
MUCH = 1 / 3
"""The share of the week before a download that may stop with it, and still count as paused."""
CLIPPED = 0.93
"""A first week that is less than this share of its older amount has lost a day or more."""
CHOICE = (
    "Delete one, or set `overlapping_files` on the source: `add` if they are different things, or "
    "`replace` if the newer is the whole truth."
)


@dataclass
class Outcome:
    findings: list[Finding] = field(default_factory=list)
    omitted: set[int] = field(default_factory=set)
    """The series that some file leaves out, on days when another shows that they ran."""


class _Age(NamedTuple):
    """What orders downloads from the oldest, by each field in turn."""

    last_day: int
    """The last that has values."""
    date_in_name: tuple[str, ...]
    last_amount: float
    """That of the last day, which is fuller in the later download."""
    name: str


def replace_older(blocks: Sequence[Block], identity: Identity) -> Outcome:
    """Mark each block's `replaced` rows."""
    outcome = Outcome()
    if identity.source.overlapping_files == "add":
        return outcome
    files: dict[str, list[Block]] = {}
    for block in blocks:
        files.setdefault(block.file, []).append(block)
    ages = {name: _age(own) for name, own in files.items()}
    earlier: list[Block] = []
    changes = []
    for name in sorted(files, key=ages.__getitem__):
        overlap = _Overlap(earlier, files[name], identity, ages)
        if len(overlap.old):
            changes += overlap.settle(outcome)
        elif earlier and not files[name][0].is_ledger:
            outcome.omitted |= overlap.stopped_at_the_seam()
        earlier += files[name]
    for message, column, before, after in changes:
        now = sum(np.nansum(np.abs(b.rows.values[column])[b.used & ~b.replaced]) for b in blocks)
        share = abs(after - before) / max(now - after + before, now * SLIGHT, 1e-9)
        outcome.findings.append(Finding("restatement", message, share, value=share))
    return outcome


def _age(blocks: list[Block]) -> _Age:
    name = PurePosixPath(blocks[0].file).with_suffix("").as_posix().casefold()
    reach, latest = 0, 0.0
    for block in blocks:
        size = block.size
        rows = block.used & ~np.isnan(size) & (block.end <= (block.span or (0, 0))[1])
        if rows.any() and (last := block.end[rows].max()) >= reach:
            stated = block.span[1] if block.span and block.span[1] > block.end.max() else last
            reach, latest = max(reach, stated), size[rows & (block.end == last)].sum()
    stamps = re.findall(r"(?<!\d)(20\d\d)[-_.]?([01]\d)[-_.]?([0-3]\d)", name)
    by_name = re.sub(r"\d+", lambda number: number[0].zfill(20), name)
    chosen = blocks[0].source.overlapping_files == "replace"
    return _Age(reach, max(stamps, default=()), 0 if chosen else latest, by_name)


class _Overlap:
    """One download, and the rows that stand so far on the days that it covers."""

    def __init__(
        self, earlier: list[Block], own: list[Block], identity: Identity, ages: dict[str, _Age]
    ) -> None:
        self.blocks, self.name = [*earlier, *own], own[0].file
        self.identity, self.ages = identity, ages
        self.spans = [block.span for block in own if block.span]
        covered = [block.span for block in earlier if block.span]
        for block in own if covered else ():  # A stray date gives way to a file that covers it.
            stray = ~touching(block.start, block.end, self.spans)
            block.replaced |= block.used & stray & touching(block.start, block.end, covered)
        self.old = self._rows(range(len(earlier)), self.spans)
        if len(self.old):
            whole = self._rows(range(len(earlier), len(self.blocks)), self.spans)
            whole = whole[whole["size"].notna()]
            self.outer_series = [*whole["series"][:1], *whole["series"][-1:]]
            # With the days in common first, those rows need no copy of their own.
            common = touching(whole["start"], whole["end"], covered)
            self.whole = whole.take(np.argsort(~common, kind="stable"))
            self.whole.index = pd.RangeIndex(len(whole))
            self.new = self.whole[: common.sum()]

    def _rows(self, numbers: range, spans: list[tuple[int, int]]) -> pd.DataFrame:
        frames = []
        for number in numbers:
            block = self.blocks[number]
            rows = np.flatnonzero(block.used & ~block.replaced)
            if len(rows := rows[touching(block.start[rows], block.end[rows], spans)]):
                columns = {
                    "block": np.int32(number),
                    "row": rows.astype(np.int32),
                    "size": block.size[rows],
                }
                columns |= {
                    edge: getattr(block, edge)[rows].astype(np.int32) for edge in ("start", "end")
                }
                columns |= {
                    "series": self.identity.series(block, rows),
                    "scope": self.identity.scope(block, rows),
                }
                frames.append(pd.DataFrame(columns))
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()

    def stopped_at_the_seam(self) -> set[int]:
        """For a download that only continues the others: the series that it lacks although they ran
        until the day before, if they were much of the total and nothing new takes their place."""
        first = min((span[0] for span in self.spans), default=0)
        count = sum(block.file != self.name for block in self.blocks)
        before = self._rows(range(count), [(first - WEEK, first - 1)])
        if before.empty:
            return set()
        own = self._rows(range(count, len(self.blocks)), self.spans)
        before = before[before["scope"].isin(own["scope"])]
        running = before.loc[(before["end"] == first - 1) & (before["size"] > 0), "series"]
        lost = before[before["series"].isin(running) & ~before["series"].isin(own["series"])]
        gained = own[~own["series"].isin(before["series"]) & (own["start"] < first + WEEK)]
        drop = lost["size"].sum() - gained["size"].sum()
        return _largest(lost) if drop > MUCH * before["size"].sum() else set()

    def settle(self, outcome: Outcome) -> list[tuple[str, str, float, float]]:
        """Replace what is superseded. Returns each changed column's message, name and two totals."""
        old, new = self.old, self.new
        if new.empty:
            return []
        if self.identity.source.overlapping_files == "replace":
            gone, come = old["scope"].isin(self.whole["scope"]), new["scope"].isin(old["scope"])
        else:
            gone, come = self._matched(outcome)
        before, after = self._without_clipped(old[gone], new[come], outcome)
        if before.empty:
            return []
        if self.identity.source.overlapping_files != "replace":
            self._refuse_tie(before, after)
            self._refuse_unlike(before, after)
        self._mark(before)
        changes = []
        for column in _amounts(self.blocks[0]):
            was, now = self._total(before, column), self._total(after, column)
            text = (
                f"{self.name} replaces {self._file(before)} from {day_text(before['start'].min())} to "
                f"{day_text(before['end'].max())}: {column} goes from {was:,.2f} to {now:,.2f}"
                f"{f' ({now / was - 1:+.1%})' if was else ''}."
            )
            changes.append((text, column, was, now))
        return sorted(changes)

    def _matched(self, outcome: Outcome) -> tuple[pd.Series, pd.Series]:
        """The old rows that have a successor, by their series or after a renaming, and the successors."""
        old, new, whole = self.old, self.new, self.whole
        gone, come = meets(old, new), meets(new, old)
        alike = bool((gone & (old["size"] > 0)).any())
        absent = ~old["series"].isin(whole["series"])
        reached = max(self.ages[self.blocks[n].file].last_day for n in old["block"].unique())
        later = self.ages[self.name].last_day > reached
        old_names, new_names = renamed_series(old[absent], new[~come], alike, later)
        gone |= old["series"].isin(old_names)
        come |= new["series"].isin(new_names)

        # The day on which either file begins or ends may be incomplete, and proves nothing.
        edges = [whole["start"].min(), whole["start"].max(), old["start"].max()]
        lost, gained = old[~gone & (old["size"] > 0)], new[~come & (new["size"] > 0)]
        kept = lost = lost[lost["scope"].isin(whole["scope"])]
        lost, gained = (rows[~rows["start"].isin(edges)] for rows in (lost, gained))
        gained = gained[gained["scope"].isin(old["scope"]) & ~gained["series"].isin(old["series"])]
        missing = lost[absent[lost.index]]

        def matters(rows: pd.DataFrame) -> bool:
            return rows["size"].sum() > SLIGHT * old["size"].sum()

        # Files that agree wherever they meet are parts of one ledger, whatever else each lacks.
        holes = self._off_the_cut(lost[~absent[lost.index]])
        if matters(holes) and gone.any() and mismatch(old[gone], new[come]) > 1e-9:
            raise self._unsure(
                holes, f"has no row for {self._series(holes)} on {day_text(holes['start'].iloc[0])}"
            )
        if matters(missing) and matters(gained):
            split = not alike and (
                old["series"].isin(whole["series"]).any()
                or (not later and mismatch(missing, gained) > 0.05)
            )
            if not split:
                raise self._unsure(
                    missing, f"has {self._series(gained)} but not {self._series(missing)}"
                )
        for rows in filter(matters, (missing, gained)):
            outcome.omitted |= _largest(rows)
        if alike and len(kept):
            text = f"{self.name} lacks rows for {self._series(kept)}, so those of {self._file(kept)} still count."
            outcome.findings.append(Finding("overlap", text, self._share(kept)))
        return gone, come

    def _off_the_cut(self, lost: pd.DataFrame) -> pd.DataFrame:
        """A report that was split between files has part of a series at the end of each."""
        for series in self.outer_series:
            days = self.whole.loc[self.whole["series"] == series, "start"]
            lost = lost[(lost["series"] != series) | lost["start"].between(days.min(), days.max())]
        return lost

    def _without_clipped(
        self, before: pd.DataFrame, after: pd.DataFrame, outcome: Outcome
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """A download of "the last 30 days" starts inside a week, which the older file has whole."""
        clipped = ~within(before["start"], before["end"], self.spans)
        first = self.whole["start"].min()
        opening = [(rows["start"] == first) & (rows["end"] > first) for rows in (before, after)]
        if opening[0].any() and opening[1].any():
            (old_first, old_rest), (new_first, new_rest) = (
                (rows["size"][own].sum(), rows["size"][~own].sum())
                for rows, own in zip((before, after), opening, strict=True)
            )
            if new_first < CLIPPED * old_first * min(new_rest / old_rest if old_rest else 1, 1):
                clipped |= opening[0].to_numpy()
        if not clipped.any():
            return before, after
        whole = before[clipped]
        periods = list(set(zip(whole["start"], whole["end"], strict=True)))
        dropped = touching(after["start"], after["end"], periods)
        part = after[dropped]
        if (
            not within(part["start"], part["end"], periods).all()
            or CLIPPED * part["size"].sum() > whole["size"].sum()
        ):
            raise InputError(
                f"{self._file(whole)} and {self.name} each have only part of the period from "
                f"{day_text(whole['start'].min())}. Download the newer again from that day, or set "
                "`overlapping_files: add` if they are different things."
            )
        self._mark(part)
        text = (
            f"{self.name} seems to have only part of the period from {day_text(whole['start'].min())}, "
            f"so the rows of {self._file(whole)} still count."
        )
        outcome.findings.append(Finding("overlap", text, self._share(whole) - self._share(part)))
        return before[~clipped & ~within(before["start"], before["end"], periods)], after[~dropped]

    def _refuse_tie(self, before: pd.DataFrame, after: pd.DataFrame) -> None:
        """Of two downloads that end on the same day, nothing in the rows says which is the newer."""
        age = self.ages[self.name]
        for number, rows in before.groupby("block"):
            file = self.blocks[number].file
            dated_earlier = self.ages[file].date_in_name not in ((), age.date_in_name)
            named_in_order = dated_earlier and report_name(file) == report_name(self.name)
            if self.ages[file].last_day != age.last_day or named_in_order:
                continue
            span = rows["start"].min(), rows["end"].max()
            own = after[touching(after["start"], after["end"], [span])]
            if before["block"].nunique() > 1:
                own = own[meets(own, rows)]
            if mismatch(rows, own) > SLIGHT:
                raise self._unsure(rows, "has other amounts, and ends on the same day")

    def _refuse_unlike(self, before: pd.DataFrame, after: pd.DataFrame) -> None:
        """A restatement changes recent periods: a few, or all alike. Another store's file differs in
        every period, however old."""
        ratios, older = period_ratios(before, after), self.blocks[before["block"].iloc[-1]]
        if _mostly_differ(ratios, UNLIKE):
            uneven = (ratios - ratios.median()).abs().median() >= UNLIKE / 4 * ratios.median()
            continues = older.start.min() < self.whole["start"].min()
            if uneven or not continues or report_name(older.file) != report_name(self.name):
                raise self._unsure(before, "has quite other amounts in most periods")
        old, new = (r[r["start"] < before["end"].max() - SETTLED_DAYS] for r in (before, after))
        if len(old) and len(new) and _mostly_differ(period_ratios(old, new), SLIGHT):
            raise self._unsure(
                before, f"has other amounts even for periods over {SETTLED_DAYS} days old"
            )

    def _unsure(self, rows: pd.DataFrame, difference: str) -> InputError:
        return InputError(
            f"{self._file(rows)} and {self.name} overlap, and the second {difference}. The files "
            f"cannot tell whether one replaces the other. {CHOICE}"
        )

    def _mark(self, rows: pd.DataFrame) -> None:
        for number, own in rows.groupby("block")["row"]:
            self.blocks[number].replaced[own] = True

    def _total(self, rows: pd.DataFrame, column: str) -> float:
        groups = rows.groupby("block")["row"]
        return float(sum(np.nansum(self.blocks[n].rows.values[column][own]) for n, own in groups))

    def _share(self, rows: pd.DataFrame) -> float:
        standing = sum(np.nansum(b.size[b.used & ~b.replaced]) for b in self.blocks)
        return rows["size"].sum() / max(standing, 1e-9)

    def _file(self, rows: pd.DataFrame) -> str:
        return self.blocks[rows["block"].iloc[-1]].file

    def _series(self, rows: pd.DataFrame) -> str:
        largest = rows["size"].idxmax()
        return self.identity.describe(
            self.blocks[rows.at[largest, "block"]], rows.at[largest, "row"], series=True
        )


def _mostly_differ(ratios: pd.Series, share: float) -> bool:
    return len(ratios) >= 3 and (ratios - 1).abs().median() > share


def _largest(rows: pd.DataFrame) -> set[int]:
    return set(rows.groupby("series")["size"].sum().nlargest(200).index)


def _amounts(block: Block) -> set[str]:
    return {column for role, _, column in block.source.roles() if role in FLOWS}
