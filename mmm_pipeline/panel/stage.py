"""Reading a spec's sources into DuckDB, summed by file, period, geo and variable."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError
from mmm_pipeline.exports.currency import conversion, marks_used, meanings, one_currency
from mmm_pipeline.exports.labels import NO_LABEL
from mmm_pipeline.exports.read import read_file
from mmm_pipeline.exports.rows import Request, Rows
from mmm_pipeline.exports.vocabulary import header_is
from mmm_pipeline.spec.sources import UNNAMED, PanelSpec, Source

from . import mapping
from .roles import FLOWS, MEDIA

MAX_CATEGORIES = 30

type Files = Callable[[str], dict[str, Path]]


@dataclass
class Download:
    """One file of one source."""

    source: int
    file: str
    first: pd.Timestamp
    last: pd.Timestamp
    campaigns: set[str]


@dataclass
class Stage:
    """Fills the `facts` table, and keeps what reconciling it needs."""

    db: duckdb.DuckDBPyConnection
    panel: PanelSpec
    downloads: list[Download] = field(default_factory=list)
    ledger: list[dict] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    geo_names: dict[str, str] = field(default_factory=dict)
    """How each geo key was first spelled."""
    categories: dict[str, str] = field(default_factory=dict)
    """The text control that each flag comes from."""
    _spend_currencies: set[str] = field(default_factory=set)
    _counted: dict[tuple, Floats] = field(default_factory=dict)

    def add_source(self, number: int, source: Source, files: dict[str, Path]) -> None:
        roles = source.roles()
        request = Request(
            date=source.date,
            amounts=list(dict.fromkeys(column for role, _, column in roles if role in FLOWS)),
            levels=[column for role, _, column in roles if role == "control"],
            sparse=[column for role, _, column in roles if role not in (*FLOWS, "control")],
            labels=source.label_columns(),
            reading=source,
        )
        for name, path in files.items():
            parts = read_file(path, name, request)
            for role, _, column in roles:
                if role == "kpi" and not self.panel.rates:
                    one_currency([(part, column) for part in parts if column in part.currencies])
            for part in parts:
                self._add_part(source, name, part)
            first, last = (
                pd.DatetimeIndex(days) for days in zip(*(p.covers for p in parts), strict=True)
            )
            self.downloads.append(
                Download(number, name, first.min(), last.max(), _campaigns(parts))
            )

    def _add_part(self, source: Source, file: str, part: Rows) -> None:
        keep = mapping.selected(part, source, self.panel)
        geos = mapping.geos(part, source, self.panel)
        if source.geo:
            if (blank := keep & part.label(source.geo).isin(NO_LABEL)).any():
                raise part.refuse(blank, source.geo, "names no geo. Fill it in, or use `exclude`.")
            for spelling in part.label(source.geo).categories:
                key = mapping.geo_key(spelling, self.panel)
                self.geo_names.setdefault(key, " ".join(spelling.split()))
        if source.kpi and source.repeated_rows == "refuse":
            _refuse_stray_repeats(part, source, keep, geos)
        for role, name, column in source.roles():
            values = part.values[column]
            if isinstance(values, pd.Categorical):
                for level, flags in self._categories(name, values, part):
                    self._insert(
                        part, keep, geos, role, column, mapping.constant(level, len(keep)), flags
                    )
                continue
            names, rows = mapping.constant(name, len(keep)), keep
            if name == UNNAMED:
                names = mapping.channels(
                    part, source, keep & (np.abs(values) > 0) & (role == "spend")
                )
                rows = keep & np.asarray(names != "")
            converted = values * self._factors(part, role, column, source)
            if role in FLOWS:
                self._count_once(part, role, column, rows)
                self._account(file, part, role, column, rows, converted)
            self._insert(part, rows, geos, role, column, names, converted)

    def _insert(
        self, part: Rows, rows: Floats, geos: pd.Categorical, role: str, column: str,
        names: pd.Categorical, values: Floats,
    ) -> None:  # fmt: skip
        columns = {"first": part.start, "last": part.end, "geo": geos, "variable": names}
        columns |= {"value": values, "line": part.lines, "keep": rows}
        self.db.register(
            "rows", pa.table({k: pa.array(v, from_pandas=True) for k, v in columns.items()})
        )
        self.db.execute(
            """insert into facts
            select ?, ?, ?, variable, geo, first, last, fsum(value), count(value), min(line)
            from rows where keep group by variable, geo, first, last""",
            [len(self.downloads), column, role],
        )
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

    def _factors(self, part: Rows, role: str, column: str, source: Source) -> Floats | float:
        """What brings money into the panel's currency. Without rates, spend must all be in one."""
        if role not in ("spend", "kpi") or column not in part.currencies:
            return 1.0
        if self.panel.currency:
            return conversion(part, column, source.currency, self.panel.currency, self.panel.rates)
        one_currency([(part, column)])
        for mark in [*marks_used(part, column), *filter(None, [source.currency])]:
            known = self._spend_currencies
            if known and not known & meanings(mark):
                raise InputError(
                    f"{part.table.name}: column {column} is in the currency {mark}, but other files "
                    f"are in {'/'.join(sorted(known)[:3])}. Give `panel.currency` and `panel.rates`."
                )
            self._spend_currencies = known & meanings(mark) or meanings(mark)
        return 1.0

    def _count_once(self, part: Rows, role: str, column: str, rows: Floats) -> None:
        key = part.table.name, part.table.top, role, part.table.index(column)
        earlier = self._counted.get(key, np.empty(0, int))
        if (twice := rows & np.isin(part.lines, earlier)).any():
            raise part.refuse(
                twice, column, "would be counted twice. Name it only once in `sources`."
            )
        self._counted[key] = np.concatenate([earlier, part.lines[rows]])

    def _account(
        self, file: str, part: Rows, role: str, column: str, rows: Floats, converted: Floats
    ) -> None:
        """The first steps from the file's total to the panel's."""
        values = np.asarray(part.values[column])
        aside = [(e.reason, e.line, e.rows, -e.amounts.get(column, 0.0)) for e in part.set_aside]
        count, total = (
            len(values) + sum(a[2] for a in aside),
            np.nansum(values) - sum(a[3] for a in aside),
        )
        steps: list[tuple] = [("in the file", None, count, total), *aside]
        if not rows.all():
            steps.append(("left out by the spec", None, (~rows).sum(), -np.nansum(values[~rows])))
        if change := np.nansum((converted - values)[rows]):
            steps.append(("currency conversion", None, None, change))
        entry = {"download": len(self.downloads), "file": file, "role": role, "column": column}
        keys = ("step", "line", "rows", "amount")
        self.ledger += [entry | dict(zip(keys, step, strict=True)) for step in steps]
        if part.limits[column]:
            self.notes.append(
                f"{part.table.name}: {part.limits[column]} values in {column} are bounds, such as "
                '"< 10", and count as the bound itself.'
            )
        if role in MEDIA and (empty := int((rows & np.isnan(values)).sum())):
            self.notes.append(f"{part.table.name}: {empty} empty cells in {column} count as 0.")


def _campaigns(parts: list[Rows]) -> set[str]:
    return {
        name
        for part in parts
        for header, cells in part.labels.items()
        if header_is("campaign", header)
        and not header_is("status", header)
        and "type" not in header.lower()
        for name in cells.remove_unused_categories().categories
    } - set(NO_LABEL)


def _refuse_stray_repeats(part: Rows, source: Source, keep: Floats, geos: pd.Categorical) -> None:
    """Where nearly every date has one KPI row, a second is a duplicate whatever its labels say."""
    rows = keep & ~np.isnan(np.asarray(part.values[next(iter(source.kpi.values()))]))
    keys = pd.Series(part.start[rows].astype(int) * len(geos.categories) + geos.codes[rows])
    repeated = np.zeros_like(rows)
    repeated[rows] = keys.duplicated()
    if 0 < repeated.sum() < 0.05 * rows.sum():
        problem = "appears twice, while other dates appear once. Delete the duplicate."
        raise part.refuse(repeated, source.date, problem)
