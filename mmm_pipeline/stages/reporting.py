"""A stored version as the plain inputs that charts, the report and the workbook are made from."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from mmm_pipeline import report
from mmm_pipeline.store import Version, schemas
from mmm_pipeline.store.atomic import write_text

if TYPE_CHECKING:
    import pandas as pd


class StoredTables(Mapping[str, "pd.DataFrame"]):
    """A version's tables by name. Each is read once, when it is first used."""

    def __init__(self, version: Version) -> None:
        self._tables = version.tables
        self._names = [name for name in schemas() if self._tables.file(name).exists()]
        self._read: dict[str, pd.DataFrame] = {}

    def __getitem__(self, name: str) -> "pd.DataFrame":
        if name not in self._names:
            raise KeyError(name)
        if name not in self._read:
            self._read[name] = self._tables.read(name)
        return self._read[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def report_inputs(version: Version) -> "report.ReportInputs":
    """What the version holds so far."""
    manifest, entry = version.manifest, version.lift_entry_file
    stages = manifest.stages
    currency = stages["panel"].facts.get("currency") if "panel" in stages else None
    issues = version.read_json("priors")["issues"] if version.has_table("priors") else []
    return report.ReportInputs(
        spec=version.spec,
        tables=StoredTables(version),
        model=version.model,
        version=version.name,
        created=manifest.created,
        release=manifest.libraries["mmm-pipeline"],
        verdict=version.verdict,
        currency=str(currency) if currency else None,
        skipped={name: stage.skipped for name, stage in stages.items() if stage.skipped},
        prior_issues=[issue["message"] for issue in issues],
        lift_entry=entry.read_text("utf-8") if entry.exists() else None,
    )


def save_figures(version: Version, names: Sequence[str]) -> list[str]:
    """Store these charts as SVG for the Dagster UI. Returns those that the version has data for."""
    if not names:
        return []
    inputs = report_inputs(version)
    charts = {name: chart for name in names if (chart := report.chart(name, inputs))}
    for name, chart in charts.items():
        write_text(version.figure_file(name), chart.svg())
    return list(charts)
