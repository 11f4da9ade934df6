"""What an analyst launches from the UI: make a version, refresh it, publish it."""

import os

import dagster as dg

from mmm_pipeline.store import Project, Publisher, Version

from .versioned import MODEL_VERSIONS, ProjectResource, plain_failures

VERSION_TAG = "mmm/version"


def executor() -> dg.ExecutorDefinition:
    """Steps share one process and its imports, unless MMM_BROKER names a Celery broker."""
    if not os.environ.get("MMM_BROKER"):
        return dg.in_process_executor
    from .cluster import cluster_executor

    return cluster_executor()


refresh = dg.define_asset_job(
    "refresh",
    description="Every asset of one model version.",
    config={"loggers": {"console": {"config": {"log_level": "INFO"}}}},
)


def add_version(project: Project, model: str, instance: dg.DagsterInstance) -> Version:
    """Snapshot a model's files, and make that version a partition."""
    version = project.register(model)
    instance.add_dynamic_partitions(str(MODEL_VERSIONS.name), [version.name])
    return version


class WhichModel(dg.Config):
    model: str = ""
    """A spec in data/models. Leave it empty for the only one, or the one called main."""


class WhichVersion(dg.Config):
    version: str
    """A finished version, such as main-0123456789ab."""
    reason: str = ""
    """Why. It is recorded, and is required if the version failed its scorecard."""


@dg.op
def make_version(
    context: dg.OpExecutionContext, config: WhichModel, project: ProjectResource
) -> None:
    with plain_failures():
        opened = project.open()
        version = add_version(opened, opened.choose_model(config.model or None), context.instance)
    context.instance.add_run_tags(context.run.run_id, {VERSION_TAG: version.name})
    context.log.info(f"The version is {version.name}. Its refresh starts in a moment.")


@dg.op
def publish(context: dg.OpExecutionContext, config: WhichVersion, project: ProjectResource) -> None:
    with plain_failures():
        version = project.open().version(config.version.strip())
        Publisher(project.open(), version.model).publish(version, config.reason or None)
    metadata = {"live": version.name, "reason": config.reason}
    context.log_event(
        dg.AssetMaterialization("published", partition=version.name, metadata=metadata)
    )


@dg.job(executor_def=dg.in_process_executor)
def new_version() -> None:
    """Make a version from a model's files as they are now. Its refresh follows by itself."""
    make_version()


@dg.job(executor_def=dg.in_process_executor)
def publish_version() -> None:
    """Roll back to an earlier version, or publish a withheld one with a reason."""
    publish()
