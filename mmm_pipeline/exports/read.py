"""The reader's entry points."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError
from mmm_pipeline.spec.load import explain
from mmm_pipeline.spec.sources import Reading

from .currency import one_currency
from .files import load_grids
from .grid import Grid
from .leftovers import leftovers
from .overlaps import check_overlaps
from .plans import date_row, unpivot
from .repeats import repeats
from .rows import Request, Rows, read_rows
from .tables import Table, find_tables, likeliest_table
from .twins import without_twins
from .vocabulary import guess


def read_file(path: Path, name: str, request: Request) -> list[Rows]:
    """The rows of every table in a file that has the requested columns."""
    return read_grids(load_grids(path, name, request.reading), request)


def read_grids(grids: Sequence[Grid], request: Request) -> list[Rows]:
    grids = [as_table(grid, request) for grid in grids]
    try:
        tables = find_tables(grids, request.date, [*request.values, *request.labels])
    except InputError as error:
        if guess("date", likeliest_table(grids).header):
            raise
        hint = "If the report has no breakdown by day or week, download it again with one."
        raise InputError(f"{error} {hint}") from None
    parts = [rows for table in tables if (rows := read_rows(table, request))]
    if not parts:
        raise InputError(f"{grids[0].name} has no dated rows below its header. Download it again.")
    parts = without_twins(parts, request)
    check_overlaps(parts, request)
    parts[0].set_aside += leftovers(grids, tables, parts, request)
    return parts


def as_table(grid: Grid, request: Request) -> Grid:
    """A sheet with dates across the top is turned over, unless it has the columns as it is."""
    if not (plan := date_row(grid)):
        return grid
    above = (Table(grid, top, top) for top in range(plan[0]))
    if any(table.matches(request.date) and table.matches(request.values[0]) for table in above):
        return grid
    return unpivot(grid, request.date, request.values)


def read_export(
    path: str | PathLike[str], date: str, values: Mapping[str, str], **reading: Any
) -> pd.DataFrame:
    """A download's data rows: `date`, the first day of each row's period, and the `values`.

    `values` maps new names to headers. `reading` takes the keys of a source that settle an
    ambiguous file, such as `date_order="day-first"`. Raises InputError rather than guess.
    """
    try:
        request = Request(date, list(values.values()), reading=Reading(**reading))
    except ValidationError as error:
        raise InputError(explain(error.errors()[0], "read_export")) from None
    parts = read_file(Path(path), Path(path).name, request)
    for column in values.values():
        one_currency([(part, column) for part in parts if column in part.currencies])

    def once(part: Rows, column: str) -> Floats:
        repeated = repeats(part, column, np.ones(len(part.start), bool), request.reading)
        return np.where(repeated, 0, part.values[column])

    columns = {n: np.concatenate([once(part, c) for part in parts]) for n, c in values.items()}
    days = np.concatenate([part.start for part in parts]).astype("datetime64[us]")
    return pd.DataFrame({"date": days, **columns})
