"""Data frames as sources. They are saved as parquet, so they get every check that a file gets."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from mmm_pipeline.errors import InputError

ONLY_FRAME = "frame"


def save_frames(frames: Any, document: Mapping[str, Any], data: Path) -> dict[str, Any]:
    """Write frames into the data folder `data`, and return the spec `document` that reads them.

    `frames` is one pandas, Polars or Arrow table, or a mapping of names to them. A source names its
    frame with `file`. A single frame needs no name: it stands for the spec's one file, if it has one.
    """
    sources = document.get("sources")
    if not isinstance(sources, list | tuple) or not all(isinstance(s, Mapping) for s in sources):
        raise InputError("The spec needs `sources`: a list with the date and roles of each table.")
    named = [None if s.get("query") else str(s.get("file") or ONLY_FRAME) for s in sources]
    wanted = sorted(set(filter(None, named)))
    if not isinstance(frames, Mapping):
        if len(wanted) > 1 and ONLY_FRAME not in wanted:
            raise InputError(f"Give a frame for each of {', '.join(wanted)}, in a dict by name.")
        frames = {wanted[0] if len(wanted) == 1 else ONLY_FRAME: frames}
    files: dict[str | None, str] = {}
    (data / "frames").mkdir(parents=True, exist_ok=True)
    for name, frame in frames.items():
        if name not in wanted:
            raise InputError(f"No source names the frame {name}. Give its source `file: {name}`.")
        stem = re.sub(r"\W+", "_", Path(name).stem)[:60].lower()
        while f"frames/{stem}.parquet" in files.values():
            stem += "_"
        files[name] = f"frames/{stem}.parquet"
        pq.write_table(as_arrow(frame, name), data / files[name])
    pairs = zip(sources, named, strict=True)
    return {**document, "sources": [{**s, "file": files[n]} if n in files else s for s, n in pairs]}


def as_arrow(frame: Any, name: str) -> pa.Table:
    """A pandas, Polars or Arrow table as Arrow. `name` is how errors refer to it."""
    if isinstance(frame, pd.DataFrame):
        if frame.columns.nlevels > 1:
            raise InputError(f"The columns of {name} have several levels. Give each one name.")
        index = [level for level in frame.index.names if level and level not in frame.columns]
        frame = frame.reset_index(index) if index else frame
        table = pa.table([_column(column) for _, column in frame.items()], list(map(str, frame)))
    elif hasattr(frame, "__arrow_c_stream__") and not isinstance(frame, pd.Series):
        table = pa.table(frame)
    else:
        fix = (
            "Call its collect()."
            if hasattr(frame, "collect")
            else "Give a pandas, Polars or Arrow table."
        )
        raise InputError(f"{name} is a {type(frame).__name__}, not a data frame. {fix}")
    names = table.column_names
    if twice := [column for column in names if names.count(column) > 1]:
        raise InputError(f'{name} has two columns called "{twice[0]}". Rename one.')
    return table


def _column(column: pd.Series) -> pa.Array:
    """Periods and columns of mixed types become the text that a CSV file would hold."""
    if isinstance(column.dtype, pd.PeriodDtype):
        first, last = (
            days.dt.strftime("%Y-%m-%d") for days in (column.dt.start_time, column.dt.end_time)
        )
        column = first + " - " + last
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array(column.astype("str"), from_pandas=True)
