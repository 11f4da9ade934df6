"""Knowing that a run's process is alive, and failing the runs whose process is not.

Each run's process holds a lock file, which the system releases however the process ends.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import dagster as dg
from filelock import FileLock

from mmm_pipeline.errors import InputError
from mmm_pipeline.store import Project
from mmm_pipeline.store.progress import is_held

from . import runs

DIED_TAG = "mmm/died"
DIED = "The run's process died. It was killed, ran out of memory, or lost its terminal or machine."
MAX_DEATHS = 3
"""How often one stage may take its process down before its run is left failed."""
SILENCE_SECONDS = 120
"""How long a run that never took its lock may log nothing before it counts as dead."""


def _folder(project: Project) -> Path:
    return project.data / "versions" / ".runs"


@contextmanager
def alive(project: Project, run_id: str) -> Iterator[None]:
    """Show that this process is running the run."""
    started = _folder(project) / f"{run_id}.started"
    lock = FileLock(started.with_suffix(".lock"))
    with lock:
        started.touch()  # A lock's file appears before it is held, so it cannot be the sign.
        try:
            yield
        finally:
            _forget(started)


def _forget(started: Path) -> None:
    started.unlink(missing_ok=True)
    started.with_suffix(".lock").unlink(missing_ok=True)


def watched(project: Project, executor: dg.ExecutorDefinition) -> dg.ExecutorDefinition:
    """The executor, with its runs shown to be alive and their versions kept from pruning."""
    create = executor.executor_creation_fn
    assert create
    return dg.ExecutorDefinition(
        name=executor.name,
        config_schema=executor.config_schema.as_field(),
        requirements=executor.get_requirements,
        executor_creation_fn=lambda context: _Watched(project, create(context)),
    )


class _Watched(dg.Executor):
    def __init__(self, project: Project, executor: dg.Executor) -> None:
        self._project, self._executor = project, executor

    def __getattr__(self, name: str) -> Any:
        return getattr(self._executor, name)

    @property
    def retries(self) -> Any:
        return self._executor.retries

    def execute(self, plan_context: Any, execution_plan: Any) -> Iterator[dg.DagsterEvent]:
        project, run = self._project, plan_context.dagster_run
        with alive(project, run.run_id), ExitStack() as stack:
            with suppress(InputError):  # The run is for no version, or for one that it will make.
                stack.enter_context(project.holding(project.version(runs.version_of(run) or "")))
            yield from self._executor.execute(plan_context, execution_plan)


def fail_dead_runs(project: Project, instance: dg.DagsterInstance) -> list[str | None]:
    """End the runs whose process has gone, which frees the queue. Returns their models."""
    models = []
    with FileLock(_folder(project) / "checking"):
        abandoned = {
            started.stem: started
            for started in _folder(project).glob("*.started")
            if not is_held(started.with_suffix(".lock")) and started.exists()
        }
        for run in instance.get_runs(dg.RunsFilter(statuses=runs.IN_PROGRESS)):
            if run.run_id not in abandoned and not _is_silent(project, instance, run):
                continue
            if run.status == dg.DagsterRunStatus.CANCELING:
                instance.report_run_canceled(run, DIED)
                continue
            runs.mark(instance, run, DIED_TAG)
            instance.report_run_failed(run, DIED)
            runs.report(project, instance, run, "failed", DIED)
            models.append(runs.model_for(run))
        for started in abandoned.values():
            _forget(started)
    return models


def _is_silent(project: Project, instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    """For a run of ours that holds no lock: one killed while starting, or begun by an older release."""
    if not runs.model_for(run) or (_folder(project) / f"{run.run_id}.started").exists():
        return False
    with suppress(InputError):
        if project.version(runs.version_of(run) or "").progress.is_running:
            return False
    last = instance.get_records_for_run(run.run_id, limit=1, ascending=False).records
    return bool(last) and time.time() - last[0].timestamp > SILENCE_SECONDS
