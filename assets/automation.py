"""Refreshes that start by themselves: on a schedule, on new files, or after `new_version`."""

import json
from collections.abc import Iterator

import dagster as dg

from mmm_pipeline.errors import InputError
from mmm_pipeline.spec.operations import Refresh
from mmm_pipeline.store import Project
from mmm_pipeline.webhook import notify

from .cron import check_cron
from .jobs import VERSION_TAG, add_version, new_version, refresh

SETTLE_SECONDS = 30
DAILY = "0 6 * * *"


def _request(project: Project, model: str, instance: dg.DagsterInstance) -> dg.RunRequest | None:
    """A run if the spec or its files changed, or if the last refresh did not finish."""
    latest, now = project.latest(model), project.describe(model)
    if (
        latest
        and (was := latest.manifest)
        and (was.spec_hash, was.data_hash) == (now.spec_hash, now.data_hash)
    ):
        waiting = dg.RunsFilter(
            tags={"dagster/partition": latest.name},
            statuses=[
                dg.DagsterRunStatus.QUEUED,
                dg.DagsterRunStatus.STARTING,
                dg.DagsterRunStatus.STARTED,
            ],
        )
        if "published" in was.stages or instance.get_runs_count(waiting):
            return None
    return dg.RunRequest(partition_key=add_version(project, model, instance).name)


def schedules(project: Project) -> Iterator[dg.ScheduleDefinition]:
    """One per spec with a cron line. A broken spec gets a daily one, whose ticks fail in plain sight."""
    for number, model in enumerate(project.models()):
        try:
            check_cron(settings := project.spec(model).refresh)
            name = model
        except InputError:
            settings, name = Refresh(cron=DAILY), f"broken_spec_{number + 1}"
        if settings.cron:
            yield _schedule(project, model, settings, f"refresh_{name.replace('-', '__')}")


def _schedule(project: Project, model: str, settings: Refresh, name: str) -> dg.ScheduleDefinition:
    def tick(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        try:
            if not project.spec(model).refresh.cron:
                return dg.SkipReason("The spec has no cron line. Reload the definitions.")
            return _request(project, model, context.instance) or dg.SkipReason(
                "Nothing has changed."
            )
        except InputError as error:
            notify(settings, model, "failed", str(error))
            raise

    return dg.ScheduleDefinition(
        name=name,
        description=f"Refresh {model} if its spec or files have changed.",
        job=refresh,
        cron_schedule=settings.cron,
        execution_timezone=settings.timezone,
        execution_fn=tick,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )


def new_files_sensor(project: Project) -> dg.SensorDefinition:
    @dg.sensor(
        job=refresh,
        minimum_interval_seconds=SETTLE_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def new_files(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Refresh the models with `refresh.on_new_files`, once their files have stopped changing."""
        before, requests, problems = json.loads(context.cursor or "{}"), [], []
        after: dict[str, tuple] = {}
        for model in project.models():
            settings = Refresh()
            try:
                if not (settings := project.spec(model).refresh).on_new_files:
                    continue
                state = project.file_state(model)
                last_seen, last_handled = before.get(model, (None, None))
                after[model] = state, state if state == last_seen else last_handled
                if state == last_seen and state != last_handled:
                    requests.append(_request(project, model, context.instance))
            except (InputError, OSError) as error:
                problems.append(f"{model}: {error}")
                context.log.error(problems[-1])
                after[model] = None, str(error)
                if before.get(model, (None, None))[1] != str(error):
                    notify(settings, model, "failed", str(error))
        runs = [request for request in requests if request]
        skip = None if runs else " ".join(problems) or "No files have changed and settled."
        return dg.SensorResult(runs, skip_reason=skip, cursor=json.dumps(after))

    return new_files


@dg.run_status_sensor(
    run_status=dg.DagsterRunStatus.SUCCESS,
    monitored_jobs=[new_version],
    request_job=refresh,
    minimum_interval_seconds=5,
    default_status=dg.DefaultSensorStatus.RUNNING,
)
def after_new_version(context: dg.RunStatusSensorContext) -> dg.RunRequest:
    """Refresh the version that `new_version` made."""
    return dg.RunRequest(partition_key=context.dagster_run.tags[VERSION_TAG])
