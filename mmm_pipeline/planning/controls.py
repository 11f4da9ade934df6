"""Forecasts of the controls, whose future is as unknown as the KPI's.

Each series takes the Gaussian process, of a small family, under which its history is most likely.
So a level that has moved stays there, a season returns, and a one-off event does not. Its future
surprises are drawn from its past ones, at the same weeks for every series, which keeps their tails
and their correlations.
"""

import itertools

import numpy as np
from scipy import linalg

from mmm_pipeline.arrays import Floats
from mmm_pipeline.timeseries.kernels import YEAR

HISTORY = 4 * YEAR
"""Earlier weeks are not used."""
LEVEL_VARIANCE = 1e5
"""Next to a noise of 1, this leaves the level free."""


def _family(index: Floats) -> list[tuple[Floats, Floats]]:
    """Pairs of a drift's covariance and a season's between these weeks, relative to the noise."""
    apart, elapsed = np.abs(np.subtract.outer(index, index)), index - index[0]
    lags, nothing = np.arange(apart.max() + 1), np.zeros(apart.shape)
    walk, trend = np.minimum.outer(elapsed, elapsed), np.outer(elapsed, elapsed) / YEAR
    drifts = [size * own for own in (walk, walk + trend) for size in (0.02, 0.5, 100)]
    drifts += [size * (memory**lags)[apart] for memory in (0.6, 0.9) for size in (1, 30)]
    smooth = np.exp(-2 * (np.sin(np.pi * lags * 7 / 365.25) / 0.5) ** 2)
    seasons = [
        size * own[apart] for own in (smooth, smooth + (lags % YEAR == 0)) for size in (1, 10, 100)
    ]
    return list(itertools.product([nothing, *drifts], [nothing, *seasons]))


def simulate_series(
    history: Floats, seen: Floats, ahead: Floats, draws: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The expected values of series × weeks `ahead`, and draws × series × weeks of their errors.

    `history` is series × the weeks `seen`. Both sets of weeks are given by their indices.
    """
    history, seen = history[:, -HISTORY:], seen[-HISTORY:]
    family, count = _family(np.r_[seen, ahead]), len(seen)
    centre = history.mean(axis=1, keepdims=True)

    def whiten(form: int, size: int, values: Floats) -> tuple[Floats, Floats]:
        """The Cholesky factor over the first weeks, and each past week's surprise."""
        drift, season = family[form]
        kernel = drift[:size, :size] + season[:size, :size] + np.eye(size) + LEVEL_VARIANCE
        root = linalg.cholesky(kernel, lower=True, check_finite=False)
        return root, linalg.solve_triangular(root[:count, :count], values.T, lower=True).T

    fits = []
    for form in range(len(family)):
        root, surprises = whiten(form, count, history - centre)
        spread = np.log((surprises[:, 1:] ** 2).mean(axis=1) + 1e-300)
        fits.append(-(count - 1) / 2 * spread - np.log(root.diagonal()[1:]).sum())
    best = np.argmax(fits, axis=0)

    expected = np.empty((len(history), len(ahead)))
    errors = np.empty((draws, *expected.shape), np.float32)
    picks = rng.integers(count - 1, size=(draws, len(ahead)))
    for form in np.unique(best):
        own = best == form
        root, surprises = whiten(form, count + len(ahead), (history - centre)[own])
        expected[own] = centre[own] + surprises @ root[count:, :count].T
        pool = surprises[:, 1:] - surprises[:, 1:].mean(axis=1, keepdims=True)
        errors[:, own] = (pool[:, picks] @ root[count:, count:].T).swapaxes(0, 1)
    return np.where(history.min(axis=1, keepdims=True) >= 0, expected.clip(0), expected), errors
