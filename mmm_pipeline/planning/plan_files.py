"""A spreadsheet of planned values, however it is laid out, as one row per value."""

import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from mmm_pipeline.errors import InputError
from mmm_pipeline.exports.files import load_grids
from mmm_pipeline.exports.plans import unpivot
from mmm_pipeline.exports.read import read_grids
from mmm_pipeline.exports.rows import Request, Rows
from mmm_pipeline.exports.tables import likeliest_table
from mmm_pipeline.exports.vocabulary import PATTERNS, PERIOD_ENDS, guess, header_is, plain
from mmm_pipeline.spec.sources import Reading


def read_plan(files: Mapping[str, Path]) -> pd.DataFrame | None:
    """The columns `where`, `start`, `end`, `geo`, `variable` and `value`; None without files.

    A file has a column per channel, or the columns `channel` and `spend`, or its dates across the top.
    """
    parts = [part for name, path in files.items() for part in _read(path, name)]
    return pd.concat(parts, ignore_index=True) if parts else None


def _read(path: Path, name: str) -> list[pd.DataFrame]:
    grids = [unpivot(grid, "date", ["spend"]) for grid in load_grids(path, name)]
    table = likeliest_table(grids)
    starts = [own for own in table.header if plain(own) in PERIOD_ENDS]
    if not (dates := starts or guess("date", table.header)):
        raise InputError(f"{name} has no column of dates. Add one called week or month.")
    geo = guess("geo", table.header)[:1]
    others = [own for own in table.header if own not in [dates[0], *geo] and not _is_aside(own)]
    spend = guess("spend", others)[:1]
    numeric = [own for own in others if own in spend or table.is_measure(table.index(own))]
    worded = [own for own in others if own not in numeric]
    channel = (guess("channel", worded) or (worded if spend else []))[:1]
    values = (spend or numeric) if channel else others
    if not values:
        raise InputError(f"{name} has no amounts. Give it a column for each channel.")
    # Budgets are round numbers, so one may equal the sum of others without being their total.
    reading = Reading(total_rows="none", repeated_rows="sum")
    if header_is("month", dates[0]):
        reading = reading.model_copy(update={"grain": "month"})
    request = Request(dates[0], values, labels=geo + channel, reading=reading)
    return [
        _values(rows, column, geo, channel)
        for rows in read_grids(grids, request)
        for column in values
    ]


def _values(rows: Rows, column: str, geo: list[str], channel: list[str]) -> pd.DataFrame:
    columns = {
        "where": [f"{rows.table.name}, line {line}" for line in rows.lines],
        "start": rows.start,
        "end": rows.end,
        "geo": list(rows.label(geo[0])) if geo else "",
        "variable": list(rows.label(channel[0])) if channel else column,
        "value": rows.values[column],
    }
    frame = pd.DataFrame(columns)
    return frame[~frame["variable"].map(_is_total) & ~frame["geo"].map(_is_total)]


def _is_total(label: str) -> bool:
    return bool(re.search(PATTERNS["bare_total"], plain(label)))


def _is_aside(header: str) -> bool:
    """Whether a column is known to hold no planned values."""
    ends = "|".join(PERIOD_ENDS.values()).split("|")
    named = any(header_is(kind, header) for kind in ("notes", "currency"))
    return not header or named or _is_total(header) or plain(header) in ends
