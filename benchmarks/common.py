"""Scratch projects and timed processes."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from mmm_pipeline.inference.sampling import Effort
from mmm_pipeline.model import Posterior, Problem, build_problem, gather_tests
from mmm_pipeline.panel import build_panel
from mmm_pipeline.simulate import source_for
from mmm_pipeline.simulate.cases import Case
from mmm_pipeline.store import Project

BRIEF = Effort(chains=2, tune=200, draws=400, rounds=1)
"""Sampling that is enough for a mean over many worlds."""
MMM = Path(sys.executable).with_name("mmm")
SCRATCH = tempfile.TemporaryDirectory(prefix="mmm-benchmark-")


def project_for(frame: pd.DataFrame, source: dict | None = None, **sections: Any) -> Project:
    """A project whose spec names the columns of a simulated table, and whatever else is given."""
    spec = json.dumps({"sources": [source_for(frame, **source or {})], **sections}, default=str)
    project = Project(Path(tempfile.mkdtemp(dir=SCRATCH.name)))
    project.add_files({"raw/table.csv": frame.to_csv(index=False), "models/main.yaml": spec})
    return project


def project_of(case: Case) -> Project:
    project = Project(Path(tempfile.mkdtemp(dir=SCRATCH.name)))
    files = {f"raw/{name}": table.to_csv(index=False) for name, table in case.tables.items()}
    project.add_files(files | {"models/main.yaml": json.dumps(case.spec, default=str)})
    return project


def problem_of(project: Project) -> tuple[Problem, pd.DataFrame]:
    tables = build_panel(spec := project.spec("main"), project.files)
    tests = gather_tests(spec.calibration, project.files, {})
    return build_problem(spec, tables["panel"], tests, tables.get("grains")), tables["panel"]


def score(posterior: Posterior, truth: pd.Series) -> dict[str, float]:
    """How far ROI is from the truth.

    `error` is the channels' absolute errors in contribution over their true contribution, and
    `relative error` their mean relative error. `interval score` is the 90% interval's width plus 20
    times any miss, in the unit of `error`.
    """
    data = posterior.data
    draws = pd.DataFrame(posterior.roi, columns=data.paid_names)[truth.index]
    spend = pd.Series(data.channel_spend, data.channels)[truth.index]
    weight, low, high = spend / (spend @ truth), draws.quantile(0.05), draws.quantile(0.95)
    miss = (low - truth).clip(lower=0) + (truth - high).clip(lower=0)
    return {
        "error": weight @ (draws.mean() - truth).abs(),
        "relative error": (draws.mean() / truth - 1).abs().mean(),
        "coverage": (miss == 0).mean(),
        "interval score": weight @ (high - low + 20 * miss),
    }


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
