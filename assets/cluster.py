"""Running steps on Celery workers: `celery -A mmm_pipeline_assets.cluster worker`."""

import os

import dagster as dg
from dagster_celery import celery_executor
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task

from mmm_pipeline.stages import Stage
from mmm_pipeline.store import Project, Version
from mmm_pipeline.store.progress import is_held

from .heartbeat import MAX_DEATHS, watched

# A step is acknowledged only once it is done, so a dead worker's step goes to another. Running one
# twice is harmless, as the second finds the first one's result.
SETTINGS = {
    "task_acks_late": True,
    "task_reject_on_worker_lost": True,
    "worker_prefetch_multiplier": 1,
    "broker_transport_options": {
        "visibility_timeout": int(os.environ.get("MMM_REDELIVER_SECONDS", 1_800))
    },
}


def cluster_executor(project: Project) -> dg.ExecutorDefinition:
    """The broker is named by its variable, so that its password stays out of the UI."""
    redis = {"env": "MMM_BROKER"}
    return watched(project, celery_executor).configured(
        {"broker": redis, "backend": redis, "config_source": SETTINGS}
    )


def refuse_repeated_killer(
    context: dg.AssetExecutionContext, version: Version, stage: Stage
) -> None:
    """Fail a step that has taken MAX_DEATHS workers down, which Celery would deliver without end."""
    log = context.instance.all_logs(context.run.run_id, of_type=dg.DagsterEventType.STEP_START)
    earlier = sum(entry.step_key == stage.name for entry in log) - 1
    # A step that is merely slow is delivered again too. Its first worker then still has the lock.
    slow = is_held(version.progress.lock(stage.name).lock_file)
    if earlier >= MAX_DEATHS and not slow and stage.name not in version.manifest.stages:
        raise OSError(
            f"{stage.name} took its worker down {earlier} times, so it is not tried again. "
            "The usual cause is too little memory on the workers."
        )


app = make_app({"broker": os.environ["MMM_BROKER"], "backend": os.environ["MMM_BROKER"]})
app.conf.update(SETTINGS, task_default_queue="dagster")
execute_plan = create_task(app)
