"""A media plan with its dates across the top, turned into a table with a row for each cell."""

import re
from collections.abc import Sequence
from datetime import timedelta

import numpy as np

from mmm_pipeline.errors import InputError
from mmm_pipeline.text import fold

from .dates import parse_period
from .grid import MAX_ROWS, Grid, from_rows, require_within
from .numbers import NUMBER_LIKE
from .vocabulary import PATTERNS, header_is, plain

MIN_DATES = 3
TITLE_ROWS = 30


def date_row(grid: Grid) -> tuple[int, list[int]] | None:
    """The first row that is mostly different dates, after any labels, and the columns that hold them."""
    for top in np.flatnonzero(grid.filled[:TITLE_ROWS] > 2).tolist():
        cells = grid.row(top)
        dated = [i for i, cell in enumerate(cells) if _is_date(cell)]
        distinct = {cells[i] for i in dated}
        many = len(distinct) >= max(MIN_DATES, grid.filled[top] / 3)
        if dated and dated[0] and (many or _heads_two_periods(grid, top, dated)):
            # In a table with several columns of dates, the rows below have dates too.
            below = [grid.row(row) for row in range(top + 1, min(top + 3, len(grid.lines)))]
            return None if all(_is_date(row[dated[0]]) for row in below) else (top, dated)
    return None


def unpivot(grid: Grid, date: str, values: Sequence[str]) -> Grid:
    """The plan with the columns `date`, its labels, and `values`; or the grid, if it is no plan.

    Where `values` name rows, such as TV and Radio, those rows become columns. Otherwise the cells
    are the one value, whatever it is called. An empty cell is a dash: nothing ran.
    """
    if not (found := date_row(grid)):
        return grid
    top, dated = found
    header = grid.row(top)
    require_within(len(grid.lines) * len(dated), MAX_ROWS // 10, "cells in a plan", grid.name)
    body = _body(grid, top, dated)
    if not body:
        return grid
    # A column between the dates is kept, so that it must prove to be a total or be refused.
    periods = [
        i
        for i in range(dated[0], len(header))
        if header[i] and (i <= dated[-1] or re.search(r"\d", header[i]))
    ]
    labels = [i for i in range(dated[0]) if _holds_words([cells[i] for cells in body.values()])]
    naming = _naming_column(grid, body, labels, values)
    labels = [i for i in labels if i != naming]
    lines: dict[tuple, dict[int, int]] = {}
    for row, cells in body.items():
        name = fold(values[0] if naming is None else cells[naming])
        if name in (wanted := [fold(value) for value in values]):
            key = [cells[i] for i in labels] if len(values) == 1 else _shared(cells, labels, body)
            turn = 0
            while wanted.index(name) in lines.setdefault((*key, turn), {}):
                turn += 1
            lines[*key, turn][wanted.index(name)] = row

    rows = [grid.row(row) for row in range(top)]
    rows.append([date, *(header[i] or f"Column {i + 1}" for i in labels), *values])
    numbers, merged = list(grid.lines[: top + 1]), [[0] * len(values)] * len(rows)
    for (*key, _), own in lines.items():
        sources = [own.get(n) for n in range(len(values))]
        for i in periods:
            rows.append(
                [header[i], *key, *("-" if r is None else body[r][i] or "-" for r in sources)]
            )
            numbers.append(grid.lines[min(own.values())])
            merged.append(
                [0 if r is None or grid.merged is None else grid.merged[r, i] for r in sources]
            )
    table = from_rows(grid.name, [(rows, np.array(numbers))])
    table.delimiter = grid.delimiter
    if grid.merged is not None:
        table.merged = np.zeros((len(rows), len(table.cells)), np.int32)
        table.merged[:, 1 + len(labels) : 1 + len(labels) + len(values)] = merged
    return table


def _heads_two_periods(grid: Grid, top: int, dated: list[int]) -> bool:
    """Two dates may be a report's range, or a flight's. Consecutive months over numbers are a plan."""
    if len(dated) != 2 or top + 1 == len(grid.lines):
        return False
    first, second = (parse_period(grid.row(top)[i], day_first=True) for i in dated)
    below = [cell for i in dated if (cell := grid.row(top + 1)[i])]
    amounts = below and all(re.match(NUMBER_LIKE, cell) for cell in below)
    return bool(amounts and first and second and first[0] < first[1] == second[0] - timedelta(1))


def _is_date(cell: str) -> bool:
    """Not a serial number, since a row of amounts could pass for those."""
    bare_number = re.match(NUMBER_LIKE, cell) and not re.fullmatch(r"20\d{6}|\d+\.\d+\.\d+", cell)
    return not bare_number and bool(parse_period(cell, True) or parse_period(cell, False))


def _body(grid: Grid, top: int, dated: list[int]) -> dict[int, list[str]]:
    """The rows with numbers under the dates. An amount merged over periods stands in each of them."""
    body = {}
    for row in range(top + 1, len(grid.lines)):
        cells = grid.row(row)
        if sum(_is_date(cells[i]) for i in dated) >= MIN_DATES:
            if cells[dated[0] :] == grid.row(top)[dated[0] :]:
                continue
            raise InputError(
                f"{grid.where(row)} starts a plan of other dates. Give it its own sheet."
            )
        for i in range(dated[0] + 1, len(cells)) if grid.merged is not None else ():
            if grid.merged is not None and 0 < grid.merged[row, i] == grid.merged[row, i - 1]:
                cells[i] = cells[i - 1]
        numbering = header_is("week", cells[0]) or header_is("week", cells[dated[0] - 1])
        counts = numbering and all(re.fullmatch(r"\D*\d\d?", cells[i]) for i in dated)
        if any(re.search(r"\d", cells[i]) for i in dated) and not counts:
            body[row] = cells
    return body


def _holds_words(cells: list[str]) -> bool:
    return any(cell and not re.match(NUMBER_LIKE, cell) for cell in cells)


def _shared(cells: list[str], labels: list[int], body: dict[int, list[str]]) -> list[str]:
    """A row's labels, without those that only describe it: rows of one geo must meet in one line."""
    return [
        cells[i] if sum(row[i] == cells[i] for row in body.values()) > 1 else "" for i in labels
    ]


def _naming_column(
    grid: Grid, body: dict[int, list[str]], labels: list[int], values: Sequence[str]
) -> int | None:
    """The column in which the rows are named as `values` are, if they are."""
    names = {i: [cells[i] for cells in body.values()] for i in labels}
    for i in labels:
        if {fold(value) for value in values} <= set(map(fold, names[i])):
            return i
    every = list(dict.fromkeys(name for column in names.values() for name in column if name))
    if len(values) > 1 or any(re.search(PATTERNS["metric_row"], plain(name)) for name in every):
        raise InputError(
            f"{grid.name} has its dates across the top, so name its rows in place of columns: "
            f"{', '.join(every[:20])}. It has no rows called {' and '.join(values)}."
        )
    return None
