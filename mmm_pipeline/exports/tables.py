"""Finding the tables in a grid: each header that has the wanted columns, and the rows below it."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError, suggest
from mmm_pipeline.text import fold

from .grid import Grid
from .numbers import NUMBER_LIKE
from .vocabulary import CURRENCY_MARK, ROLES, guess, header_is, plain

DATE_LIKE = (
    r"^(\w+\W+)?(\d+[-/.]\d+[-/.]\d+|\d{4}-[Ww]?\d\d$|\d\d?\.?[ -][^\d ]{3,10}[ -]\d\d"
    r"|[^\d ]{3,10} (\d\d?,? )?(19|20)\d\d\b)"
)
DATA_LIKE = rf"{NUMBER_LIKE}|{DATE_LIKE}"
MAX_TABLES = 5_000


@dataclass
class Table:
    grid: Grid
    top: int
    """The header's row in the grid."""
    stop: int
    _columns: dict[int, pd.Categorical] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.grid.name

    @functools.cached_property
    def header(self) -> list[str]:
        return self.grid.row(self.top)

    @functools.cached_property
    def preamble(self) -> list[str]:
        """The titles and comments just above the header."""
        lines: list[str] = []
        for row in range(self.top - 1, max(self.top - 30, -1), -1):
            cells = [cell for cell in self.grid.row(row) if cell]
            if len(cells) > 1 and re.match(NUMBER_LIKE, cells[-1]) and len(cells[-1]) != 4:
                break
            lines.insert(0, ", ".join(cells))
        return lines

    @property
    def rows(self) -> slice:
        return slice(self.top + 1, self.stop)

    @property
    def lines(self) -> Floats:
        return self.grid.lines[self.rows]

    @property
    def filled(self) -> Floats:
        return self.grid.filled[self.rows]

    def column(self, index: int) -> pd.Categorical:
        if index not in self._columns:
            cells = self.grid.cells[index][self.rows].to_pandas().array
            pa.default_memory_pool().release_unused()
            used = np.zeros(len(cells.categories), bool)
            used[cells.codes] = True
            codes = (used.cumsum() - 1).astype(cells.codes.dtype)[cells.codes]
            self._columns[index] = pd.Categorical.from_codes(codes, cells.categories[used])
        return self._columns[index]

    def merged(self, index: int) -> Floats | None:
        """The number of the merged range that each cell of a column is in, or 0; None if none is."""
        ranges = None if self.grid.merged is None else self.grid.merged[self.rows, index]
        return ranges if ranges is not None and ranges.any() else None

    def sample(self, index: int) -> pd.Series:
        """The filled cells among a column's first rows."""
        count = min(self.stop - self.top - 1, 2_000)
        cells = pd.Series(
            self.grid.cells[index].slice(self.top + 1, count).to_pylist(), dtype="str"
        )
        return cells[~cells.str.fullmatch("[-–—]*")]

    def is_measure(self, index: int) -> bool:
        """Whether a column holds quantities, as opposed to labels that tell rows apart."""
        numeric = self.sample(index).str.match(NUMBER_LIKE, case=False)
        return numeric.mean() > 0.5 and not header_is("identifier", self.header[index])

    def matches(self, wanted: str) -> list[int]:
        """The columns of that name: exactly, or else regardless of case, spacing and currency."""
        for form in (str.strip, fold, _loose):
            if found := [i for i, cell in enumerate(self.header) if form(cell) == form(wanted)]:
                return found
        return []

    def index(self, wanted: str) -> int:
        found = self.matches(wanted)
        where = self.grid.where(self.top)
        if not found:
            hint = suggest(wanted, filter(None, self.header))
            raise InputError(f'{where}: there is no column "{wanted}". {hint}')
        if len(found) > 1:
            raise InputError(f'{where}: {len(found)} columns are called "{wanted}". Rename one.')
        return found[0]

    def refuse(self, rows: Floats, column: int, problem: str) -> InputError:
        """An error that quotes the first of the marked rows' cells in a column."""
        row = self.top + 1 + int(rows.argmax())
        cell = self.grid.row(row)[column]
        quoted = f'"{cell[:60]}"' if cell else "the empty cell"
        others = f" {rows.sum() - 1:,} more rows are like it." if rows.sum() > 1 else ""
        where = self.grid.where(row)
        return InputError(f"{where}: {quoted} in column {self.header[column]} {problem}{others}")


def worded_rows(grid: Grid) -> Floats:
    """The rows that could be headers: several cells, fewer than half of them numbers or dates."""
    worded = (grid.filled > 1) & (2 * grid.count(DATA_LIKE) < grid.filled)
    return np.flatnonzero(worded & ~grid.matching(0, "^#( |$)"))


def likeliest_table(grids: Sequence[Grid]) -> Table:
    """The table whose header looks most like a report's, for when no column is known."""
    tables = [
        Table(grid, top, len(grid.lines))
        for grid in grids
        for top in worded_rows(grid)[:200].tolist()
        if not any(re.match(DATA_LIKE, cell) for cell in grid.row(top)[:2])
    ]
    if not tables:
        raise InputError(f"{grids[0].name} has no header row. Add one that names the columns.")

    def likelihood(table: Table) -> tuple:
        return *(
            bool(guess(role, table.header)) for role in ("date", "spend", "kpi")
        ), table.grid.filled[table.top]

    return max(tables, key=likelihood)


def find_tables(grids: Sequence[Grid], key: str, columns: Sequence[str]) -> list[Table]:
    """Every table with a `key` column and the others. A download pasted below is its own table."""
    keyed: list[Table] = []
    for grid in grids:
        tops = _header_rows(grid, key, columns)
        if len(tops) > MAX_TABLES:
            raise InputError(
                f"{grid.name} repeats its header over {MAX_TABLES:,} times, the limit."
            )
        for top, stop in zip(tops, [*tops[1:], len(grid.lines)], strict=False):
            table = Table(grid, top, stop)
            if table.matches(key) and table.grid.filled[top] > 1:
                keyed.append(table)
            elif keyed and keyed[-1].grid is grid:
                keyed[-1].stop = stop
    found = [table for table in keyed if all(map(table.matches, columns))]
    if not found:
        nearest = max(keyed, key=lambda t: sum(bool(t.matches(c)) for c in columns), default=None)
        for column in (key, *columns):
            (nearest or likeliest_table(grids)).index(column)
    for table in found:
        table.stop = _next_header(table, table.index(key))
    return found


def _header_rows(grid: Grid, key: str, columns: Sequence[str]) -> list[int]:
    """The rows that name `key`. A header holds no dates or amounts, so a daypart called Day is none.

    Only a row that names every column may have numbers among its other names.
    """

    def names(column: str) -> Floats:
        letters = (re.escape(letter) for letter in _loose(column))
        return grid.count(r"[\W_]*".join(["^", *letters, r"(\(.*\))?$"])) > 0

    rows = names(key) & (grid.filled > 1)
    if rows.sum() > 1:
        plain_rows = grid.count(DATA_LIKE) == 0
        if (rows & ~plain_rows).any():
            undated = grid.count(DATE_LIKE) == 0
            plain_rows |= np.logical_and.reduce([undated, *map(names, columns)])
            first = rows.argmax()
            plain_rows[first] |= all(map(Table(grid, int(first), 0).matches, columns))
        rows &= plain_rows
    return np.flatnonzero(rows).tolist()


def _next_header(table: Table, key: int) -> int:
    """Where a table under another header begins: words, with a date's header or after a gap."""
    grid = table.grid
    undated = ~grid.matching(key, r"\d", table.rows) & (table.filled > 1)
    for row in np.flatnonzero(undated[:-1])[:MAX_TABLES] + table.top + 1:
        cells, below = grid.row(row), grid.row(row + 1)
        if any(re.search(DATA_LIKE, cell) for cell in cells):
            continue
        dated = any(re.fullmatch(p, plain(cell)) for p in ROLES["date"][:3] for cell in cells)
        after_gap = row > table.top + 1 and grid.filled[row - 1] <= 1
        starts_dated = any(re.search(p, plain(cells[key])) for p in ROLES["date"][:3])
        if (dated and row > table.top + 1) or (
            after_gap and (starts_dated or not re.search(r"^$|\d", below[key]))
        ):
            return int(row)
    return table.stop


def _loose(name: str) -> str:
    return fold(re.sub(rf"(?i)\(\s*({CURRENCY_MARK})\s*\)|[-.:*]", "", name))
