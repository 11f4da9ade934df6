"""Spend that follows demand, as bidding on search does.

The KPI shows such a channel's effect times an inflation of at least 1, which is demand's doing. The
KPI cannot tell the two apart, so the inflation stays as uncertain as its prior, and widens the
interval of the causal effect. Lift tests see the causal effect alone. Suspect channels share a
factor on their inflation, so a test of one informs the others.
"""

from typing import TYPE_CHECKING

import numpy as np
from scipy import ndimage

from mmm_pipeline.arrays import Floats
from mmm_pipeline.model.data import Timeline
from mmm_pipeline.model.equation import Equation, Inputs, scalars, slots
from mmm_pipeline.model.problem import Problem

if TYPE_CHECKING:
    from mmm_pipeline.model.setup import Setup

USUAL_WEEKS = 4
"""The standard deviation of the window over which a channel's usual spend is taken."""
ALWAYS_ON, LONG_RUN = 0.8, 20
"""A channel is always on if this share of its weeks with spend lie in runs of this many weeks."""
CORRELATIONS = (0.15, 0.4)
"""Suspicion rises from none to full between these."""
OWN_INFLATION_SDS = (1.5, 0.6)
"""In logs, from no suspicion to full: an unsuspected channel is rarely inflated, but may be so by much."""


def surprises(spend: Floats) -> Floats:
    """Channels × weeks: log spend less that of the weeks around it, and zero where nothing ran."""
    active = spend > 0
    logs = np.log(spend, out=np.zeros_like(spend), where=active)
    total, weight = (ndimage.gaussian_filter1d(x, USUAL_WEEKS) for x in (logs, 1.0 * active))
    return np.where(active, logs - total / weight.clip(1e-9), 0).clip(-1, 1)


def always_on(spend: Floats) -> Floats:
    """By channel, from channels × weeks: whether it runs without a break. One dark week is none."""
    active = spend > 0
    running = active | ndimage.binary_closing(active, np.ones((1, 2)))
    in_runs = ndimage.binary_opening(running, np.ones((1, LONG_RUN)))
    return (active & in_runs).sum(axis=1) > ALWAYS_ON * active.sum(axis=1)


def suspicion(problem: Problem) -> Floats:
    """By channel, from 0 to 1: as the spec states it, or else as the data suggests.

    A channel is suspect if it is always on and its weekly surprises move with the other such
    channels': budgets are set one by one, but demand moves them all.
    """
    spend = problem.data.media.spend.sum(axis=0)
    active, surprise = spend > 0, surprises(spend)
    steady = always_on(spend)
    scores = steady[:, None] * surprise / (surprise.std(axis=1, keepdims=True) + 1e-9)
    found = np.zeros(len(spend))
    for c in np.flatnonzero(steady):
        own, others = scores[c, active[c]], (scores.sum(axis=0) - scores[c])[active[c]]
        correlation = own @ others / (np.linalg.norm(own) * np.linalg.norm(others) + 1e-9)
        by_chance = 2.5 / np.sqrt(len(own))
        found[c] = np.interp(correlation, CORRELATIONS, (0, 1)) * (correlation > by_chance)
    stated = [own.follows_demand for own in problem.responses]
    return np.array(
        [own if said is None else float(said) for own, said in zip(found, stated, strict=True)]
    )


def kernels(problem: Problem, timeline: Timeline) -> dict[str, Floats]:
    """A suspect channel's surprises also stand in for demand, as controls that are shrunk together."""
    weights = suspicion(problem)
    if not weights.any():
        return {}
    spend, fitted = timeline.media.spend.sum(axis=0), len(problem.data.weeks)
    # The fitted weeks' surprises must not change when later weeks are added.
    surprise = np.hstack([surprises(spend[:, :fitted]), surprises(spend)[:, fitted:]])
    proxies = weights[:, None] * surprise
    return {"demand that spend followed": proxies.T @ proxies}


def inputs(setup: "Setup") -> Inputs:
    problem = setup.problem
    unstated = np.array([own.follows_demand is None for own in problem.responses])
    possible = unstated & always_on(problem.data.media.spend.sum(axis=0))
    # With geos, the shocks that they share take up the national demand that spend could follow unseen.
    possible &= not problem.data.by_geo
    weights = np.maximum(suspicion(problem), possible * problem.priors.least_suspicion)
    return {
        "suspicion": (("suspect",), weights[weights > 0]),
        "own_inflation_sd": (
            ("suspect",),
            np.interp(weights[weights > 0], (0, 1), OWN_INFLATION_SDS),
        ),
        "suspect_slot": (("channel",), slots(weights > 0)),
        **scalars(mean_inflation=setup.problem.priors.inflation),
    }


def add(equation: Equation) -> None:
    pmd, math = equation.libraries
    shared = pmd.Exponential(
        "shared_inflation", scale=equation["mean_inflation"], **equation.positive(0.3)
    )
    sd = equation["own_inflation_sd"]
    own = math.exp(sd * (pmd.Normal("own_inflation", dims="suspect") - sd / 2))
    pmd.Deterministic(
        "log_demand_inflation",
        equation.scatter(equation["suspicion"] * shared * own, equation["suspect_slot"]),
    )
