"""Materialising one version in this process, for the command line."""

import uuid

import dagster as dg

from mmm_pipeline.errors import InputError
from mmm_pipeline.stages import stages_up_to
from mmm_pipeline.store import Project, Version

from . import runs
from .checks import scorecard_checks
from .graph import ASSETS
from .heartbeat import alive, fail_dead_runs
from .instance import open_instance
from .versioned import CAUSE, PARTITIONS, ProjectResource


def materialise(project: Project, version: Version, only: str | None) -> None:
    """Run every asset, or those up to `only`. The caller tells the webhook of what this raises."""
    wanted = [dg.AssetKey(stage.name) for stage in stages_up_to(only or "published")]
    job = dg.Definitions(
        assets=ASSETS,
        asset_checks=[scorecard_checks],
        jobs=[dg.define_asset_job("refresh")],
        resources={"project": ProjectResource(root=str(project.root.resolve()))},
    ).resolve_job_def("refresh")
    run_id = str(uuid.uuid4())
    with open_instance(project) as instance, alive(project, run_id):
        fail_dead_runs(project, instance)
        instance.add_dynamic_partitions(PARTITIONS, [version.name])
        result = job.execute_in_process(
            run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
            instance=instance,
            partition_key=version.name,
            raise_on_error=False,
            asset_selection=wanted if only else None,
            run_id=run_id,
            tags=runs.tags_for(version.name) | {runs.CALLER_REPORTS_TAG: run_id},
        )
    for event in result.get_step_failure_events():
        failure = event.step_failure_data
        if plain := failure.user_failure_data:
            bad_input = plain.metadata[CAUSE].value == "bad input"
            raise (InputError if bad_input else OSError)(plain.description)
        if failure.error and failure.error.cls_name != "DagsterExecutionInterruptedError":
            raise RuntimeError(f"{event.step_key} failed.\n{failure.error}")
    if not result.success:
        raise OSError("The run was interrupted. Run it again to finish it.")
