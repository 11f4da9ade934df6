"""Materialising one version in this process, for the command line."""

import dagster as dg

from mmm_pipeline.errors import InputError
from mmm_pipeline.stages import stages_up_to
from mmm_pipeline.store import Project, Version

from .cron import check_cron
from .graph import ASSETS
from .instance import open_instance
from .versioned import CAUSE, MODEL_VERSIONS, ProjectResource


def materialise(project: Project, version: Version, only: str | None) -> None:
    """Run every asset, or those up to `only`. A withheld version is a result, not an error."""
    names = [stage.name for stage in stages_up_to(only or "published")]
    check_cron(version.spec.refresh)
    with open_instance(project) as instance:
        instance.add_dynamic_partitions(str(MODEL_VERSIONS.name), [version.name])
        result = dg.materialize(
            ASSETS,
            selection=dg.AssetSelection.assets(*names),
            partition_key=version.name,
            instance=instance,
            resources={"project": ProjectResource(root=str(project.root.resolve()))},
            run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
            raise_on_error=False,
        )
    for event in result.get_step_failure_events():
        failure = event.step_failure_data
        plain = failure.user_failure_data
        cause = plain.metadata[CAUSE].value if plain else None
        if plain and cause != "withheld":
            raise (InputError if cause == "bad input" else OSError)(plain.description)
        if not plain:
            raise RuntimeError(f"{event.step_key} failed.\n{failure.error}")
    if not result.success and not result.get_step_failure_events():
        raise OSError("The run was interrupted. Run it again to finish it.")
