"""Refreshes that start by themselves: on a schedule, on new files, or after `new_version`.

A tick only asks for a run of `new_version`. That run takes the snapshot, or says why it cannot.
"""

import json
import re
from collections.abc import Iterator

import dagster as dg

from mmm_pipeline.errors import InputError
from mmm_pipeline.spec.base import MODEL_NAME
from mmm_pipeline.spec.operations import Refresh
from mmm_pipeline.stages import stages_up_to
from mmm_pipeline.store import Project
from mmm_pipeline.store.refresh_settings import refresh_settings, remembered_settings

from . import runs
from .cron import check_cron
from .jobs import Jobs, new_version_request, refresh_request

SETTLE_SECONDS = 30
DAILY = "0 6 * * *"
IF_CHANGED = {runs.IF_CHANGED_TAG: "true"}


def _is_due(project: Project, model: str, instance: dg.DagsterInstance) -> bool:
    """Whether the inputs may have changed or cannot be read, or the last refresh did not finish."""
    waiting = [run for run in runs.unfinished_runs(instance) if runs.model_for(run) == model]
    if any(run.job_name == "new_version" for run in waiting):
        return False
    try:
        check_cron(project.spec(model).refresh)
        if project.query_results(model):
            return True  # Only its queries can tell, and they may take longer than a tick has.
        latest, now = project.latest(model), project.describe(model)
        was = latest.manifest if latest else None
    except (InputError, OSError):
        return True
    if not was or (was.spec_hash, was.data_hash) != (now.spec_hash, now.data_hash):
        return True
    return "published" not in was.stages and was.version not in map(runs.version_of, waiting)


def schedules(project: Project, jobs: Jobs) -> Iterator[dg.ScheduleDefinition]:
    """One per spec with a cron line. It keeps its name, and so its pause, if the spec breaks."""
    for model in project.models():
        settings = refresh_settings(project, model)
        try:
            check_cron(settings)
        except InputError:
            before = remembered_settings(project, model)
            settings = before if before.cron else Refresh(cron=DAILY, paused=settings.paused)
        if settings.cron and re.fullmatch(MODEL_NAME, model):
            yield _schedule(project, jobs, model, settings)


def _schedule(project: Project, jobs: Jobs, model: str, settings: Refresh) -> dg.ScheduleDefinition:
    def tick(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if not refresh_settings(project, model).cron:
            return dg.SkipReason("The spec has no cron line. Reload the definitions.")
        if not _is_due(project, model, context.instance):
            return dg.SkipReason("Nothing has changed.")
        return new_version_request(model, tags=IF_CHANGED)

    return dg.ScheduleDefinition(
        name=f"refresh_{model.replace('-', '__')}",
        description=f"Refresh {model} if its spec or files have changed.",
        job=jobs.new_version,
        cron_schedule=settings.cron,
        execution_timezone=settings.timezone,
        execution_fn=tick,
        default_status=dg.DefaultScheduleStatus["STOPPED" if settings.paused else "RUNNING"],
    )


def new_files_sensor(project: Project, jobs: Jobs) -> dg.SensorDefinition:
    @dg.sensor(
        job=jobs.new_version,
        minimum_interval_seconds=SETTLE_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def new_files(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Refresh the models with `refresh.on_new_files`, once their files have stopped changing."""
        before, after, requests = json.loads(context.cursor or "{}"), {}, []
        for model in project.models():
            if not refresh_settings(project, model).on_new_files:
                continue
            try:
                state = project.file_state(model)
            except (InputError, OSError) as error:
                state = str(error)
            last_seen, last_handled = before.get(model, (None, None))
            after[model] = state, state if state == last_seen else last_handled
            if state == last_seen != last_handled and _is_due(project, model, context.instance):
                requests.append(new_version_request(model, tags=IF_CHANGED))
        skip = None if requests else "No files have changed and settled."
        return dg.SensorResult(requests, skip_reason=skip, cursor=json.dumps(after))

    return new_files


def follow_up_sensor(jobs: Jobs) -> dg.SensorDefinition:
    @dg.run_status_sensor(
        run_status=dg.DagsterRunStatus.SUCCESS,
        request_jobs=[jobs.refresh, jobs.new_version],
        minimum_interval_seconds=1,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def after_new_version(context: dg.RunStatusSensorContext) -> dg.RunRequest | None:
        """Refresh the version that a run made from its model's current files."""
        run = context.dagster_run
        if not runs.is_marked(run, runs.HANDED_OVER_TAG):
            return None
        if not (version := run.tags.get(runs.VERSION_TAG)):
            return new_version_request(run.tags[runs.MODEL_TAG])
        if version in runs.busy_partitions(context.instance):
            return None
        # Someone who asked for the panel alone must not get a publication.
        asked = [key.to_user_string() for key in run.asset_selection or ()]
        needed = {dg.AssetKey(stage.name) for name in asked for stage in stages_up_to(name)}
        return refresh_request(version, needed)

    return after_new_version
