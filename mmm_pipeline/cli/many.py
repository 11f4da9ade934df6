"""`mmm run --all`: every model, in dependency order and across the cores."""

import multiprocessing
import traceback
from collections.abc import Iterator
from contextlib import suppress
from graphlib import TopologicalSorter
from multiprocessing.connection import Connection, wait
from typing import Any

from mmm_pipeline.errors import InputError
from mmm_pipeline.runtime import collect_rarely
from mmm_pipeline.store import Project
from mmm_pipeline.store.refresh_settings import refresh_settings
from mmm_pipeline.webhook import notify

from .common import BAD_INPUT, FAILED, WITHHELD, plain_message, show_warnings
from .refreshing import is_withheld, refresh, result_of

DIED = "Its process died. It was killed, or ran out of memory."

type Outcome = dict[str, Any]
"""A model's `exit_code`, with either its `error` or what `--json` prints and `changed`."""


def refresh_all(project: Project, only: str | None, jobs: int) -> Iterator[tuple[str, Outcome]]:
    """Each model with its outcome, as it finishes.

    A worker takes one model after another, so that libraries are imported once per core. Unlike in
    a process pool, a worker that dies takes only its own model with it.
    """
    order = TopologicalSorter({model: _needs(project, model) for model in project.models()})
    order.prepare()
    ready: list[str] = []
    idle: list[Connection] = []
    working: dict[Any, str] = {}
    try:
        while order.is_active():
            ready += order.get_ready()
            while ready and len(working) < jobs:
                worker = idle.pop() if idle else _start_worker(project, only)
                working[worker] = ready.pop(0)
                with suppress(OSError):  # Its death is noticed below.
                    worker.send(working[worker])
            for finished in wait(working):
                assert isinstance(finished, Connection)
                model = working.pop(finished)
                try:
                    outcome = finished.recv()
                    idle.append(finished)
                except (EOFError, OSError):
                    outcome = {"exit_code": FAILED, "error": _after_death(project, model)}
                order.done(model)
                yield model, outcome
    finally:
        for worker in [*idle, *working]:
            worker.close()


def _needs(project: Project, model: str) -> list[str]:
    """The geo tests that a model names. A spec that cannot be read fails in its own turn."""
    try:
        linked = project.spec(model).linked_models()
        return [name for name in linked if project.spec(name).template == "geo_lift"]
    except (InputError, OSError):
        return []


def _start_worker(project: Project, only: str | None) -> Connection:
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(target=_work, args=(theirs, project, only)).start()
    theirs.close()
    return ours


def _work(parent: Connection, project: Project, only: str | None) -> None:
    collect_rarely()
    show_warnings()
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        while True:
            parent.send(_outcome(project, parent.recv(), only))


def _outcome(project: Project, model: str, only: str | None) -> Outcome:
    try:
        version, changed = refresh(project, project.choose_model(model), only, quiet=True)
        result = result_of(project, version)
    except Exception as error:
        code = BAD_INPUT if isinstance(error, InputError) else FAILED
        return {"exit_code": code, "error": plain_message(error) or traceback.format_exc()}
    return result | {"changed": changed, "exit_code": WITHHELD if is_withheld(result, only) else 0}


def _after_death(project: Project, model: str) -> str:
    """Fail the dead worker's run, and make sure that the webhook hears of it."""
    from mmm_pipeline_assets.heartbeat import fail_dead_runs
    from mmm_pipeline_assets.instance import open_instance

    with open_instance(project) as instance:
        if model not in fail_dead_runs(project, instance):
            notify(refresh_settings(project, model), model, "failed", DIED)
    return DIED
