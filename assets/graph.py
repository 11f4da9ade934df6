"""Each stage as an asset that is partitioned by model version."""

import os
from collections.abc import Iterator
from typing import Any, cast

import dagster as dg
from dagster._core.definitions.source_asset import SYSTEM_METADATA_KEY_SOURCE_ASSET_OBSERVATION

from mmm_pipeline.stages import STAGES, Stage, run_stage
from mmm_pipeline.stages.declaration import COULD_NOT_RUN
from mmm_pipeline.store import Project, Version

from . import runs
from .choosing import version_for
from .metadata import column_schema, data_version, describe
from .mirror import live_metadata
from .versioned import MODEL_VERSIONS, ProjectResource, plain_failures


def _asset(stage: Stage) -> dg.AssetsDefinition:
    @dg.asset(
        name=stage.name,
        description=stage.description,
        group_name=stage.group,
        deps=[dep.name for dep in stage.deps],
        partitions_def=MODEL_VERSIONS,
        metadata=column_schema(stage.name),
        dagster_type=cast(dg.DagsterType, dg.Nothing),
        output_required=False,
    )
    def asset(context: dg.AssetExecutionContext, project: ProjectResource) -> Iterator[Any]:
        opened = project.open()
        with runs.reporting(opened, context), plain_failures():
            if not (version := version_for(context, opened)):
                return
            if os.environ.get("MMM_BROKER"):
                from .cluster import refuse_repeated_killer

                refuse_repeated_killer(context, version, stage)
            record = run_stage(stage, version)
            if held_back := record.facts.get("held_back"):
                _report_if_withheld(context, opened, version)
                events = _not_done(context, "not live", str(held_back))
            elif record.skipped:
                label = "error" if record.skipped.startswith(COULD_NOT_RUN) else "skipped"
                events = _not_done(context, label, record.skipped)
            else:
                metadata = describe(version, stage.name, record)
                metadata |= live_metadata(opened) if stage.name == "published" else {}
                events = [
                    dg.MaterializeResult(
                        metadata=metadata, data_version=data_version(version, record)
                    )
                ]
        yield from events

    return asset


def _not_done(context: dg.AssetExecutionContext, label: str, reason: str) -> list[Any]:
    """Events that let the steps downstream go on, without showing this asset as materialised."""
    # Dagster's cache would keep a failure of an earlier run until there is a materialisation.
    context.instance.wipe_asset_cached_status([context.asset_key])
    return [
        dg.AssetObservation(
            context.asset_key, partition=context.partition_key, metadata={label: reason}
        ),
        # Leaving the output out would skip all that follows. This key withholds just its event.
        dg.Output(None, metadata={SYSTEM_METADATA_KEY_SOURCE_ASSET_OBSERVATION: True}),
    ]


def _report_if_withheld(
    context: dg.AssetExecutionContext, project: Project, version: Version
) -> None:
    """A withheld version is a result. Failing its run would show its skipped assets as failed."""
    if version.verdict == "fail":
        failed = [
            row for row in version.read_json("scorecard")["checks"] if row["status"] == "fail"
        ]
        reasons = " ".join(f"{row['message']} {row['action']} ({row['check']})" for row in failed)
        context.log.error(message := f"{version.name} is withheld. {reasons}")
        context.instance.add_run_tags(context.run.run_id, {"mmm/withheld": "true"})
        runs.report(project, context.instance, context.run, "withheld", message)


ASSETS = [_asset(stage) for stage in STAGES.values()]
