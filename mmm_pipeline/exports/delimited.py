"""A CSV or TSV file as a grid, whatever its encoding and separator."""

import csv
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError
from mmm_pipeline.runtime import without_collection
from mmm_pipeline.text import recognise

from .grid import BATCH, Grid, from_rows


@without_collection()
def read_delimited(path: Path, name: str, encoding: str | None = None) -> Grid:
    with path.open("rb") as file:
        # Only bytes beyond ASCII tell encodings apart, and a file may be too large to hold.
        blocks = iter(lambda: b"".join(file.readlines(1 << 20)), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    if b"\0" in sample:  # In UTF-16, a block of lines ends halfway through a character.
        sample = sample[: len(sample) // 2 * 2]
    encoding = encoding or recognise(sample, name).encoding
    with path.open(encoding=encoding, newline="") as text:
        try:
            head = list(itertools.islice(text, 200))
            head[:1] = [line.removeprefix("\ufeff") for line in head[:1]]
            delimiter = max(",;\t|", key=lambda mark: _agreement(head, mark))
            grid = from_rows(name, _batches(itertools.chain(head, text), delimiter, name))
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
