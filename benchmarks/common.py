"""Scratch projects and timed processes."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from mmm_pipeline.model.from_spec import build_problem
from mmm_pipeline.model.problem import Problem
from mmm_pipeline.panel import build_panel
from mmm_pipeline.simulate import source_for
from mmm_pipeline.store import Project

MMM = Path(sys.executable).with_name("mmm")
SCRATCH = tempfile.TemporaryDirectory(prefix="mmm-benchmark-")


def project_for(frame: pd.DataFrame, source: dict | None = None, **sections: Any) -> Project:
    """A project whose spec names the columns of a simulated table, and whatever else is given."""
    spec = json.dumps({"sources": [source_for(frame, **source or {})], **sections}, default=str)
    project = Project(Path(tempfile.mkdtemp(dir=SCRATCH.name)))
    project.add_files({"raw/table.csv": frame.to_csv(index=False), "models/main.yaml": spec})
    return project


def problem_of(project: Project) -> tuple[Problem, pd.DataFrame]:
    panel = build_panel(spec := project.spec("main"), project.files)["panel"]
    return build_problem(spec, panel, {}), panel


def timed(*command: Any, **options: Any) -> tuple[float, float]:
    """A process's seconds and peak gigabytes."""
    # A child inherits its parent's peak, so a small process starts it.
    runner = [sys.executable, Path(__file__).with_name("stopwatch.py")]
    seconds, gigabytes = json.loads(
        subprocess.check_output([*runner, *map(str, command)], **options)
    )
    return seconds, gigabytes


def show(rows: Any) -> None:
    print(pd.DataFrame(rows).T.round(3).to_string(), end="\n\n", flush=True)
