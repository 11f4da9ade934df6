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
ALWAYS_ON = 0.9
"""The share of weeks with spend, between its first and its last, that makes a channel always on."""
CORRELATIONS = (0.15, 0.4)
"""Suspicion rises from none to full between these."""
OWN_INFLATION_SD = 0.6


def surprises(spend: Floats) -> Floats:
    """Channels × weeks: log spend less that of the weeks around it, and zero where nothing ran."""
    active = spend > 0
    logs = np.log(spend, out=np.zeros_like(spend), where=active)
    total, weight = (ndimage.gaussian_filter1d(x, USUAL_WEEKS) for x in (logs, 1.0 * active))
    return np.where(active, logs - total / weight.clip(1e-9), 0).clip(-1, 1)


def suspicion(problem: Problem) -> Floats:
    """By channel, from 0 to 1: as the spec states it, or else as the data suggests.

    A channel is suspect if it is always on and its weekly surprises move with the other such
    channels': budgets are set one by one, but demand moves them all.
    """
    spend = problem.data.media.spend.sum(axis=0)
    active, surprise = spend > 0, surprises(spend)
    running = active.cumsum(axis=1).astype(bool) & active[:, ::-1].cumsum(axis=1)[:, ::-1].astype(
        bool
    )
    always_on = active.sum(axis=1) >= np.maximum(ALWAYS_ON * running.sum(axis=1), 13)
    scores = always_on[:, None] * surprise / (surprise.std(axis=1, keepdims=True) + 1e-9)
    found = np.zeros(len(spend))
    for c in np.flatnonzero(always_on):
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
    if not weights.any() or not problem.priors.surprises:
        return {}
    spend, fitted = timeline.media.spend.sum(axis=0), len(problem.data.weeks)
    # The fitted weeks' surprises must not change when later weeks are added.
    surprise = np.hstack([surprises(spend[:, :fitted]), surprises(spend)[:, fitted:]])
    proxies = weights[:, None] * surprise
    return {"demand that spend followed": proxies.T @ proxies}


def inputs(setup: "Setup") -> Inputs:
    weights = suspicion(setup.problem)
    return {
        "suspicion": (("suspect",), weights[weights > 0]),
        "suspect_slot": (("channel",), slots(weights > 0)),
        **scalars(mean_inflation=setup.problem.priors.inflation),
    }


def add(equation: Equation) -> None:
    pmd, math = equation.libraries
    shared = pmd.Exponential(
        "shared_inflation", scale=equation["mean_inflation"], **equation.positive(0.3)
    )
    own = math.exp(
        OWN_INFLATION_SD * (pmd.Normal("own_inflation", dims="suspect") - OWN_INFLATION_SD / 2)
    )
    pmd.Deterministic(
        "log_demand_inflation",
        equation.scatter(equation["suspicion"] * shared * own, equation["suspect_slot"]),
    )
