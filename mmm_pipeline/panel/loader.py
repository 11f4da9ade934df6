"""Reading a spec's sources into DuckDB, summed by file, period, geo and variable."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError, suggest
from mmm_pipeline.exports.column_roles import MAX_CATEGORIES
from mmm_pipeline.exports.currency import conversion, marks_used, meanings, one_currency
from mmm_pipeline.exports.labels import NO_LABEL, matches
from mmm_pipeline.exports.read import read_file
from mmm_pipeline.exports.repeats import repeats
from mmm_pipeline.exports.rows import Request, Rows
from mmm_pipeline.spec.sources import UNNAMED, PanelSpec, Source
from mmm_pipeline.text import fold

from . import kpi_rows, mapping
from .copies import Copies
from .coverage import Coverage, coverage
from .downloads import Block, Identity
from .findings import Finding
from .reconcile import first_steps
from .replacing import replace_older
from .roles import AUDIENCE, CONTROLS, FLOWS, MONEY

SUMS = """insert into facts
    select ?, ?, ?, variable, geo, first, last, fsum(value), count(value), min(line), replaced, hole,
        count(*) filter (value <> 0)
    from rows where keep group by variable, geo, first, last, replaced, hole"""
# On a day with orders elsewhere, a geo without any sold nothing.
QUIET_GEOS = """insert into facts
    select ?, ?, ?, variable, geo, first, first, 0, 1, line, false, false, 0
    from (select distinct variable, geo from rows where keep)
    cross join (select first, min(line) as line from rows where keep group by first)"""

type Files = Callable[[str], dict[str, Path]]


@dataclass(frozen=True)
class Download:
    """One file of one source."""

    source: int
    file: str


@dataclass
class Loader:
    """Fills the `facts` table, and keeps what reconciling it needs."""

    db: duckdb.DuckDBPyConnection
    sources: Sequence[Source]
    panel: PanelSpec
    kpi_may_lack: bool
    """Whether some weeks are left out, so that the KPI may say "NA"."""
    kpi_is_money: bool | None
    """None if the spec does not say."""
    downloads: list[Download] = field(default_factory=list)
    coverage: dict[int, Coverage] = field(default_factory=dict)
    """The days that each source speaks for, by its place in the spec."""
    ledger: list[dict] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    geo_names: dict[str, str] = field(default_factory=dict)
    """How each geo key was first spelled."""
    categories: dict[str, str] = field(default_factory=dict)
    """The text control that each flag comes from."""
    _possible_currencies: set[str] = field(default_factory=set)
    _copies: Copies = field(default_factory=Copies)

    def __post_init__(self) -> None:
        self._channels: dict[str, str] = {}
        for source in self.sources:
            for name in itertools.chain(source.channels, *source.paid_media().values()):
                self._channel(name)

    def _channel(self, name: str) -> str:
        """`TV` and `tv` are one channel, spelled as the spec first spells it."""
        return self._channels.setdefault(fold(name), name)

    def add_source(self, number: int, files: Files) -> None:
        source = self.sources[number]
        blocks = []
        for name, path in files(source.pattern).items():
            others = [s for s in self.sources if s is not source and name in files(s.pattern)]
            parts = read_file(path, name, self._request(source, others))
            for column in source.kpi.values() if not self.panel.rates else ():
                one_currency([(part, column) for part in parts if column in part.currencies])
            blocks += [Block(name, part, source, self.panel) for part in parts]
        if not any(block.span for block in blocks):
            raise InputError(f"{source.pattern}: no row is left. {_filter_hint(blocks[0])}")
        identity = Identity(blocks)
        outcome = replace_older(blocks, identity)
        self.coverage[number] = coverage(blocks, identity, outcome.omitted)
        self.findings += outcome.findings
        for block in blocks:
            if Download(number, block.file) not in self.downloads[-1:]:
                self.downloads.append(Download(number, block.file))
            self._add_block(number, block)

    def _request(self, source: Source, others: Sequence[Source]) -> Request:
        """What to read from a source's file, which the `others` read too."""
        roles, complete = source.roles(), {*FLOWS, *CONTROLS}
        if self.kpi_may_lack and source.missing != "zero" and source.repeated_rows != "sum":
            complete.remove("kpi")
        money = {column: True for role, _, column in roles if role in MONEY and role != "kpi"}
        if self.kpi_is_money is not None:
            money = dict.fromkeys(source.kpi.values(), self.kpi_is_money) | money
        return Request(
            date=source.date,
            amounts=list(dict.fromkeys(column for role, _, column in roles if role in FLOWS)),
            levels=[column for role, _, column in roles if role in CONTROLS],
            sparse=[column for role, _, column in roles if role not in complete],
            results=list(source.kpi.values()),
            money=money,
            labels=source.label_columns(),
            reading=source,
            where=source.where,
            exclude=source.exclude,
            others=[[other.date, *(column for _, _, column in other.roles())] for other in others],
        )

    def _add_block(self, number: int, block: Block) -> None:
        part, source = block.rows, block.source
        geos, used = mapping.geos(part, source, self.panel), block.used
        if source.geo:
            # An order's further lines have neither a geo nor an amount.
            blank = used & part.label(source.geo).isin(NO_LABEL)
            if blank.any() and (wrong := blank & (block.size > 0)).any():
                raise part.refuse(wrong, source.geo, "names no geo. Fill it in, or use `exclude`.")
            used = used & ~blank
            for spelling in part.label(source.geo).categories:
                key = mapping.geo_key(spelling, self.panel)
                self.geo_names.setdefault(key, " ".join(spelling.split()))
        for column in list(source.kpi.values())[:1]:
            kpi_rows.refuse_stray_repeats(block, column, geos)
            self.findings += kpi_rows.orders_taken_back(block, column)
        for role, name, column in source.roles():
            values = part.values[column]
            if role == "lever" and isinstance(values, pd.Categorical):
                values = mapping.yes_or_no(values)
            if isinstance(values, pd.Categorical):
                for level, flags in self._categories(name, values, part):
                    names = mapping.constant(level, len(used))
                    self._insert(block, used, geos, role, column, names, flags)
                continue
            names, rows = mapping.constant(name, len(used)), used
            if name == UNNAMED:
                names = mapping.channels(
                    part, source, used & (np.abs(values) > 0) & (role == "spend")
                )
                rows = used & np.asarray(names != "")
            if role in source.paid_media():
                names = mapping.renamed(names, self._channel)
            costs = [cost for own, cost in source.spend.items() if fold(own) == fold(name)]
            if role in AUDIENCE and costs:  # Platforms leave them empty if nothing ran.
                idle = ~(np.asarray(part.values[costs[0]]) > 0)
                values = np.where(idle & np.isnan(values), 0, values)
            converted = values * self._factors(part, role, column, source)
            if role in FLOWS:
                repeated = repeats(part, column, rows, source, source.geo)
                rows = rows & ~repeated
                self._copies.count(number, block, role, column, rows, names)
                steps, findings = first_steps(block, role, column, rows, repeated, converted)
                entry = {
                    "download": len(self.downloads) - 1,
                    "file": block.file,
                    "role": role,
                    "column": column,
                    "currency": self._currency(part, role, column, source),
                }
                self.ledger += [entry | step for step in steps]
                self.findings += findings
            self._insert(block, rows, geos, role, column, names, converted)

    def _insert(
        self, block: Block, rows: Floats, geos: pd.Categorical, role: str, column: str,
        names: pd.Categorical, values: Floats,
    ) -> None:  # fmt: skip
        part = block.rows
        holes = kpi_rows.holes(block, column) if role == "kpi" else np.zeros_like(rows)
        columns = {"first": part.start, "last": part.end, "geo": geos, "variable": names}
        columns |= {
            "value": values,
            "line": part.lines,
            "keep": rows,
            "replaced": block.replaced,
            "hole": holes,
        }
        self.db.register(
            "rows", pa.table({k: pa.array(v, from_pandas=True) for k, v in columns.items()})
        )
        whose = [len(self.downloads) - 1, column, role]
        self.db.execute(SUMS, whose)
        if role == "kpi" and block.source.geo and block.is_ledger:
            self.db.execute(QUIET_GEOS, whose)
        self.db.unregister("rows")

    def _categories(
        self, name: str, cells: pd.Categorical, part: Rows
    ) -> Iterator[tuple[str, Floats]]:
        """A flag per category; `build` drops the commonest, which the others are compared with."""
        levels = mapping.renamed(cells, lambda text: mapping.channel_name(text) or "none")
        levels = levels.remove_unused_categories()
        if len(levels.categories) > MAX_CATEGORIES:
            raise InputError(
                f"{part.table.name}: control {name} has {len(levels.categories)} different texts, "
                f"and the limit is {MAX_CATEGORIES}. Group them, or use a column of numbers."
            )
        for level in levels.categories:
            self.categories[f"{name}={level}"] = name
            yield f"{name}={level}", np.asarray(levels == level, float)

    def _currency(self, part: Rows, role: str, column: str, source: Source) -> str | None:
        """The code or sign of a column's amounts in the panel, if the file or the spec shows one."""
        if role not in MONEY or column not in part.currencies:
            return None
        marks = list(marks_used(part, column))
        if role == "kpi" and not marks:  # It may be a count.
            return None
        return self.panel.currency or source.currency or next(iter(marks), None)

    def _factors(self, part: Rows, role: str, column: str, source: Source) -> Floats | float:
        """What brings money into the panel's currency. Without rates, it must all be in one."""
        if role not in MONEY or column not in part.currencies:
            return 1.0
        if self.panel.currency:
            return conversion(part, column, source.currency, self.panel.currency, self.panel.rates)
        one_currency([(part, column)])
        for mark in [*marks_used(part, column), *filter(None, [source.currency])]:
            known = self._possible_currencies
            if known and not known & meanings(mark):
                raise InputError(
                    f"{part.table.name}: column {column} is in the currency {mark}, but other files "
                    f"are in {'/'.join(sorted(known)[:3])}. Give `panel.currency` and `panel.rates`."
                )
            self._possible_currencies = known & meanings(mark) or meanings(mark)
        return 1.0


def _filter_hint(block: Block) -> str:
    for column, patterns in block.source.where.items():
        if not matches(block.rows.label, {column: patterns})[0].any():
            known = block.rows.label(column).unique()[:1_000]
            wanted = ", ".join(patterns)
            return f'`where` finds no {column} "{wanted}". {suggest(wanted, known)}'
    return "Check `where`, `exclude` and `panel.exclude_geos`."
