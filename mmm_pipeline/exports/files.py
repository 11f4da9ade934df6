"""Any supported file as grids."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mmm_pipeline.errors import InputError
from mmm_pipeline.spec.sources import Reading

from .delimited import read_delimited
from .grid import BATCH, MAX_COLUMNS, MAX_ROWS, Grid, encoded, require_within
from .workbooks import read_workbook

MAX_FILE_BYTES = 2_000_000_000
WORKBOOKS = (".xlsx", ".xlsm")


def load_grids(path: Path, name: str, reading: Reading | None = None) -> list[Grid]:
    """One grid, or one per visible sheet of a workbook."""
    if not path.is_file():
        raise InputError(f"{name}: there is no such file.")
    require_within(path.stat().st_size, MAX_FILE_BYTES, "bytes", name)
    suffix, reading = path.suffix.lower(), reading or Reading()
    if suffix in (".xls", ".xlsb", ".ods", ".numbers", ".pdf", ".zip", ".gz"):
        raise InputError(f"{name}: {suffix} files are not read. Save it as CSV or xlsx.")
    if suffix in WORKBOOKS:
        grids = read_workbook(path, name, reading.sheet)
    elif suffix == ".parquet":
        grids = [read_parquet(path, name)]
    else:
        grids = [read_delimited(path, name, reading.encoding)]
    if not (grids := [grid for grid in grids if grid.filled.any()]):
        raise InputError(f"{name} is empty. Download it again.")
    pa.default_memory_pool().release_unused()
    return grids


def read_parquet(path: Path, name: str) -> Grid:
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(path)
        require_within(file.metadata.num_rows, MAX_ROWS, "rows", name)
        headers = [item.name for item in file.schema_arrow if not pa.types.is_nested(item.type)]
        require_within(len(headers), MAX_COLUMNS, "columns", name)
        chunks = [[encoded(pa.array([header]))] for header in headers]
        for batch in file.iter_batches(10 * BATCH, columns=headers):
            for column, values in zip(chunks, batch.columns, strict=True):
                column.append(encoded(_as_text(values)))
    except (pa.ArrowException, OSError):
        raise InputError(f"{name} is cut off or not a parquet file. Export it again.") from None
    lines = np.arange(1, file.metadata.num_rows + 2, dtype=np.int32)
    widths = np.full(len(lines), len(headers), np.int16)
    return Grid(name, [pa.chunked_array(column) for column in chunks], lines, widths)


def _as_text(values: pa.Array) -> pa.Array:
    """Typed values as cells that have one reading: 1.234 must not pass for a thousand."""
    try:
        text = values.cast(pa.string())
    except pa.ArrowException:  # Bytes, such as a UUID's.
        return pa.array([value and str(value) for value in values.to_pylist()], pa.string())
    if pa.types.is_floating(values.type):
        text = pc.if_else(pc.is_nan(values), None, text)
    if pa.types.is_floating(values.type) or pa.types.is_decimal(values.type):
        text = pc.replace_substring_regex(text, r"^(-?\d+\.\d{3})$", r"\1e0")
    return text
