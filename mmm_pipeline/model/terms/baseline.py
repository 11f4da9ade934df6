"""The KPI without media: a trend, seasons, a wander and noise, all integrated out.

Several series also share shocks and a wander. In a multi-KPI model each result has its own loading
on those, which may be negative.
"""

from typing import TYPE_CHECKING

import numpy as np

from mmm_pipeline.arrays import Floats
from mmm_pipeline.model.data import Timeline
from mmm_pipeline.model.equation import Equation, Feature, Inputs, scalars, slots
from mmm_pipeline.model.problem import Problem
from mmm_pipeline.timeseries.kernels import demand_kernels, harmonics

if TYPE_CHECKING:
    from mmm_pipeline.model.setup import Setup

START_UP_DECAY = 0.6
LOADING_SD = 1.5


def features(problem: Problem, timeline: Timeline) -> list[Feature]:
    week, fitted = np.arange(len(timeline.weeks)), len(problem.data.weeks)
    waves = harmonics(timeline.weeks, np.arange(1, problem.model.seasonality + 1))
    return [
        Feature("trend", "baseline", (week - week[:fitted].mean()) / week[:fitted].std()),
        # It absorbs carry-over from spend before the data.
        Feature("start-up", "baseline", START_UP_DECAY**week),
        *(Feature("seasonality", "seasonality", wave) for wave in waves),
    ]


def kernels(problem: Problem, timeline: Timeline) -> dict[str, Floats]:
    return demand_kernels(timeline.weeks, problem.model.seasonality)


def inputs(setup: "Setup") -> Inputs:
    data, priors, kpi_sd = setup.problem.data, setup.problem.priors, setup.problem.scales.kpi_sd
    several, count = len(data.series) > 1, len(setup.design.kernels)
    shared = slots(np.full(count + 1, several))
    loaded = (np.arange(len(data.series)) > 0) & data.by_outcome
    return {
        **scalars(noise_mu=np.log(priors.noise[0]), noise_sd=priors.noise[1]),
        **scalars(kpi_sd=kpi_sd, mean_wander=priors.wander),
        "mean_shared": (("shared_part",), np.full(shared.max(), priors.wander)),
        "shock_slot": ((), shared[0]),
        "shared_slot": (("kernel",), shared[1:]),
        # The first result's loading is 1, which fixes the sign and size of what is shared.
        "loading_sd": (("loaded",), np.full(loaded.sum(), LOADING_SD)),
        "loading_slot": (("series",), slots(loaded)),
    }


def add(equation: Equation) -> None:
    pmd, _ = equation.libraries
    kpi_sd, mu, sd = equation["kpi_sd"], equation["noise_mu"], equation["noise_sd"]
    noise = pmd.LogNormal("relative_noise", mu, sd, dims="series", **equation.positive(1.0))
    wander = pmd.Exponential(
        "relative_wander", scale=equation["mean_wander"], dims="kernel", **equation.positive(0.1)
    )
    shared = kpi_sd * pmd.Exponential(
        "relative_shared", scale=equation["mean_shared"], **equation.positive(0.1)
    )
    pmd.Deterministic("noise", kpi_sd * noise)
    pmd.Deterministic("wander", kpi_sd * wander)
    pmd.Deterministic("shared_noise", equation.scatter(shared, equation["shock_slot"]))
    pmd.Deterministic("shared_wander", equation.scatter(shared, equation["shared_slot"]))
    loading = pmd.Normal("free_loading", 0.0, equation["loading_sd"])
    pmd.Deterministic("loading", equation.scatter(loading, equation["loading_slot"], otherwise=1.0))
