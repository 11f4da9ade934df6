"""A small hand-kept table, read as one record per row."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mmm_pipeline.spec.sources import Reading
from mmm_pipeline.text import fold

from .columns import read_numbers
from .files import load_grids
from .periods import written_periods
from .tables import find_tables
from .vocabulary import header_is, plain


def read_records(
    path: Path, name: str, key: str, dates: Sequence[str], numbers: Sequence[str]
) -> dict[str, dict[str, Any]]:
    """Each row's filled cells by lower_case header, under the file and line that it is on.

    A column of notes is left out.
    """
    records: dict[str, dict[str, Any]] = {}
    for table in find_tables(load_grids(path, name), key, dates):
        rows = table.filled > 1
        columns: dict[str, Any] = {}
        for index, header in enumerate(table.header):
            field = plain(header).replace(" ", "_")
            filled = rows & np.asarray(table.column(index) != "")
            if field in dates:
                days, _ = written_periods(table, index, Reading())
                if (wrong := filled & np.isnat(days)).any():
                    raise table.refuse(wrong, index, "is not a date. Write it like 2026-03-02.")
                columns[field] = filled, days.tolist()
            elif fold(field) in map(fold, numbers):
                columns[field] = filled, read_numbers(table, index, filled)[0].tolist()
            elif field and not header_is("notes", header):
                columns[field] = filled, list(table.column(index))
        for row in np.flatnonzero(rows):
            cells = {
                field: values[row] for field, (filled, values) in columns.items() if filled[row]
            }
            records[f"{table.name}, line {table.lines[row]}"] = cells
    return records
