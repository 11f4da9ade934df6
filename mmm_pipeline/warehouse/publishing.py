"""A live version as tables in a database, replaced in one transaction."""

from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import sqlalchemy as sa

from mmm_pipeline.errors import InputError
from mmm_pipeline.spec.databases import PublishTo

from .connections import with_connection

BATCH = 10_000
TYPES: dict[Callable, sa.types.TypeEngine] = {
    pa.types.is_boolean: sa.Boolean(),
    pa.types.is_integer: sa.BigInteger(),
    pa.types.is_floating: sa.Double(),
    pa.types.is_date: sa.Date(),
    pa.types.is_timestamp: sa.DateTime(timezone=True),
}
KEYS = {"model", "model_version"}
RELEASE = pa.schema(
    {"verdict": pa.string(), "published": pa.timestamp("us", "UTC"), "model_version": pa.string()}
)


def publish_tables(
    target: PublishTo,
    model: str,
    files: Mapping[str, Path | None],
    release: Mapping[str, str | datetime],
) -> None:
    """Make a model's rows those of `files`, by table; None stands for a table that has none.

    `release` is the model's row of the table of that name. Rows are deleted and inserted, never
    tables dropped, so readers are not blocked and their views and grants last.
    """
    layouts = {name: pq.read_schema(file) for name, file in files.items() if file}

    def replace(connection: sa.Connection) -> None:
        tables = _prepared(connection, target, [*files, "release"], layouts | {"release": RELEASE})
        connection.commit()  # Some databases commit by themselves on a change of layout.
        record = tables["release"]
        live = sa.select(record.c.model_version).where(record.c.model == model)
        filled = {name for name, table in tables.items() if _has_rows(connection, table, model)}
        wanted = {name for name, file in files.items() if file and pq.read_metadata(file).num_rows}
        if connection.scalar(live) == release["model_version"] and filled == {*wanted, "release"}:
            return
        for table in tables.values():
            connection.execute(table.delete().where(table.c.model == model))
        for name in sorted(wanted):
            for batch in pq.ParquetFile(files[name]).iter_batches(BATCH):
                connection.execute(tables[name].insert().values(model=model), batch.to_pylist())
        connection.execute(record.insert().values(model=model, **release))
        connection.commit()

    with_connection(target.url_env, replace)


def _has_rows(connection: sa.Connection, table: sa.Table, model: str) -> bool:
    return bool(connection.scalar(sa.select(table.c.model).where(table.c.model == model).limit(1)))


def _prepared(
    connection: sa.Connection, target: PublishTo, names: list[str], layouts: Mapping[str, pa.Schema]
) -> dict[str, sa.Table]:
    """Those of the named tables that exist, once every table and column of `layouts` does."""
    if connection.dialect.name == "postgresql":  # Two models may publish at once.
        connection.exec_driver_sql("select pg_advisory_xact_lock(hashtext('mmm-pipeline'))")
    inspector, tables = sa.inspect(connection), {}
    existing = inspector.get_table_names(target.in_schema)
    for name in names:
        full = target.prefix + name
        found = inspector.get_columns(full, target.in_schema) if full in existing else []
        present = {column["name"] for column in found}
        if present and not present >= KEYS:
            if name not in layouts:
                continue
            raise InputError(
                f"The database in {target.url_env} has a table {full} that is not a model's. Choose "
                "another `prefix` or `schema` under `publish_to`."
            )
        columns = [sa.Column(field.name, _sql_type(field)) for field in layouts.get(name, ())]
        table = sa.Table(
            full, sa.MetaData(target.in_schema), sa.Column("model", sa.String(64)), *columns
        )
        if present:
            quoted = connection.dialect.identifier_preparer.format_table(table)
            for column in (column for column in columns if column.name not in present):
                definition = sa.schema.CreateColumn(column).compile(connection)
                connection.exec_driver_sql(f"alter table {quoted} add {definition}")
        elif columns:
            table.create(connection)
        if present or columns:
            tables[name] = table
    return tables


def _sql_type(field: pa.Field) -> sa.types.TypeEngine:
    return next((kind for test, kind in TYPES.items() if test(field.type)), sa.Text())
