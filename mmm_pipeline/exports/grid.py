"""A file as a grid of text cells, with the line that each row starts on."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError

MAX_ROWS = 30_000_000
MAX_COLUMNS = 1_000
BATCH = 50_000


@dataclass
class Grid:
    name: str
    """How messages refer to the file, and to the sheet if it has several."""
    cells: list[pa.ChunkedArray]
    """By column, dictionary-encoded: each rule then runs once per distinct value."""
    lines: Floats
    widths: Floats
    delimiter: str = ""
    merged: Floats | None = None
    """Rows × columns of a workbook: the number of the merged range that each cell is in, or 0."""

    def part(self, start: int, stop: int) -> "Grid":
        cells = [
            pa.chunked_array([encoded(c[start:stop].cast(pa.string()).combine_chunks())])
            for c in self.cells
        ]
        return Grid(
            self.name, cells, self.lines[start:stop], self.widths[start:stop], self.delimiter
        )

    def row(self, index: int) -> list[str]:
        return [column[int(index)].as_py() for column in self.cells]

    def where(self, row: int) -> str:
        return f"{self.name}, line {self.lines[row]}"

    def matching(self, index: int, pattern: str, rows: slice = slice(None)) -> Floats:
        """Whether each cell of a column matches a regular expression, in any letter case."""
        test = functools.partial(pc.match_substring_regex, pattern=pattern, ignore_case=True)
        chunks = (
            test(chunk.dictionary).take(chunk.indices) for chunk in self.cells[index][rows].chunks
        )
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


def require_within(size: int, limit: int, unit: str, name: str) -> None:
    if size > limit:
        raise InputError(f"{name} has more than {limit:,} {unit}, the limit. Split it by date.")


def encoded(column: pa.Array) -> pa.DictionaryArray:
    text = pc.fill_null(column, "")
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.utf8_normalize(pc.replace_substring(text, "\ufeff", ""), "NFKC")
    return pc.utf8_trim_whitespace(text).dictionary_encode()


def from_rows(name: str, batches: Iterable[tuple[list[list[str]], Floats]]) -> Grid:
    chunks: list[list[pa.Array]] = []
    lines: list[Floats] = []
    widths = []
    for rows, starts in batches:
        ragged = pa.array(rows, pa.list_(pa.string()))
        offsets, width = ragged.offsets.to_numpy(), ragged.value_lengths().to_numpy()
        require_within(width.max(), MAX_COLUMNS, "columns", name)
        require_within(starts[-1], MAX_ROWS, "rows", name)
        while len(chunks) < width.max():
            chunks.append([encoded(pa.nulls(len(earlier), pa.string())) for earlier in lines])
        for index, column in enumerate(chunks):
            positions = pa.array(offsets[:-1] + index, mask=width <= index)
            column.append(encoded(ragged.values.take(positions)))
        lines.append(starts.astype(np.int32))
        widths.append(width.astype(np.int16))
    joined = [np.concatenate(parts) if parts else np.empty(0, int) for parts in (lines, widths)]
    return Grid(name, [pa.chunked_array(column) for column in chunks], joined[0], joined[1])
