"""`mmm run --all` on twenty small mix models, with one worker and with two.

A worker is one process on one core, since a single fit would otherwise spread over both. Keeping a
process to its cores needs Linux.
"""

import json
import os
import tempfile
from pathlib import Path

from mmm_pipeline.simulate import source_for, world
from mmm_pipeline.store import Project

from .common import MMM, SCRATCH, show, timed

MODELS, WEEKS, CHANNELS = 20, 78, 2


def project_of(models: int) -> Project:
    project = Project(Path(tempfile.mkdtemp(dir=SCRATCH.name)))
    for seed in range(models):
        frame, file = world(seed, WEEKS, channels=CHANNELS).frame(), f"raw/brand_{seed}.csv"
        spec = json.dumps({"sources": [source_for(frame, file=file)]})
        project.add_files({file: frame.to_csv(index=False), f"models/brand_{seed}.yaml": spec})
    return project


def seconds_for(models: int, workers: int) -> float:
    """To refresh that many new models."""
    project, cores = project_of(models), sorted(os.sched_getaffinity(0))[:workers]
    command = MMM, "run", "--all", "--jobs", workers, "--project", project.root
    seconds, _ = timed(*command, preexec_fn=lambda: os.sched_setaffinity(0, cores))
    assert sum(version.has_table("scorecard") for version in project.versions()) == models
    return seconds


def main() -> None:
    seconds_for(1, 1)  # Compiling is not part of the comparison.
    seconds = {workers: seconds_for(MODELS, workers) for workers in (1, 2)}
    show(
        {
            f"{workers} at once": {"seconds": taken, "against one worker": taken / seconds[1]}
            for workers, taken in seconds.items()
        }
    )
