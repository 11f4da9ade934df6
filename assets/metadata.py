"""What the Dagster UI shows of an asset: its columns, first rows, figures and facts."""

import base64
import hashlib
from typing import Any

import dagster as dg

from mmm_pipeline.store import Project, StageRecord, Version, schemas

from .reports import report_url

PREVIEW_ROWS = 40


def column_schema(table: str) -> dict[str, Any]:
    if table not in schemas():
        return {}
    columns = [dg.TableColumn(name, *about) for name, about in schemas()[table].columns.items()]
    return {"dagster/column_schema": dg.TableSchema(columns)}


def describe(version: Version, stage: str, record: StageRecord) -> dict[str, Any]:
    """A finished stage's metadata. Dagster plots a line per key, so numbers carry the model's name."""
    made = f"{version.manifest.created:%Y-%m-%d %H:%M} UTC"
    metadata: dict[str, Any] = {"version": version.name, "made": made}
    if stage == "report":
        metadata["report"] = dg.MetadataValue.url(report_url(Project.of(version), version.name))
    facts = {**record.facts, "seconds": record.seconds}
    if stage in ("report", "published"):
        facts["verdict"] = version.verdict
    if stage in record.tables:
        facts["rows"], rows = version.tables.first_rows(stage, PREVIEW_ROWS)
        # A table, not Markdown, so that the users' names stay text.
        records = [dg.TableRecord({key: cell(value) for key, value in r.items()}) for r in rows]
        metadata |= {"preview": dg.MetadataValue.table(records)} if records else {}
    for key, value in facts.items():
        if isinstance(value, int | float) and not isinstance(value, bool):
            metadata[f"{version.model}: {key}"] = value
        elif value is not None:
            metadata[key] = value
    for name in record.figures:
        image = base64.b64encode(version.figure_file(name).read_bytes()).decode()
        metadata[f"figure: {name}"] = dg.MetadataValue.md(
            f"![{name}](data:image/svg+xml;base64,{image})"
        )
    return metadata | {"folder": dg.MetadataValue.path(version.path)}


def data_version(version: Version, record: StageRecord) -> dg.DataVersion:
    """The same for as long as a stage's files are, so that resuming marks nothing as stale."""
    content = repr((version.name, sorted(record.checksums.items())))
    return dg.DataVersion(hashlib.sha256(content.encode()).hexdigest()[:16])


def cell(value: Any) -> str:
    """A value as people write it. Amounts get thousands separators, and never an exponent."""
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if abs(value) >= 10_000:
        return f"{value:,.0f}"
    return f"{value:,.2f}" if abs(value) >= 10 else f"{value:.4g}"
