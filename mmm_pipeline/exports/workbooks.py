"""An Excel workbook's sheets as grids."""

import zipfile
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from mmm_pipeline.errors import InputError, suggest
from mmm_pipeline.text import fold

from .grid import Grid, from_rows, require_within

MAX_UNPACKED_WORKBOOK_BYTES = 500_000_000
MAX_WORKBOOK_CELLS = 20_000_000
MERGED = "merged with the cell above"


def read_workbook(path: Path, name: str, sheet: str | None) -> list[Grid]:
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(item.file_size for item in archive.infolist())
        require_within(unpacked, MAX_UNPACKED_WORKBOOK_BYTES, "bytes when unpacked", name)
        book = CalamineWorkbook.from_path(path)
        titles = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if sheet and not (titles := [t for t in book.sheet_names if fold(t) == fold(sheet)]):
            raise InputError(f'{name} has no sheet "{sheet}". {suggest(sheet, book.sheet_names)}')
        several = len(book.sheet_names) > 1
        return [
            _sheet(
                book.get_sheet_by_name(title, load_merged_cells=True),
                f"{name}, sheet {title}" if several else name,
            )
            for title in titles
        ]
    except (zipfile.BadZipFile, CalamineError):
        raise InputError(f"{name} is cut off, locked or not a workbook. Save it again.") from None


def _sheet(sheet: Any, name: str) -> Grid:
    height, width = sheet.end or (0, 0)
    require_within((height + 1) * (width + 1), MAX_WORKBOOK_CELLS, "cells", name)
    values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in values[top + 1 : bottom + 1] if left <= width else ():
            # Repeating an amount would count it twice, and dropping it would misdate it.
            row[left] = MERGED if isinstance(values[top][left], int | float) else values[top][left]
    rows = [[_cell_text(value) for value in row] for row in values]
    return from_rows(name, [(rows, np.arange(1, len(rows) + 1))] if rows else [])


def _cell_text(value: Any) -> str:
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, float):
        # Exponent notation has one reading, whichever decimal mark the sheet's text cells use.
        return str(int(value)) if value.is_integer() else np.format_float_scientific(value)
    return value.isoformat() if isinstance(value, date) else str(value)
