"""Runs in processes of their own, which are killed when a stage has written its files."""

import multiprocessing
import os
import signal

from helpers import mmm
from orchestration import Daemon

from mmm_pipeline.store.progress import Progress

# Children of one warm process start in a moment, where a new interpreter takes seconds.
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        "mmm_pipeline_assets.definitions",
        "mmm_pipeline_assets.launch",
        "mmm_pipeline.cli",
        "mmm_pipeline.model.fitting",
        "mmm_pipeline.panel.build",
        "mmm_pipeline.report.page",
    ]
)


def die_after(finished, model=""):
    """Kill this process when the stage after that many finished ones is about to be recorded."""
    record = Progress.record

    def fatal(progress, name, *rest):
        stages = progress.manifest.stages
        if name not in stages and len(stages) == finished and progress.path.name.startswith(model):
            os.kill(os.getpid(), signal.SIGKILL)
        record(progress, name, *rest)

    Progress.record = fatal


def killed_after(finished, project, request=None):
    """Start `mmm run`, or else a run that the daemon asked for, and wait for its death."""
    process = _CONTEXT.Process(target=_run, args=(finished, project, request, dict(os.environ)))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL


def _run(finished, project, request, environment):
    os.environ.update(environment)
    die_after(finished)
    if request:
        Daemon(project).launch(request)
    else:
        mmm(project, "run")
