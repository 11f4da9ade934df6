"""Running a source's query, which may only read."""

import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import duckdb
import pyarrow as pa
import sqlalchemy as sa

from mmm_pipeline.errors import InputError
from mmm_pipeline.runtime import without_collection
from mmm_pipeline.spec.sources import Source

from .connections import with_connection
from .snapshots import as_arrow, write_snapshot

BATCH = 25_000
SQLITE_HEADER = b"SQLite format 3\0"
READ_ONLY = {"postgresql": "set transaction read only", "sqlite": "pragma query_only = on"}
WRITING_WORDS = (
    "insert|update|delete|merge|into|create|alter|drop|truncate|grant|exec|execute|commit"
)


def snapshot_query(source: Source, data: Path, target: Path) -> None:
    """Save the result of a source's query as the parquet file `target`. `data` is the data folder."""
    query, origin = source.query or "", f"The query in {source.database or source.url_env}"

    def save(connection: sa.Connection) -> None:
        write_snapshot(_batches(connection, query), target, origin)

    if source.url_env:
        return with_connection(source.url_env, save)
    if not (file := data / (source.database or "")).is_file():
        raise InputError(f"There is no database {source.database} in {data}.")
    with file.open("rb") as opened:
        is_sqlite = opened.read(len(SQLITE_HEADER)) == SQLITE_HEADER
    try:
        if is_sqlite:
            with _sqlite(file).connect() as connection:
                save(connection)
        else:
            write_snapshot(_duckdb_batches(file, data, query), target, origin)
    except (sa.exc.DBAPIError, duckdb.Error) as error:
        cause = str(getattr(error, "orig", error)).partition("\n\n")[0]
        raise InputError(f"{source.database}: {' '.join(cause.split())}") from None


def _sqlite(file: Path) -> sa.Engine:
    def connect() -> sqlite3.Connection:
        return sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)

    return sa.create_engine("sqlite://", creator=connect, poolclass=sa.NullPool)


def _batches(connection: sa.Connection, query: str) -> Iterator[pa.Table]:
    """Where the database has no read-only mode that is known here, the query's words must show it."""
    if statement := READ_ONLY.get(connection.dialect.name):
        connection.exec_driver_sql(statement)
    elif word := re.search(rf"(?i)\b({WRITING_WORDS})\b", query):
        raise InputError(f'A query may only read, so write it without the word "{word[0]}".')
    streaming = connection.execution_options(yield_per=BATCH, no_parameters=True)
    with streaming.exec_driver_sql(query) as result, without_collection():
        names = list(result.keys())
        for rows in result.partitions(BATCH):
            yield _table(rows, names)


def _table(rows: Iterable[Sequence], names: list[str]) -> pa.Table:
    return pa.table([as_arrow(column) for column in zip(*rows, strict=True)], names)


def _duckdb_batches(file: Path, data: Path, query: str) -> Iterator[pa.Table]:
    """The query may also read files in the data folder, as a view over parquet does."""
    config: dict = {"autoinstall_known_extensions": False}
    with duckdb.connect(file, read_only=True, config=config) as db:
        if [s.type for s in db.extract_statements(query)] != [duckdb.StatementType.SELECT]:
            raise InputError("A query may only read. Write it as one `select`.")
        db.execute("set TimeZone = 'UTC'")
        db.execute("set file_search_path = ?", [str(data)])
        db.execute("set allowed_directories = ?", [[str(data)]])
        db.execute("set enable_external_access = false")
        for batch in db.execute(query).to_arrow_reader(20 * BATCH):
            yield pa.table(batch)
