"""The sensor that fails dead runs, resumes them, and tells the webhook of every failure."""

import time
from datetime import UTC, datetime

import dagster as dg

from mmm_pipeline.errors import InputError
from mmm_pipeline.store import Project

from . import runs
from .heartbeat import DIED_TAG, MAX_DEATHS, fail_dead_runs
from .jobs import Jobs, new_version_request, refresh_request
from .versioned import is_preview

DEATHS_TAG = "mmm/deaths"
"""How many stages were finished when a run was resumed, and how many runs had died there."""
OVERLAP_SECONDS = 60


def recovery_sensor(project: Project, jobs: Jobs) -> dg.SensorDefinition:
    # Not a run-status sensor: those miss what failed before their first tick, and cannot tell a
    # preview from a tick.
    @dg.sensor(
        jobs=[jobs.refresh, jobs.new_version],
        minimum_interval_seconds=1,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def recover_runs(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Fail runs whose process died and resume them, and tell the webhook of every failure."""
        instance, now = context.instance, time.time()
        if not is_preview(context):
            fail_dead_runs(project, instance)
        since = datetime.fromtimestamp(float(context.cursor or 0), UTC)
        failed = dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE], updated_after=since)
        busy, requests = runs.busy_partitions(instance), dict[str | None, dg.RunRequest]()
        for run in instance.get_runs(failed):
            # At the first tick, failures that are merely old are neither news nor to be resumed.
            if not runs.model_for(run) or not (context.cursor or runs.is_marked(run, DIED_TAG)):
                continue
            told = runs.is_marked(run, runs.REPORTED_TAG) or runs.is_marked(
                run, runs.CALLER_REPORTS_TAG
            )
            if not told and not is_preview(context):
                runs.report(project, instance, run, "failed", _why_it_failed(instance, run))
            if (
                _was_killed(run)
                and runs.version_of(run) not in busy
                and (request := _resumption(project, run))
            ):
                requests.setdefault(runs.version_of(run) or runs.model_for(run), request)
        return dg.SensorResult(
            list(requests.values()),
            skip_reason=None if requests else "No run needs resuming.",
            cursor=str(now - OVERLAP_SECONDS),
        )

    return recover_runs


def _was_killed(run: dg.DagsterRun) -> bool:
    """Stopping the UI interrupts its runs. Ctrl-C in `mmm run` is meant, and is not undone."""
    interrupted = run.tags.get("dagster/failure_reason") == "UNEXPECTED_TERMINATION"
    return runs.is_marked(run, DIED_TAG) or bool(interrupted and run.remote_job_origin)


def _resumption(project: Project, run: dg.DagsterRun) -> dg.RunRequest | None:
    """A run that finishes a killed one's work, unless that is done, superseded or hopeless."""
    model, name = runs.model_for(run), runs.version_of(run)
    if not model or run.job_name == "publish_version":  # Whoever asked for it may have moved on.
        return None
    finished, selection = 0, list(run.asset_selection or ())
    if stored := run.job_name != "new_version" and name in project.version_names(model):
        try:
            version = project.version(name or "")
            stages = version.manifest.stages
        except InputError:
            return None
        wanted = [key.to_user_string() for key in selection] or ["published"]
        if version != project.latest(model) or all(stage in stages for stage in wanted):
            return None
        finished = len(stages)
    before, _, count = run.tags.get(DEATHS_TAG, "").partition(" stages, ")
    deaths = int(count) + 1 if before == str(finished) and count.isdigit() else 1
    if deaths >= MAX_DEATHS:
        return None
    tags, key = {DEATHS_TAG: f"{finished} stages, {deaths}"}, f"resume {run.run_id}"
    if not stored:
        return new_version_request(model, key, tags)
    return refresh_request(version.name, selection, key, tags)


def _why_it_failed(instance: dg.DagsterInstance, run: dg.DagsterRun) -> str:
    kinds = {dg.DagsterEventType.STEP_FAILURE, dg.DagsterEventType.RUN_FAILURE}
    for entry in instance.all_logs(run.run_id, of_type=kinds):
        event = entry.get_dagster_event()
        error = getattr(event.event_specific_data, "error", None)
        return f"{event.message} {error.message if error else ''}".strip()
    return "The run failed."
