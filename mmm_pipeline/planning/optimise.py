"""The best spend among the feasible plans.

The method of multipliers (Hestenes 1969) turns the limits into penalties, and L-BFGS-B climbs the
model's own gradient. S-shaped curves have local optima, so it can climb from several starts.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse

from mmm_pipeline.arrays import Floats

from .feasible import Feasible
from .returns import Returns

type Objective = Callable[[Floats], tuple[float, Floats]]
"""From spend to the value to maximise, in units of the KPI, and its gradient."""

PENALTY = 10.0
"""Against a curvature of about 1, so that each round cuts a limit's violation about tenfold."""
TRICKLE = 0.003
"""The share of a usual week that is always taken to run, since a curve has no useful slope at 0."""
STEADINESS = 0.02
"""A step in a channel's weekly spend as large as its usual week must earn this share of that week's return."""


class Effort(NamedTuple):
    rounds: int
    steps: int


THOROUGH, QUICK = Effort(rounds=6, steps=15), Effort(rounds=3, steps=10)


def expected_gain(returns: Returns, usual: Floats, price: float, risk_aversion: float) -> Objective:
    """The mean KPI, less `price` for each unit of spend and some sds of the gain over `usual`."""
    trickle = TRICKLE * usual.mean(axis=2, keepdims=True) + 1e-6 * usual.mean()
    reference = returns.with_gradient(usual + trickle)[0]

    def objective(spend: Floats) -> tuple[float, Floats]:
        totals, gradients = returns.with_gradient(spend + trickle)
        gain = totals - reference
        spread = np.hypot(gain.std(), 1e-5 * reference.mean())
        weights = (1 - risk_aversion * (gain - gain.mean()) / spread) / len(gain)
        value = gain.mean() - risk_aversion * spread - price * spend.sum()
        return value, np.tensordot(weights, gradients, 1) - price

    return objective


def steadied(objective: Objective, weekly: Floats, roi: float) -> Objective:
    """With a small charge on steps from week to week, so that spend does not swing for next to nothing.

    `weekly` is geos × channels × 1: the spend of a usual week, or 0 where steps are free.
    """
    charge = np.divide(STEADINESS * roi, weekly, out=np.zeros(weekly.shape), where=weekly > 0)

    def charged(spend: Floats) -> tuple[float, Floats]:
        (value, gradient), steps = objective(spend), np.diff(spend)
        by_spend = 2 * np.diff(charge * steps, prepend=0, append=0)
        return value - (charge * steps**2).sum(), gradient + by_spend

    return charged


def best_spend(
    objective: Objective, feasible: Feasible, starts: Sequence[Floats], roi: float, effort: Effort
) -> Floats:
    """The best plan found from these starts. `roi` is roughly the KPI that a unit of spend brings."""
    climbed = (_climb(objective, feasible, feasible.choices(own), roi, effort) for own in starts)
    best = max(climbed, key=lambda choices: objective(feasible.spend(choices))[0])
    if feasible.rules.bursts:
        feasible = feasible.with_bursts_near(best)
        best = _climb(objective, feasible, feasible.nearest(best), roi, effort)
    return feasible.spend(best)


def _climb(
    objective: Objective, feasible: Feasible, start: Floats, roi: float, effort: Effort
) -> Floats:
    # A curve bends in inverse proportion to its spend, so these units make all bend alike.
    unit = feasible.size.mean()
    scale = np.sqrt(feasible.size * unit)
    rows, low, high = feasible.constraints
    rows = rows @ sparse.diags_array(scale)
    norms = np.sqrt(rows.power(2).sum(axis=1)) + 1e-9 * unit
    rows, low, high = sparse.diags_array(1 / norms) @ rows, low / norms, high / norms
    columns, gather, shift = rows.T.tocsr(), feasible.spread.T.tocsr(), np.zeros(len(low))

    def excess(point: Floats) -> Floats:
        sums = rows @ point + shift
        return sums - sums.clip(low, high)

    def loss(point: Floats) -> tuple[float, Floats]:
        (value, gradient), over = objective(feasible.spend(scale * point)), excess(point)
        slope = scale * (gather @ gradient.ravel()) / (roi * unit)
        return PENALTY / 2 * over @ over - value / (roi * unit), PENALTY * (columns @ over) - slope

    point, bounds = start / scale, optimize.Bounds(feasible.low / scale, feasible.high / scale)
    options = {"maxiter": effort.steps, "maxfun": 2 * effort.steps, "ftol": 1e-9, "gtol": 1e-4}
    for _ in range(effort.rounds):
        point = optimize.minimize(
            loss, point, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        ).x
        shift = excess(point)
    return feasible.nearest(scale * point)
