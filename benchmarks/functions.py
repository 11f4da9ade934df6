"""Each Python function beside a library's nearest call, at the usual size and at ten times that.

Cold is a new process that imports the function and calls it once. Warm is a later call.
"""

import pickle
import sys
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
import xarray as xr
from scipy import optimize

import mmm_pipeline as mp
from mmm_pipeline.simulate import world

from .common import MMM, SCRATCH, project_for, show, timed

CALL = """
import pickle, sys, mmm_pipeline as mp
name, arguments, options = pickle.load(open(sys.argv[1], "rb"))
if name == "lift_design":
    arguments = [mp.load_model(*arguments)]
getattr(mp, name)(*arguments, **options)
"""

type Case = tuple[str, list[Any], dict[str, Any], Callable[[], object]]
"""A function's name, arguments and options, and its peer."""


def cases(scale: int) -> dict[str, Case]:
    rng, days = np.random.default_rng(0), 84 * scale
    sales = (
        rng.lognormal(7, 1, 45) * rng.normal(1, 0.1, (days, 1)) * rng.normal(1, 0.05, (days, 45))
    )
    y, donors, n_pre = sales[:, :5].sum(axis=1), sales[:, 5:], days * 2 // 3
    x = donors.sum(axis=1)

    export = Path(SCRATCH.name) / f"export_{scale}.csv"
    keys = [pd.date_range("2024-01-01", periods=730), [f"c{n}" for n in range(30 * scale)]]
    rows = pd.MultiIndex.from_product(keys, names=["Day", "Campaign"]).to_frame()
    rows.assign(Cost=rng.lognormal(5, 1, len(rows)).round(2)).to_csv(export, index=False)

    project = project_for(world(2_002, geos=scale, channels=5).frame())
    timed(MMM, "run", "--only", "roi", cwd=project.root)
    version = project.versions()[0]
    model, spend = mp.load_model(version.path), version.table("roi")["spend"].iloc[-1] / 156
    test = {"channel": "tv", "from_spend": spend, "to_spend": 2 * spend, "se": spend / 10}

    def sarimax() -> object:
        model = sm.tsa.SARIMAX(y[:n_pre], order=(1, 1, 0), seasonal_order=(1, 0, 0, 7), trend="c")
        return model.fit(disp=False).get_forecast(days - n_pre).conf_int()

    def least_squares() -> object:
        design = sm.add_constant(x)
        fitted = sm.GLSAR(y[:n_pre], design[:n_pre]).iterative_fit()
        return fitted.get_prediction(design[n_pre:]).conf_int()

    weights = partial(optimize.lsq_linear, donors[:n_pre], y[:n_pre], (0, np.inf))
    roi = partial(model.incrementality.contribution_over_spend, frequency="all_time")
    read = partial(pd.read_csv, export, parse_dates=["Day"])
    load = partial(xr.load_datatree, version.posterior_file)
    return {
        "read_export / read_csv": ("read_export", [export, "Day", {"spend": "Cost"}], {}, read),
        "load_model / load_datatree": ("load_model", [version.path], {}, load),
        "lift_design / incrementality": ("lift_design", [version.path], test, roi),
        "tbr_effect / GLSAR": ("tbr_effect", [y, x, n_pre], {}, least_squares),
        "synthetic_control / lsq_linear": ("synthetic_control", [y, donors, n_pre], {}, weights),
        "series_effect / SARIMAX": ("series_effect", [y, n_pre], {}, sarimax),
        "series_effect, sarima / SARIMAX": (
            "series_effect",
            [y, n_pre],
            {"method": "sarima"},
            sarimax,
        ),
    }


def measure(name: str, arguments: list[Any], options: dict[str, Any], peer: Callable) -> dict:
    file = Path(SCRATCH.name) / "call.pickle"
    file.write_bytes(pickle.dumps((name, arguments, options)))
    cold, gigabytes = timed(sys.executable, "-c", CALL, file)
    if name == "lift_design":
        arguments = [mp.load_model(*arguments)]
    warm, theirs = (
        min(timeit.repeat(call, number=1, repeat=3))
        for call in (partial(getattr(mp, name), *arguments, **options), peer)
    )
    return {"cold, s": cold, "GB": gigabytes, "warm, s": warm, "× the peer": warm / theirs}


def main() -> None:
    for scale in (1, 10):
        show({label: measure(*case) for label, case in cases(scale).items()})
