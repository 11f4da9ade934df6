"""Each stage as an asset that is partitioned by model version."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from mmm_pipeline.stages import STAGES, Stage, run_stage
from mmm_pipeline.store import Version

from .checks import check_results, check_specs
from .metadata import column_schema, describe
from .versioned import CAUSE, MODEL_VERSIONS, ProjectResource, opened


def _asset(stage: Stage) -> dg.AssetsDefinition:
    graded = stage.name == "scorecard"

    @dg.asset(
        name=stage.name,
        description=stage.description,
        group_name=stage.group,
        deps=[dep.name for dep in stage.deps],
        partitions_def=MODEL_VERSIONS,
        metadata=column_schema(stage.name),
        check_specs=check_specs() if graded else (),
    )
    def asset(
        context: dg.AssetExecutionContext, project: ProjectResource
    ) -> Iterator[dg.MaterializeResult[Any]]:
        with opened(context, project) as version:
            record = run_stage(stage, version)
            if record.facts.get("held_back") and version.verdict == "fail":
                raise _withheld(version)
            metadata = describe(version, record, stage.name)
            checks = check_results(version) if graded else []
        yield dg.MaterializeResult(metadata=metadata, check_results=checks)

    return asset


def _withheld(version: Version) -> dg.Failure:
    failed = [row for row in version.read_json("scorecard")["checks"] if row["status"] == "fail"]
    reasons = " ".join(f"{row['message']} {row['action']} ({row['check']})" for row in failed)
    return dg.Failure(
        f"{version.name} is withheld. {reasons}", {CAUSE: "withheld"}, allow_retries=False
    )


ASSETS = [_asset(stage) for stage in STAGES.values()]
