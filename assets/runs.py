"""What a run is for, as its tags say, and telling the webhook how it ended."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from mmm_pipeline.store import Project
from mmm_pipeline.store.project import VERSION_NAME
from mmm_pipeline.store.refresh_settings import refresh_settings
from mmm_pipeline.store.version import model_of
from mmm_pipeline.webhook import notify

PARTITION_TAG = "dagster/partition"
MODEL_TAG = "mmm/model"
VERSION_TAG = "mmm/version"
"""The version that a run works on, or that it leaves to the refresh that follows it."""
HANDED_OVER_TAG = "mmm/handed_over"
"""Marks a run that is followed by a refresh of its model's current files."""
IF_CHANGED_TAG = "mmm/if_changed"
"""Marks a run of `new_version` that is followed by a refresh only if there is work to do."""
REPORTED_TAG = "mmm/reported"
CALLER_REPORTS_TAG = "mmm/command"
"""Marks a run of `mmm run`. That reports its own errors, since it may fail outside any run."""

IN_PROGRESS = [
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]


def mark(instance: dg.DagsterInstance, run: dg.DagsterRun, tag: str) -> None:
    """Tag a run with its own id, since a re-execution inherits tags but must not inherit a mark."""
    instance.add_run_tags(run.run_id, {tag: run.run_id})


def is_marked(run: dg.DagsterRun, tag: str) -> bool:
    return run.tags.get(tag) == run.run_id


def reloaded(instance: dg.DagsterInstance, run: dg.DagsterRun) -> dg.DagsterRun:
    """The run with the status and tags that it has now."""
    return instance.get_run_by_id(run.run_id) or run


def unfinished_runs(instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    statuses = [dg.DagsterRunStatus.QUEUED, *IN_PROGRESS]
    return list(instance.get_runs(dg.RunsFilter(statuses=statuses)))


def busy_partitions(instance: dg.DagsterInstance) -> set[str]:
    """The versions that a run is working on or waiting for."""
    return {key for run in unfinished_runs(instance) if (key := run.tags.get(PARTITION_TAG))}


def version_of(run: dg.DagsterRun) -> str | None:
    name = run.tags.get(VERSION_TAG) or run.tags.get(PARTITION_TAG, "")
    return name if re.fullmatch(VERSION_NAME, name) else None


def model_for(run: dg.DagsterRun) -> str | None:
    """The model that a run is for; None for a run of other code that shares the instance."""
    version = version_of(run)
    return model_of(version) if version else run.tags.get(MODEL_TAG)


def tags_for(version: str) -> dict[str, str]:
    """The tags of a run that works on this version, even if its model's files change meanwhile."""
    return {MODEL_TAG: model_of(version), VERSION_TAG: version}


def report(
    project: Project, instance: dg.DagsterInstance, run: dg.DagsterRun, event: str, message: str
) -> None:
    """Tell the model's webhook that a run `failed` or was `withheld`, once per run."""
    run = reloaded(instance, run)
    if not (model := model_for(run)) or is_marked(run, REPORTED_TAG):
        return
    mark(instance, run, REPORTED_TAG)
    settings = refresh_settings(project, model)
    if problem := notify(settings, version_of(run) or model, event, message):
        instance.report_engine_event(problem, run)


@contextmanager
def reporting(
    project: Project, context: dg.OpExecutionContext | dg.AssetExecutionContext
) -> Iterator[None]:
    """Report the block's failure at once, whether or not a daemon is watching."""
    try:
        yield
    except Exception as error:
        if not is_marked(context.run, CALLER_REPORTS_TAG):
            report(project, context.instance, context.run, "failed", str(error))
        raise
