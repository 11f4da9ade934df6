"""An Excel workbook's sheets as grids."""

import zipfile
from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from mmm_pipeline.errors import InputError, suggest
from mmm_pipeline.text import fold

from .cell_styles import UNCALCULATED, cell_marks
from .grid import Grid, from_rows, require_within

MAX_UNPACKED_WORKBOOK_BYTES = 500_000_000
MAX_WORKBOOK_CELLS = 20_000_000


def read_workbook(path: Path, name: str, sheet: str | None) -> list[Grid]:
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(item.file_size for item in archive.infolist())
            require_within(unpacked, MAX_UNPACKED_WORKBOOK_BYTES, "bytes when unpacked", name)
            book = CalamineWorkbook.from_path(path)
            titles = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            if sheet and not (titles := [t for t in book.sheet_names if fold(t) == fold(sheet)]):
                raise InputError(
                    f'{name} has no sheet "{sheet}". {suggest(sheet, book.sheet_names)}'
                )
            several = len(book.sheet_names) > 1
            return [
                _sheet(
                    book.get_sheet_by_name(title, load_merged_cells=True),
                    f"{name}, sheet {title}" if several else name,
                    cell_marks(archive, title),
                )
                for title in titles
            ]
    except (zipfile.BadZipFile, CalamineError, ParseError, KeyError):
        raise InputError(f"{name} is cut off, locked or not a workbook. Save it again.") from None


def _sheet(sheet: Any, name: str, marks: Iterable[tuple[int, int, str]]) -> Grid:
    marked = {(row, column): mark for row, column, mark in marks}
    formulas = [place for place, mark in marked.items() if mark == UNCALCULATED]
    height, width = (int(last) + 1 for last in np.max([sheet.end or (0, 0), *formulas], axis=0))
    require_within(height * width, MAX_WORKBOOK_CELLS, "cells", name)
    values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    values += [[] for _ in range(height - len(values))]
    rows = [[_cell_text(value) for value in row] + [""] * (width - len(row)) for row in values]
    for (row, column), mark in marked.items():
        if mark == UNCALCULATED:
            rows[row][column] = mark
        elif (
            row < height
            and column < len(values[row])
            and isinstance(values[row][column], int | float)
        ):
            rows[row][column] = f"{mark} {rows[row][column]}"
    ranges = [
        pair
        for pair in sheet.merged_cell_ranges or ()
        if pair[0][0] < height and pair[0][1] < width
    ]
    merged = np.zeros((height, width), np.int32) if ranges else None
    for number, ((top, left), (bottom, right)) in enumerate(ranges, start=1):
        if merged is not None and not merged[top, left]:
            merged[top : bottom + 1, left : right + 1] = number
            for below in rows[top + 1 : bottom + 1]:
                below[left] = rows[top][left]
    grid = from_rows(name, [(rows, np.arange(1, height + 1))])
    grid.merged = merged
    return grid


def _cell_text(value: Any) -> str:
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, float):
        # Exponent notation has one reading, whichever decimal mark the sheet's text cells use.
        return str(int(value)) if value.is_integer() else np.format_float_scientific(value)
    return value.isoformat() if isinstance(value, date) else str(value)
