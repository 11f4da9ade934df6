"""The scorecard's checks as Dagster asset checks.

They are not declared as partitioned, because the UI then shows a check as failed for as long as
any version ever failed it or had a run fail. Instead each result is tied to one version's
scorecard: the UI shows those of the latest, and the others as history.
"""

from collections.abc import Iterator
from typing import Any

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData,
)

from mmm_pipeline import review
from mmm_pipeline.store import Version

from . import runs
from .metadata import cell
from .versioned import ProjectResource, plain_failures

SCORECARD = dg.AssetKey("scorecard")


@dg.multi_asset_check(
    specs=[
        dg.AssetCheckSpec(name, asset=SCORECARD, description=check.measure.__doc__)
        for name, check in review.all_checks().items()
    ],
    can_subset=True,
)
def scorecard_checks(
    context: dg.AssetCheckExecutionContext, project: ProjectResource
) -> Iterator[Any]:
    """The stored results of the run's version, or else of the latest scorecard's."""
    name = runs.version_of(runs.reloaded(context.instance, context.run))
    own = dg.AssetRecordsFilter(SCORECARD, asset_partitions=[name] if name else None)
    for record in context.instance.fetch_materializations(own, limit=1).records:
        with plain_failures():
            found = evaluations(
                project.open().version(record.partition_key or ""), context.instance
            )
        yield from (e for e in found if e.asset_check_key in context.selected_asset_check_keys)


def evaluations(version: Version, instance: dg.DagsterInstance) -> list[dg.AssetCheckEvaluation]:
    """The checks that applied to a version with a materialised scorecard. The rest show as skipped."""
    latest = dg.AssetRecordsFilter(SCORECARD, asset_partitions=[version.name])
    (record,) = instance.fetch_materializations(latest, limit=1).records
    target = AssetCheckEvaluationTargetMaterializationData(
        storage_id=record.storage_id, run_id=record.run_id, timestamp=record.timestamp
    )
    severities = {"fail": dg.AssetCheckSeverity.ERROR}
    return [
        dg.AssetCheckEvaluation(
            asset_key=SCORECARD,
            check_name=row["check"],
            passed=row["status"] == "pass",
            severity=severities.get(row["status"], dg.AssetCheckSeverity.WARN),
            description=row["message"],
            metadata={"version": version.name}
            | {key: cell(value) for key, value in row.items() if value is not None},
            target_materialization_data=target,
        )
        for row in version.read_json("scorecard")["checks"]
        if row["status"] != "skipped"
    ]
