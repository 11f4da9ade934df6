"""Refusing a file that holds the same thing twice."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError
from mmm_pipeline.text import fold

from .rows import Request, Rows
from .vocabulary import header_is

DAY_BITS = np.uint64(16)
MIXER = np.uint64(0x9E3779B97F4A7C15)


def check_overlaps(parts: list[Rows], request: Request) -> None:
    """No two rows with values may have the same labels and share a day."""
    if request.reading.repeated_rows == "sum":
        return
    # Between two downloads, a campaign's status may have changed and columns may have been added.
    shared = set.intersection(*({fold(header) for header in part.labels} for part in parts))
    if len(parts) > 1:
        shared = {header for header in shared if not header_is("status", header)}
    live = [_has_values(part) for part in parts]
    keys = np.concatenate([_keys(p, shared, request)[k] for p, k in zip(parts, live, strict=True)])

    def of_live(columns: Iterable[Floats]) -> Floats:
        return np.concatenate([c[k].astype(np.int32) for c, k in zip(columns, live, strict=True)])

    # With the day in its low bits, one sort orders the rows by key and then by date.
    start = of_live(part.start for part in parts)
    keys <<= DAY_BITS
    keys |= start.view(np.uint32)
    order = np.argsort(keys).astype(np.int32)
    keys.sort()
    keys >>= DAY_BITS
    ends = of_live(part.end for part in parts)[order[:-1]]
    if (clash := (keys[1:] == keys[:-1]) & (start[order[1:]] <= ends)).any():
        pairs = np.sort([order[:-1][clash], order[1:][clash]], axis=0)
        first, second = pairs[:, pairs[1].argmin()]
        lines = of_live(part.lines for part in parts)
        owner = np.repeat(np.arange(len(parts)), [rows.sum() for rows in live])
        one, other = parts[owner[first]], parts[owner[second]]
        row = int(np.searchsorted(other.lines, lines[second]))
        named = [cells[row] for cells in other.labels.values() if cells[row]][:3]
        earlier = "" if one.table.name == other.table.name else f"{one.table.name}, "
        raise InputError(
            f"{other.table.name}, line {lines[second]}: {other.start[row]}"
            f"{' for ' if named else ''}{', '.join(named)} appears twice, and overlaps "
            f"{earlier}line {lines[first]}. Delete the duplicate, or keep each download in its own "
            "file. If they are separate items, set `repeated_rows: sum`."
        )


def _has_values(part: Rows) -> Floats:
    live = np.zeros(len(part.start), bool)
    for values in part.values.values():
        live |= ~np.isnan(values) if isinstance(values, np.ndarray) else np.asarray(values != "")
    return live


def _keys(part: Rows, shared: set[str], request: Request) -> Floats:
    """A hash of each row's labels and time of day."""
    dates = part.table.column(part.table.index(request.date))[part.kept]
    times = dates.categories.str.replace(
        r"^(\d{8}(\d+)|.*?[T ](\d\d?:\d.*)|.*)$", r"\2\3", regex=True
    )
    columns = [(times, dates.codes)]
    for header, cells in sorted(part.labels.items(), key=lambda item: fold(item[0])):
        if fold(header) in shared:
            columns.append((cells.categories, cells.codes))
    keys = np.zeros(len(part.start), np.uint64)
    for texts, codes in columns:
        keys *= MIXER
        keys += pd.util.hash_array(texts.to_numpy(object), categorize=False)[codes]
    return keys
