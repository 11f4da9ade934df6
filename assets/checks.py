"""The scorecard's checks as Dagster asset checks."""

import warnings

import dagster as dg

from mmm_pipeline import review
from mmm_pipeline.store import Version

from .versioned import MODEL_VERSIONS


def check_specs() -> list[dg.AssetCheckSpec]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", dg.PreviewWarning)  # Checks by partition are in preview.
        return [
            dg.AssetCheckSpec(
                name,
                asset="scorecard",
                description=check.measure.__doc__,
                partitions_def=MODEL_VERSIONS,
            )
            for name, check in review.all_checks().items()
        ]


def check_results(version: Version) -> list[dg.AssetCheckResult]:
    rows = {row["check"]: row for row in version.read_json("scorecard")["checks"]}
    other = {"status": "skipped", "message": "It belongs to another template."}
    return [
        dg.AssetCheckResult(
            check_name=name,
            passed=row["status"] in ("pass", "skipped"),
            severity=dg.AssetCheckSeverity.ERROR
            if row["status"] == "fail"
            else dg.AssetCheckSeverity.WARN,
            description=row["message"],
            metadata={key: value for key, value in row.items() if value is not None},
        )
        for name, row in ((name, rows.get(name, other)) for name in review.all_checks())
    ]
