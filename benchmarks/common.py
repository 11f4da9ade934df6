"""Scratch projects and timed processes."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import pandas as pd

from mmm_pipeline.model.problem import Problem
from mmm_pipeline.model.stored import build_problem
from mmm_pipeline.panel import build_panel
from mmm_pipeline.store import Project

MMM = Path(sys.executable).with_name("mmm")
SCRATCH = tempfile.TemporaryDirectory(prefix="mmm-benchmark-")


def project_for(frame: pd.DataFrame, template: str = "mmm", **columns: Any) -> Project:
    """A project whose spec names the columns of a simulated table, and nothing else."""
    source = {
        "file": "raw/table.csv",
        "date": "date",
        "kpi": "kpi",
        "controls": list(frame.filter(like="control_")),
    }
    source["spend"] = {
        column.removeprefix("spend_"): column for column in frame.filter(like="spend_")
    }
    source |= {"geo": "geo"} if "geo" in frame else {}
    spec = json.dumps({"template": template, "sources": [source | columns]})
    project = Project(Path(tempfile.mkdtemp(dir=SCRATCH.name)))
    project.add_files({"raw/table.csv": frame.to_csv(index=False), "models/main.yaml": spec})
    return project


def problem_of(project: Project) -> tuple[Problem, pd.DataFrame]:
    panel = build_panel(spec := project.spec("main"), project.files)["panel"]
    return build_problem(spec, panel, {}), panel


def timed(*command: Any, **options: Any) -> tuple[float, float]:
    """A process's seconds and peak gigabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
    )
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 3):
        raise RuntimeError(f"This failed: {command}")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def show(rows: Any) -> None:
    print(pd.DataFrame(rows).T.round(3).to_string(), end="\n\n", flush=True)
