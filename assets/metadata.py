"""What the Dagster UI shows of an asset: its columns, first rows, figures and facts."""

import base64
from typing import Any

import dagster as dg

from mmm_pipeline.store import StageRecord, Version, schemas

PREVIEW_ROWS = 40


def column_schema(table: str) -> dict[str, Any]:
    if table not in schemas():
        return {}
    columns = [dg.TableColumn(name, *about) for name, about in schemas()[table].columns.items()]
    return {"dagster/column_schema": dg.TableSchema(columns)}


def describe(version: Version, stage: StageRecord, table: str) -> dict[str, Any]:
    if stage.skipped:
        return {"skipped": stage.skipped}
    metadata: dict[str, Any] = {**stage.facts, "seconds": stage.seconds}
    metadata["folder"] = dg.MetadataValue.path(version.path)
    if table in stage.tables:
        metadata["dagster/row_count"], rows = version.tables.first_rows(table, PREVIEW_ROWS)
        # A table, not Markdown, so that the users' names stay text.
        records = [
            dg.TableRecord({key: _cell(value) for key, value in row.items()}) for row in rows
        ]
        metadata |= {"preview": dg.MetadataValue.table(records)} if records else {}
    for name in stage.figures:
        image = base64.b64encode(version.figure_file(name).read_bytes()).decode()
        metadata[f"figure: {name}"] = dg.MetadataValue.md(
            f"![{name}](data:image/svg+xml;base64,{image})"
        )
    return metadata


def _cell(value: Any) -> str:
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
