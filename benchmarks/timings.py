"""Each command, template and function, at the usual size and at ten times that.

Times are also given in multiples of importing pymc-marketing, measured in the same run.
"""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import mmm_pipeline as mp
from mmm_pipeline.experiments.history import History
from mmm_pipeline.experiments.power import tbr_power
from mmm_pipeline.experiments.series import interrupted
from mmm_pipeline.planning.preposterior import narrowing, simulate_test
from mmm_pipeline.simulate import world
from mmm_pipeline.spec.experiments import GeoDesign
from mmm_pipeline.spec.sources import PanelSpec
from mmm_pipeline.store import Project

from .common import MMM, SCRATCH, project_for, show, timed

rng = np.random.default_rng(0)


def commands() -> dict[str, tuple[float, float]]:
    demo = Path(SCRATCH.name) / "demo"
    found = {
        "mmm --help": timed(MMM, "--help"),
        "mmm init --demo": timed(MMM, "init", demo, "--demo"),
    }
    cold = os.environ | {"NUMBA_CACHE_DIR": str(demo / "cache")}
    found["mmm run, demo, nothing compiled"] = timed(MMM, "run", cwd=demo, env=cold)
    found["mmm inspect"] = timed(MMM, "inspect", demo / "data/raw/google_ads.csv")
    for model in ("funnel", "products", "tv_test", "bid_change"):
        found[f"mmm run {model}"] = timed(MMM, "run", model, cwd=demo, env=cold)
    for size, geos in (("usual", 1), ("10 geos", 10)):
        root = project_for(world(2_001, geos=geos, channels=5).frame()).root
        steps = {"run": ["run"], "run, unchanged": ["run"], "what-if": ["what-if", "tv=1.2"]}
        for name, words in (
            steps | {word: [word] for word in ("forecast", "priors", "versions")}
        ).items():
            found[f"mmm {name}, {size}"] = timed(MMM, *words, cwd=root, env=cold)
    return found


def functions() -> dict[str, Callable[[], object]]:
    sales = (
        rng.lognormal(7, 1, 210) * rng.normal(1, 0.1, (730, 1)) * rng.normal(1, 0.05, (730, 210))
    )
    rows = pd.DataFrame(sales, pd.date_range("2024-01-01", periods=730, name="date")).rename(
        columns=str
    )
    history = History(
        rows.melt(var_name="geo", ignore_index=False)
        .reset_index()
        .assign(role="kpi", variable="kpi"),
        1,
    )
    design = GeoDesign(
        spend=[1e4], pretest_weeks=[4, 8, 13, 26], test_weeks=[2, 3, 4, 6, 8], cooldown_weeks=[0, 2],
        treated_share=[0.1, 0.2, 0.3, 0.4, 0.5],
    )  # fmt: skip
    draws, walk = rng.lognormal(size=(2_000, 7)), rng.normal(size=77).cumsum()
    demo = Project(Path(SCRATCH.name) / "demo")
    calls = {
        "power study, 210 geos × 730 days × 200 designs": lambda: tbr_power(
            history, pd.Series({"national": 1.0}), design, PanelSpec(), 0
        ),
        "SARIMA, 21 windows × 10,000 paths": lambda: interrupted(
            walk, 56, 0.95, "sarima", np.empty((0, 77)), True
        ),
        "50 candidates × 1,000 results": lambda: [
            narrowing(simulate_test(draws[:, n % 7], 0.05 * (n + 1)), draws, list("abcdefg"))
            for n in range(50)
        ],
        "read_export": lambda: mp.read_export(
            demo.data / "raw/google_ads.csv", "Week", {"spend": "Cost"}
        ),
        "load_model": lambda: mp.load_model(demo.latest("main").path),
    }
    for days in (73, 730):
        y, x, n_pre = sales[:days, :5].sum(axis=1), sales[:days, 5 : days // 4], days * 3 // 4
        calls[f"tbr_effect, {days} days"] = lambda y=y, x=x, n=n_pre: mp.tbr_effect(
            y, x.sum(axis=1), n
        )
        calls[f"synthetic_control, {days} days"] = lambda y=y, x=x, n=n_pre: mp.synthetic_control(
            y, x, n
        )
        calls[f"series_effect, {days} days"] = lambda y=y, n=n_pre: mp.series_effect(y, n)
    return calls


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def main() -> None:
    unit = min(timed(sys.executable, "-c", "import pymc_marketing.mmm")[0] for _ in range(2))
    print(f"Importing pymc-marketing takes {unit:.2f} s.\n")
    show(
        {
            name: {"seconds": s, "imports": s / unit, "GB": gb}
            for name, (s, gb) in commands().items()
        }
    )
    times = {name: (seconds(call), seconds(call)) for name, call in functions().items()}
    show(
        {
            name: {"first call, s": a, "second, s": b, "imports": b / unit}
            for name, (a, b) in times.items()
        }
    )
