"""The rows of a file that are in no table that is read. None may be a dated amount of that table's."""

import difflib
import re
from collections.abc import Iterator, Sequence

import numpy as np

from mmm_pipeline.errors import InputError

from .arithmetic import adds_up
from .columns import read_numbers
from .dates import parse_period
from .grid import Grid
from .numbers import NUMBER_LIKE
from .rows import TITLE, Aside, Request, Rows
from .tables import DATA_LIKE, DATE_LIKE, MAX_TABLES, Table
from .twins import TWIN
from .vocabulary import guess, plain


def leftovers(
    grids: Sequence[Grid], tables: Sequence[Table], parts: Sequence[Rows], request: Request
) -> Iterator[Aside]:
    """Why each stretch of rows outside `tables` is set aside. Raises InputError for one that cannot be."""
    for grid in grids:
        own = [table for table in tables if table.grid is grid]
        starts, stops = [0, *(t.stop for t in own)], [*(t.top for t in own), len(grid.lines)]
        for start, stop in zip(starts, stops, strict=True):
            if grid.filled[start:stop].any():
                yield from _stretch(grid.part(start, stop), parts, request)


def _stretch(grid: Grid, parts: Sequence[Rows], request: Request) -> Iterator[Aside]:
    headers = (grid.filled > 1) & (grid.count(DATA_LIKE) == 0)
    numbers = grid.count(NUMBER_LIKE) > 0
    tops = np.flatnonzero(headers[:-1] & ~headers[1:])[:MAX_TABLES].tolist()
    tables = [Table(grid, *rows) for rows in zip(tops, [*tops[1:], len(headers)], strict=False)]
    titles = grid.filled > 0
    for table in tables:
        if numbers[table.rows].any():
            titles[table.top : table.stop] = False
            count = int((grid.filled[table.top : table.stop] > 0).sum())
            yield Aside(_other_table(table, parts, request), int(grid.lines[table.top]), count)
    read = parts[0].table
    for row in np.flatnonzero(titles & numbers)[:MAX_TABLES]:
        cells = grid.row(row) + [""] * len(read.header)
        day, amount = (cells[read.index(name)] for name in (request.date, request.values[0]))
        if re.match(NUMBER_LIKE, amount) and (parse_period(day, True) or parse_period(day, False)):
            raise InputError(
                f"{grid.where(row)} has a date and an amount, but no header above it. Add one, or "
                "name the sheet to read with `sheet`."
            )
    if titles.any():
        yield Aside(TITLE, int(grid.lines[titles.argmax()]), int(titles.sum()))


def _other_table(table: Table, parts: Sequence[Rows], request: Request) -> str:
    """The reason for which a table under another header is not read."""
    wanted, header = request.values[0], [cell for cell in table.header if cell]
    dated = [
        i for i in range(len(table.header)) if table.sample(i).str.match(DATE_LIKE).mean() > 0.5
    ]
    named = [table.header.index(cell) for cell in guess("date", header)]
    dates = table.matches(request.date) or dated or named
    if not dates or any(all(map(table.matches, columns)) for columns in request.others):
        return "another table"
    texts = table.column(dates[0]).categories
    periods = {
        text: [parse_period(text, first) for first in (True, False)] for text in texts[:2_000]
    }
    first, last = min(p.covers[0] for p in parts), max(p.covers[1] for p in parts)
    beyond = [
        not any(p and first <= p[1] and p[0] <= last for p in both)
        for both in periods.values()
        if any(both)
    ]
    if not beyond:
        return "another table"
    # The wanted amounts under another name: spend is spend, and a table of other days continues it.
    similar = difflib.get_close_matches(plain(wanted), [plain(cell) for cell in header], 1, 0.9)
    rivals = [cell for cell in header if table.matches(wanted) == [table.header.index(cell)]]
    rivals += guess("spend", header) if guess("spend", [wanted]) else []
    rivals += [cell for cell in header if plain(cell) in similar and any(beyond)]
    rivals += guess("kpi", header) if guess("kpi", [wanted]) and all(beyond) else []
    if (
        all(beyond)
        and table.matches(request.date)
        and len(header) == np.count_nonzero(parts[0].table.header)
    ):
        rivals += [
            cell for i, cell in enumerate(table.header) if i != dates[0] and table.is_measure(i)
        ]
    if not rivals:
        return "another table"
    if wanted in request.amounts:
        rows = table.column(dates[0]).isin([text for text, both in periods.items() if any(both)])
        amounts, _ = read_numbers(
            table, table.header.index(rivals[0]), rows, request.reading.decimal
        )
        total = sum(np.nansum(part.values[wanted]) for part in parts)
        if adds_up(total, np.nansum(amounts[rows]), rows.sum()):
            return TWIN
    lacking = next(
        c for c in (request.date, *request.values, *request.labels) if not table.matches(c)
    )
    raise InputError(
        f'{table.grid.where(table.top)}: this table has dated amounts under "{rivals[0]}", but no '
        f'column "{lacking}". Give it the same header as the other, or its own source; or name the '
        "sheet to read with `sheet`."
    )
