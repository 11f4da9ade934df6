"""From a Problem to its Posterior: a pilot, then sampling until what users rely on has converged."""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from mmm_pipeline.arrays import Floats
from mmm_pipeline.inference.convergence import Target
from mmm_pipeline.inference.density import Density
from mmm_pipeline.inference.nuts import Chains
from mmm_pipeline.inference.sampling import Effort, sample
from mmm_pipeline.runtime import THREADS, in_threads, one_thread

from .pilot import held_coordinates, pilot
from .posterior import Posterior, named_draws
from .problem import Problem
from .setup import Setup

LARGE = 2_500
"""Beyond this many series × weeks, fewer draws are taken and kept."""
COSTLY = 60_000
"""Beyond this many series × channels × weeks, the budget of gradients falls as their cost rises."""
CELLS_AT_ONCE = 1_000_000
"""Draws × series × weeks that one thread works on, which bounds memory."""
FULL = Effort(chains=4, tune=250, draws=700, rounds=8)
QUICK = Effort(chains=2, tune=200, draws=300, rounds=1)
"""Enough for an ROI's mean and spread."""
ROUGH = replace(QUICK, tune=120, depth=7)
"""For the many refits of a review, of which only a score or a mean is read."""
TARGETS = {
    "roi": Target(r_hat=1.01, ess_bulk=1_000, ess_tail=400),
    "shape": Target(r_hat=1.01, ess_bulk=400, ess_tail=100),
    # There may be thousands of these, so the worst is far out by chance alone.
    "geo": Target(r_hat=1.03, ess_bulk=150, ess_tail=100),
}


@one_thread()
def fit(problem: Problem, effort: Effort = FULL) -> Posterior:
    found = pilot(problem)
    return sample_from(found.setup, found.density, found.point, effort)


def sample_from(setup: Setup, density: Density, start: Floats, effort: Effort) -> Posterior:
    """The posterior of a setup that is tuned already, from a point near its mode."""
    data, latest = setup.problem.data, list[Posterior]()
    cells = data.kpi.size * len(data.channels)
    effort = replace(effort, gradients=int(effort.gradients * min(1, COSTLY / cells)))
    if data.kpi.size > LARGE:
        effort = replace(effort, draws=effort.draws // 2, kept=600, depth=7)

    def watch(chains: Chains) -> dict[str, pd.DataFrame]:
        latest[:] = [posterior_at(setup, density, chains.flat)]
        return _watched(latest[0])

    held, seed = held_coordinates(density), setup.problem.seed
    chains, diagnostics = sample(density, start, held, effort, seed, watch, TARGETS)
    return replace(latest[0], chains=chains, diagnostics=diagnostics)


def posterior_at(setup: Setup, density: Density, points: Floats) -> Posterior:
    """The draws that these points stand for, with each channel's contribution worked out."""

    def draws_at(part: Floats) -> xr.Dataset:
        posterior = Posterior(setup, named_draws(density.values(part)))
        return posterior.draws.assign(contribution=(("draw", "channel"), posterior.contribution))

    count = max(
        len(points) * setup.problem.data.kpi.size // CELLS_AT_ONCE, min(THREADS, len(points))
    )
    parts = in_threads(draws_at, np.array_split(points, count))
    return Posterior(setup, xr.concat(parts, "draw"))


def _watched(posterior: Posterior) -> dict[str, pd.DataFrame]:
    """What must converge, by its group in TARGETS. A fixed form leaves some shapes unused."""
    data, shapes = posterior.data, {}
    responses, of_channel = posterior.problem.shapes
    for at, response in enumerate(responses):
        channel = of_channel.tolist().index(at)
        name = data.channels[channel]
        shapes[f"{name} decay"] = posterior["adstock_decay"][:, at]
        shapes[f"{name} half-saturation"] = posterior["saturation_half"][:, at]
        if response.carryover != "geometric":
            shapes[f"{name} delay"] = posterior["adstock_delay"][:, at]
        if response.saturation == "hill":
            shapes[f"{name} slope"] = posterior["saturation_slope"][:, channel]
    # Two results cannot show how much of their noise is shared, and only the sum has any effect.
    if not data.by_outcome:
        shapes["noise"] = posterior["noise"][:, 0]
    effects = [f"{name} in {series}" for series in data.series for name in data.channels]
    by_series = pd.DataFrame(posterior["ceiling"].reshape(len(posterior), -1), columns=effects)
    return {
        "roi": pd.DataFrame(
            posterior.contribution, columns=[f"{name} ROI" for name in data.channels]
        ),
        "shape": pd.DataFrame(shapes),
        "geo": by_series if len(data.series) > 1 else pd.DataFrame(),
    }
