"""Synthetic control (Abadie, Diamond and Hainmueller 2010), with an interval from held-out fits."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import optimize

from mmm_pipeline.arrays import Floats, evenly

from .effects import Effect, Projection, check_design, checked
from .gls import BETWEEN_GROUPS, DRIFT_MARGIN, Noise, project

BLOCKS, MIN_PRE = 4, 12
MAX_PLACEBOS = 60
NOISES = (*BETWEEN_GROUPS, Noise(0, 0.03, 3, DRIFT_MARGIN), Noise(0, 1e4, 7, DRIFT_MARGIN))
"""A few treated geos drift from their controls more than half of all geos do."""


def synthetic_control(treated: Any, donors: Any, n_pre: int, level: float = 0.9) -> Effect:
    """The total effect on `treated` after `n_pre` periods. `donors` is periods × geos."""
    y, x = checked(treated, "treated"), checked(donors, "donors", dimensions=2)
    check_design([len(y), len(x)], n_pre, MIN_PRE, level)
    return synthesise(y, x, n_pre, level)[0].effect()


def synthesise(y: Floats, donors: Floats, n_pre: int, level: float) -> tuple[Projection, Floats]:
    """The projection, and each donor's weight.

    If the gap has memory, least squares spends the weights on following its drift, which hides that
    drift and foretells nothing. So they are chosen twice: on the levels, and then net of the gap's
    autocorrelation (Cochrane and Orcutt 1949).
    """
    donors = _matched(y, donors, n_pre)
    misses = (y - _held_out(y, donors, n_pre, memory=0.0)[0])[:n_pre]
    misses -= misses.mean()
    memory = max(misses[1:] @ misses[:-1] / (misses @ misses + 1e-300), 0.0)
    synthetic, weights = _held_out(y, donors, n_pre, memory)
    gap = project(y - synthetic, np.ones((1, len(y))), n_pre, level, NOISES)
    return replace(gap, expected=gap.expected + synthetic[n_pre:]), weights


def _held_out(y: Floats, donors: Floats, n_pre: int, memory: float) -> tuple[Floats, Floats]:
    """A synthetic series in which no period helped to predict itself, and its last weights.

    Weights overfit the periods that they were chosen on, so each block of those is predicted from
    the others. The last block's weights also predict the test: the gap's memory then carries over.
    """
    before = np.arange(n_pre)
    *earlier, last = np.array_split(before, BLOCKS)
    synthetic, weights = _fit(y, donors, np.delete(before, last), memory)
    for block in earlier:
        synthetic[block] = _fit(y, donors, np.delete(before, block), memory)[0][block]
    return synthetic, weights


def placebo_ratios(y: Floats, donors: Floats, n_pre: int) -> tuple[float, dict[int, float]]:
    """Error after over error before: for the treated series, and for donors posing as treated."""

    def ratio(target: Floats, others: Floats) -> float:
        gap = (target - _fit(target, _matched(target, others, n_pre), np.arange(n_pre))[0]) ** 2
        return float(np.sqrt(gap[n_pre:].mean() / max(gap[:n_pre].mean(), 1e-300)))

    posing = evenly(donors.shape[1], MAX_PLACEBOS if donors.shape[1] > 1 else 0)
    return ratio(y, donors), {g: ratio(donors[:, g], np.delete(donors, g, axis=1)) for g in posing}


def _matched(y: Floats, donors: Floats, n_pre: int) -> Floats:
    """Donors at the treated series' size, so that a sum of geos can be matched by single ones."""
    sizes = np.abs(donors[:n_pre]).mean(axis=0)
    return donors * np.abs(y[:n_pre]).mean() / np.where(sizes > 0, sizes, np.inf)


def _fit(y: Floats, donors: Floats, rows: Floats, memory: float = 0.0) -> tuple[Floats, Floats]:
    """A synthetic series, and weights that are positive and sum to 1, fitted on the periods `rows`.

    There is an intercept and a light ridge. `memory` is the share of a miss that the next one repeats.
    """
    centred, count = donors - donors[rows].mean(axis=0), donors.shape[1]
    misses = centred[rows] - (y[rows] - y[rows].mean())[:, None]
    if memory:
        misses = (misses[1:] - memory * misses[:-1])[np.diff(rows) == 1]
        misses -= misses.mean(axis=0)
    sizes = np.linalg.norm(misses, axis=0) + 1e-12 * (np.abs(y).max() or 1)
    # Since the weights sum to 1, the residual is `misses @ weights`, whose direction NNLS finds.
    system = np.vstack([misses, 0.1 * np.diag(sizes), np.full(count, np.median(sizes))])
    target = np.r_[np.zeros(len(system) - 1), 1]
    weights, _ = optimize.nnls(system / np.median(sizes), target, maxiter=50 * count)
    weights /= weights.sum()
    return y[rows].mean() + centred @ weights, weights
