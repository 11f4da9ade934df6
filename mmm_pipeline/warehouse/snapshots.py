"""A query's result as a parquet file whose bytes depend only on which rows it has."""

import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from mmm_pipeline.errors import InputError
from mmm_pipeline.exports.grid import MAX_ROWS

# A database that adds in parallel gives other last digits each time, so 12 are kept.
ROUNDED = """case when isnan({0}) then null when {0} = trunc({0}) then {0} + 0
    else round({0}, 11 - floor(log10(abs({0})))::integer) end"""


def write_snapshot(batches: Iterable[pa.Table], target: Path, origin: str) -> None:
    """Sort the rows on disk into `target`. A column's type may differ between the batches."""
    with tempfile.TemporaryDirectory(dir=target.parent, suffix=".partial") as folder:
        parts: list[str] = []
        count = 0
        for batch in batches:
            if (count := count + len(batch)) > MAX_ROWS:
                raise InputError(
                    f"{origin} returns more than {MAX_ROWS:,} rows, the limit. Sum them by day with "
                    "`group by`."
                )
            if len({name.casefold() for name in batch.column_names}) < batch.num_columns:
                raise InputError(f"{origin} has two columns of one name. Rename one with `as`.")
            parts.append(f"{folder}/{len(parts)}.parquet")
            pq.write_table(batch, parts[-1])
        if not count:
            raise InputError(
                f"{origin} returns no rows. Check its `where`, and that the data is loaded."
            )
        # One thread writes the same bytes each time.
        with duckdb.connect(
            config={"threads": 1, "memory_limit": "700MB", "temp_directory": folder}
        ) as db:
            rows = db.read_parquet(parts, union_by_name=True, hive_partitioning=False)
            names = ['"{}"'.format(name.replace('"', '""')) for name in rows.columns]
            columns = (
                f"{ROUNDED.format(name)} as {name}" if kind == "DOUBLE" else name
                for name, kind in zip(names, rows.types, strict=True)
            )
            rows.select(", ".join(columns)).order("all").write_parquet(str(target))


def as_arrow(values: Sequence) -> pa.Array:
    """A column of a driver's values. It is text if they are of mixed or unusual types."""
    first = next((value for value in values if value is not None), None)
    # Arrow would give every time the first one's offset, which moves a summer's midnights a day.
    if not isinstance(first, dict | list) and not (isinstance(first, datetime) and first.tzinfo):
        with suppress(pa.ArrowException, OverflowError, TypeError):
            if isinstance(first, Decimal) and _has_fractions(values):
                values = [None if value is None else float(value) for value in values]
            return pa.array(values, pa.date32() if type(first) is date else None)
    return pa.array([None if value is None else str(value) for value in values], pa.string())


def _has_fractions(values: Sequence[Decimal | None]) -> bool:
    """Whole decimals may be IDs, which have more digits than a float keeps."""
    return any(value is not None and value != value.to_integral() for value in values)
