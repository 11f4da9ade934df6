"""Running steps on Celery workers: `celery -A mmm_pipeline_assets.cluster worker`."""

import os

import dagster as dg
from dagster_celery import celery_executor
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task

from mmm_pipeline.store import Project

from .heartbeat import watched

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


app = make_app({"broker": os.environ["MMM_BROKER"], "backend": os.environ["MMM_BROKER"]})
app.conf.update(SETTINGS, task_default_queue="dagster")
execute_plan = create_task(app)
