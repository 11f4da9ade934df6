"""Refusing a file that holds the same thing twice."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError
from mmm_pipeline.text import fold

from .labels import MIXER, hashed, says
from .rows import Request, Rows
from .vocabulary import header_is

DAY_BITS = np.uint64(16)


def check_overlaps(parts: list[Rows], request: Request) -> None:
    """No two rows with values may have the same labels and share a day."""
    if request.reading.repeated_rows == "sum":
        return
    # Between two downloads, a campaign's status may have changed and columns may have been added.
    shared = set.intersection(*({fold(header) for header in part.labels} for part in parts))
    if len(parts) > 1:
        shared = {header for header in shared if not header_is("status", header)}
    live = [_has_values(part, request) for part in parts]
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


def _has_values(part: Rows, request: Request) -> Floats:
    """An amount of 0 changes no total, however often it appears."""
    live = np.zeros(len(part.start), bool)
    for name, values in part.values.items():
        if isinstance(values, np.ndarray):
            live |= np.abs(values) > 0 if name in request.amounts else ~np.isnan(values)
        else:
            live |= np.asarray(values != "")
    return live


def times_of_day(part: Rows, date: str) -> pd.Categorical:
    """Each row's time as written, or an empty text."""
    dates = part.table.column(part.table.index(date))[part.kept]
    times = dates.categories.str.replace(
        r"^(\d{8}(\d+)|.*?[T ](\d\d?:\d.*)|.*)$", r"\2\3", regex=True
    )
    codes, distinct = pd.factorize(times)
    return pd.Categorical.from_codes(codes.astype(dates.codes.dtype)[dates.codes], distinct)


def _keys(part: Rows, shared: set[str], request: Request) -> Floats:
    """A hash of each row's labels and time of day."""
    named = sorted(part.labels.items(), key=lambda item: fold(item[0]))
    labels = [cells for header, cells in named if fold(header) in shared]
    keys = hashed([times_of_day(part, request.date), *labels], len(part.start))
    # Rows whose names were cut short are different items if any of their figures differ.
    shortened = np.zeros(len(keys), bool)
    for cells in labels:
        shortened |= says("shortened", cells)
    if shortened.any():
        table, rows = part.table, np.flatnonzero(part.kept)[shortened]
        figures = hashed((table.column(i)[rows] for i in range(len(table.header))), len(rows))
        turn = pd.Series(figures).groupby([keys[shortened], part.start[shortened]]).rank("dense")
        keys[shortened] += (turn.to_numpy(np.uint64) - np.uint64(1)) * MIXER
    return keys
