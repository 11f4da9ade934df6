"""What an analyst launches from the UI: make a version, refresh it, publish it."""

import os
from collections.abc import Iterable
from typing import Any, NamedTuple

import dagster as dg

from mmm_pipeline.store import Project, Publisher, Version, choose_version

from . import runs
from .cron import accept_settings
from .heartbeat import watched
from .versioned import PARTITIONS, ProjectResource, plain_failures


def executor(project: Project) -> dg.ExecutorDefinition:
    """Steps share one process and its imports, unless MMM_BROKER names a Celery broker."""
    if not os.environ.get("MMM_BROKER"):
        return watched(project, dg.in_process_executor)
    from .cluster import cluster_executor

    return cluster_executor(project)


refresh = dg.define_asset_job("refresh", description="Every asset of one model version.")


def add_version(project: Project, model: str, instance: dg.DagsterInstance) -> Version:
    """Snapshot a model's files, and make that version a partition."""
    accept_settings(project, model)
    version = project.register(model)
    instance.add_dynamic_partitions(PARTITIONS, [version.name])
    return version


class WhichModel(dg.Config):
    model: str = ""
    """A spec in data/models. Leave it empty for the only one, or the one called main."""


class WhichVersion(dg.Config):
    version: str
    """A finished version: its name, or main@previous, main@latest or main@2026-03-02."""
    reason: str = ""
    """Why. It is recorded, and is required if the version failed its scorecard."""


@dg.op
def make_version(
    context: dg.OpExecutionContext, config: WhichModel, project: ProjectResource
) -> None:
    opened, instance = project.open(), context.instance
    with runs.reporting(opened, context), plain_failures():
        model = opened.choose_model(config.model or None)
        instance.add_run_tags(context.run.run_id, {runs.MODEL_TAG: model})
        before, version = opened.latest(model), add_version(opened, model, instance)
    instance.add_run_tags(context.run.run_id, runs.tags_for(version.name))
    unchanged = version == before and "published" in version.manifest.stages
    if unchanged and runs.IF_CHANGED_TAG in context.run.tags:
        context.log.info(f"Nothing has changed since {version.name}.")
        return
    runs.mark(instance, context.run, runs.HANDED_OVER_TAG)
    context.log.info(f"The version is {version.name}. Its refresh starts in a moment.")


@dg.op
def publish(context: dg.OpExecutionContext, config: WhichVersion, project: ProjectResource) -> None:
    opened = project.open()
    with runs.reporting(opened, context), plain_failures():
        version = choose_version(opened, config.version)
        context.instance.add_run_tags(context.run.run_id, runs.tags_for(version.name))
        Publisher(opened, version.model).publish(version, config.reason or None)
    context.log.info(f"{version.name} is live.")


class Jobs(NamedTuple):
    refresh: Any
    new_version: dg.JobDefinition
    publish_version: dg.JobDefinition


def jobs_for(project: Project) -> Jobs:
    in_process = watched(project, dg.in_process_executor)

    @dg.job(executor_def=in_process)
    def new_version() -> None:
        """Make a version from a model's files as they are now. Its refresh follows by itself."""
        make_version()

    @dg.job(executor_def=in_process)
    def publish_version() -> None:
        """Roll back to an earlier version, or publish a withheld one with a reason."""
        publish()

    return Jobs(refresh, new_version, publish_version)


def new_version_request(
    model: str, run_key: str | None = None, tags: dict[str, str] | None = None
) -> dg.RunRequest:
    """A run of `new_version`. Asking for it writes nothing, so a tick is safe to preview."""
    return dg.RunRequest(
        run_key,
        job_name="new_version",
        run_config={"ops": {"make_version": {"config": {"model": model}}}},
        tags={runs.MODEL_TAG: model} | (tags or {}),
    )


def refresh_request(
    version: str,
    assets: Iterable[dg.AssetKey],
    run_key: str | None = None,
    tags: dict[str, str] | None = None,
) -> dg.RunRequest:
    """A run of `refresh` that keeps to this version. Without `assets`, it makes them all."""
    return dg.RunRequest(
        run_key,
        job_name="refresh",
        partition_key=version,
        asset_selection=list(assets) or None,
        tags=runs.tags_for(version) | (tags or {}),
    )
