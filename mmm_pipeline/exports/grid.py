"""Any supported file as a grid of text cells, with the line that each row starts on."""

import csv
import functools
import gc
import itertools
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError, suggest
from mmm_pipeline.text import fold, recognise

MAX_FILE_BYTES = 2_000_000_000
MAX_UNPACKED_WORKBOOK_BYTES = 500_000_000
MAX_WORKBOOK_CELLS = 20_000_000
MAX_ROWS = 30_000_000
MAX_COLUMNS = 1_000
WORKBOOKS = (".xlsx", ".xlsm")
BATCH = 50_000
MERGED = "merged with the cell above"


@dataclass
class Grid:
    name: str
    """How messages refer to the file, and to the sheet if it has several."""
    cells: list[pa.ChunkedArray]
    """By column, dictionary-encoded: each rule then runs once per distinct value."""
    lines: Floats
    widths: Floats
    delimiter: str = ""

    def row(self, index: int) -> list[str]:
        return [column[int(index)].as_py() for column in self.cells]

    def where(self, row: int) -> str:
        return f"{self.name}, line {self.lines[row]}"

    def matching(self, index: int, pattern: str) -> Floats:
        """Whether each cell of a column matches a regular expression, in any letter case."""
        test = functools.partial(pc.match_substring_regex, pattern=pattern, ignore_case=True)
        chunks = (test(chunk.dictionary).take(chunk.indices) for chunk in self.cells[index].chunks)
        return pa.chunked_array(chunks, pa.bool_()).to_numpy()

    def count(self, pattern: str) -> Floats:
        """How many cells of each row match."""
        total = np.zeros(len(self.lines), np.int16)
        for index in range(len(self.cells)):
            total += self.matching(index, pattern)
        return total

    @functools.cached_property
    def filled(self) -> Floats:
        return self.count(".")


def load_grids(path: Path, name: str, sheet: str | None = None) -> list[Grid]:
    """One grid, or one per visible sheet of a workbook."""
    if not path.is_file():
        raise InputError(f"{name}: there is no such file.")
    _within(path.stat().st_size, MAX_FILE_BYTES, "bytes", name)
    suffix = path.suffix.lower()
    if suffix in (".xls", ".xlsb", ".ods", ".numbers", ".pdf", ".zip", ".gz"):
        raise InputError(f"{name}: {suffix} files are not read. Save it as CSV or xlsx.")
    if suffix in WORKBOOKS:
        grids = _workbook(path, name, sheet)
    else:
        grids = [_parquet(path, name) if suffix == ".parquet" else _delimited(path, name)]
    if not (grids := [grid for grid in grids if grid.filled.any()]):
        raise InputError(f"{name} is empty. Download it again.")
    pa.default_memory_pool().release_unused()
    return grids


def _within(size: int, limit: int, unit: str, name: str) -> None:
    if size > limit:
        raise InputError(f"{name} has more than {limit:,} {unit}, the limit. Split it by date.")


def _encoded(column: pa.Array) -> pa.DictionaryArray:
    text = pc.fill_null(column, "")
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.utf8_normalize(pc.replace_substring(text, "\ufeff", ""), "NFKC")
    return pc.utf8_trim_whitespace(text).dictionary_encode()


def _from_rows(name: str, batches: Iterable[tuple[list[list[str]], Floats]]) -> Grid:
    chunks: list[list[pa.Array]] = []
    lines: list[Floats] = []
    widths = []
    for rows, starts in batches:
        ragged = pa.array(rows, pa.list_(pa.string()))
        offsets, width = ragged.offsets.to_numpy(), ragged.value_lengths().to_numpy()
        _within(width.max(), MAX_COLUMNS, "columns", name)
        _within(starts[-1], MAX_ROWS, "rows", name)
        while len(chunks) < width.max():
            chunks.append([_encoded(pa.nulls(len(earlier), pa.string())) for earlier in lines])
        for index, column in enumerate(chunks):
            positions = pa.array(offsets[:-1] + index, mask=width <= index)
            column.append(_encoded(ragged.values.take(positions)))
        lines.append(starts.astype(np.int32))
        widths.append(width.astype(np.int16))
    joined = [np.concatenate(parts) if parts else np.empty(0, int) for parts in (lines, widths)]
    return Grid(name, [pa.chunked_array(column) for column in chunks], joined[0], joined[1])


@contextmanager
def _without_collection() -> Iterator[None]:
    """Rows hold no cycles, and looking for some among so many new lists is slow."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@_without_collection()
def _delimited(path: Path, name: str) -> Grid:
    with path.open("rb") as file:
        # Only bytes beyond ASCII tell encodings apart, and a file may be too large to hold.
        blocks = iter(lambda: b"".join(file.readlines(1 << 20)), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    whole = len(sample) == path.stat().st_size
    encoding = recognise(sample if whole else sample[: len(sample) // 2 * 2], name).encoding
    with path.open(encoding=encoding, newline="") as text:
        try:
            head = list(itertools.islice(text, 200))
            head[:1] = [line.removeprefix("\ufeff") for line in head[:1]]
            delimiter = max(",;\t|", key=lambda mark: _agreement(head, mark))
            grid = _from_rows(name, _batches(itertools.chain(head, text), delimiter, name))
        except UnicodeError:
            raise InputError(f"{name} is cut off or mixes encodings. Download it again.") from None
    grid.delimiter = delimiter
    return grid


def _agreement(head: list[str], delimiter: str) -> tuple[int, int]:
    """How many lines share a width of several cells, if one of them reads like a header."""
    try:
        rows = list(csv.reader(head, delimiter=delimiter, skipinitialspace=delimiter != "\t"))
    except csv.Error:
        return 0, 0
    widths = [len(row) for row in rows if len(row) > 1]
    common = max(widths, key=widths.count, default=0)
    worded = any(sum(any(map(str.isalpha, cell)) for cell in row) > 1 for row in rows)
    return worded * widths.count(common), common


def _batches(
    lines: Iterator[str], delimiter: str, name: str
) -> Iterator[tuple[list[list[str]], Floats]]:
    # A last line of our own shows whether the file ended inside quotes.
    sentinel = "\x1a"
    reader = csv.reader(
        itertools.chain(lines, [sentinel]), delimiter=delimiter, skipinitialspace=delimiter != "\t"
    )
    cut_off = "a quote is never closed, so the download may be cut off. Download it again."
    while True:
        before = reader.line_num
        try:
            rows = list(itertools.islice(reader, BATCH))
        except csv.Error:
            raise InputError(f"{name}, near line {reader.line_num}: {cut_off}") from None
        if not rows:
            return
        spans = np.ones(len(rows), int)
        if reader.line_num - before != len(rows):
            spans += ["".join(row).count("\n") for row in rows]
        starts = before + 1 + spans.cumsum() - spans
        if rows[-1] != [sentinel] and "".join(rows[-1]).endswith(sentinel):
            raise InputError(f"{name}, line {starts[-1]}: {cut_off}")
        if rows[-1] == [sentinel]:
            rows[-1] = []
        yield rows, starts


def _workbook(path: Path, name: str, sheet: str | None) -> list[Grid]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(item.file_size for item in archive.infolist())
        _within(unpacked, MAX_UNPACKED_WORKBOOK_BYTES, "bytes when unpacked", name)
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
    _within((height + 1) * (width + 1), MAX_WORKBOOK_CELLS, "cells", name)
    values = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in values[top + 1 : bottom + 1] if left <= width else ():
            # Repeating an amount would count it twice, and dropping it would misdate it.
            row[left] = MERGED if isinstance(values[top][left], int | float) else values[top][left]
    rows = [[_cell_text(value) for value in row] for row in values]
    return _from_rows(name, [(rows, np.arange(1, len(rows) + 1))] if rows else [])


def _cell_text(value: Any) -> str:
    if isinstance(value, float):
        # Exponent notation has one reading, whichever decimal mark the sheet's text cells use.
        return str(int(value)) if value.is_integer() else np.format_float_scientific(value)
    return value.isoformat() if isinstance(value, date) else str(value)


def _parquet(path: Path, name: str) -> Grid:
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(path)
        _within(file.metadata.num_rows, MAX_ROWS, "rows", name)
        headers = [item.name for item in file.schema_arrow if not pa.types.is_nested(item.type)]
        _within(len(headers), MAX_COLUMNS, "columns", name)
        chunks = [[_encoded(pa.array([header]))] for header in headers]
        for batch in file.iter_batches(10 * BATCH, columns=headers):
            for column, values in zip(chunks, batch.columns, strict=True):
                text = values.cast(pa.string())
                if pa.types.is_floating(values.type) or pa.types.is_decimal(values.type):
                    text = pc.replace_substring_regex(text, r"^(-?\d+\.\d{3})$", r"\1e0")
                column.append(_encoded(text))
    except (pa.ArrowException, OSError):
        raise InputError(f"{name} is cut off or not a parquet file. Export it again.") from None
    lines = np.arange(1, file.metadata.num_rows + 2, dtype=np.int32)
    widths = np.full(len(lines), len(headers), np.int16)
    return Grid(name, [pa.chunked_array(column) for column in chunks], lines, widths)
