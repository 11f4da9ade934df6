"""Regression with noise that may have memory, behind TBR, synthetic control and series effects.

Generalised least squares is averaged over a grid of AR(1) plus random-walk noise, weighted by
restricted likelihood. With independent noise alone it is textbook regression.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, special
from scipy.linalg.lapack import dtbtrs

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError

from .effects import Projection


class Noise(NamedTuple):
    """One kind of noise that an estimate is averaged over: an AR(1) plus a random walk."""

    autocorrelation: float = 0.0
    walk: float = 0.0
    """The variance of the walk's step, relative to the variance of the AR(1)."""
    prior: float = 1.0
    """Its weight before any data, relative to the other kinds."""
    margin: float = 1.0
    """A factor on the standard error that it gives."""


type Noises = tuple[Noise, ...]

INDEPENDENT: Noises = (Noise(),)
DRIFT_MARGIN = 1.06
"""A short stretch of a random walk often passes for noise that returns to its level, and then gets
too narrow an interval. This margin on the stretches that do show drift brings false alarms over all
random walks back to the nominal rate, and costs next to nothing where geos do not drift."""
# The gap between two groups of geos mostly returns to its level, while a single series mostly
# wanders. The priors were chosen on simulations and on Google's and GeoLift's public geo data.
BETWEEN_GROUPS: Noises = (
    *(Noise(rho, 0, prior) for rho, prior in {0: 4, 0.2: 3, 0.4: 2, 0.6: 2, 0.7: 2}.items()),
    *(
        Noise(0, walk, prior, DRIFT_MARGIN)
        for walk, prior in {0.01: 2, 0.1: 1, 1: 2, 1e4: 4}.items()
    ),
)
OF_ONE_SERIES: Noises = (
    Noise(0.5),
    Noise(0.5, 0.2),
    *(Noise(0, walk) for walk in (0.05, 0.15, 0.4, 1, 3, 10, 20, 40, 80, 150, 300, 1e3, 1e4)),
)


class Estimate(NamedTuple):
    """By series and by weighted sum of later periods."""

    effect: Floats
    scale: Floats
    freedom: int
    """The effect is Student t with this scale and these degrees of freedom."""
    parts: Floats
    """The mixture that it approximates: weights, effects and scales, each by kind of noise."""


class _Filter(NamedTuple):
    """The Cholesky factor of a noise's covariance, as `inverse(difference) @ root`.

    Both are banded and lower triangular, so the work grows only linearly with the periods. They
    are stored as LAPACK's bands: row k holds the kth diagonal below the main one.
    """

    difference: Floats
    root: Floats

    def whiten(self, series: Floats) -> Floats:
        """Rows × periods as independent innovations."""
        differenced = series.copy()
        for lag in (1, 2):
            differenced[:, lag:] += self.difference[lag, :-lag] * series[:, :-lag]
        return dtbtrs(self.root, differenced.T, "L", overwrite_b=True)[0].T

    def loadings(self, sums: Floats) -> Floats:
        """Weighted sums of the last periods, as weights on those periods' innovations."""
        difference, root = (band[:, -sums.shape[1] :] for band in self)
        undone = dtbtrs(difference, sums.T, "L", "T")[0].T
        loadings = undone * root[0]
        loadings[:, :-1] += undone[:, 1:] * root[1, :-1]
        return loadings


def _filter(times: Floats, noise: Noise) -> _Filter:
    """Differencing twice, by `1 - lag` and `1 - c × lag`, leaves only neighbours correlated."""
    steps, rho, walk = np.diff(times), float(noise.autocorrelation), noise.walk
    kept = np.r_[0, rho**steps]
    c = np.r_[0, (1 - kept[1:]) * kept[:-1] / (1 - kept[:-1])]
    # For each part of the noise: its shocks' variances, and the weight of the shock before.
    variance, echo = np.array([1 - kept**2, walk * np.r_[0, steps]]), np.array([1 - kept + c, c])
    covariance = np.array([variance.sum(axis=0), np.zeros(len(times))])
    covariance[0, 1:] += (echo[:, 1:] ** 2 * variance[:, :-1]).sum(axis=0)
    covariance[1, :-1] = -(echo[:, 1:] * variance[:, :-1]).sum(axis=0)
    difference = np.array([np.ones(len(c)), np.roll(-1 - c, -1), np.roll(c, -2)])
    return _Filter(difference, linalg.cholesky_banded(covariance, lower=True, check_finite=False))


def estimate(series: Floats, times: Floats, n_pre: int, sums: Floats, noises: Noises) -> Estimate:
    """The effect in each row of `sums`, a matrix of weights on the periods after `n_pre`.

    `series` is (regressors, then the target) × cases × periods, so many cases cost little.
    """
    columns, freedom = len(series), n_pre - len(series) + 1
    rows = np.ascontiguousarray(series, dtype=float).reshape(-1, len(times))
    effects, variances, evidence = [], [], []
    for noise in noises:
        factor = _filter(times, noise)
        white, later = np.split(factor.whiten(rows).reshape(series.shape), [n_pre], axis=2)
        loadings = factor.loadings(sums)
        gaps, gram = later @ loadings.T, np.einsum("ict,jct->ijc", white, white)
        spread, log_det = (loadings**2).sum(axis=1), np.log(factor.root[0, :n_pre]).sum()
        floor = 1e-24 * gram[-1, -1] + 1e-300
        # Sweep out one regressor at a time, for every case at once.
        for _ in range(columns - 1):
            pivot = gram[0, 0] + 1e-300
            slopes = gram[1:, 0] / pivot
            spread, log_det = spread + gaps[0] ** 2 / pivot[:, None], log_det + 0.5 * np.log(pivot)
            gaps = gaps[1:] - slopes[..., None] * gaps[0]
            gram = gram[1:, 1:] - slopes[:, None] * gram[0, 1:]
        squares = np.maximum(gram[0, 0], floor)
        effects.append(gaps[0])
        variances.append(noise.margin**2 * spread * squares[:, None] / freedom)
        evidence.append(np.log(noise.prior) - log_det - 0.5 * freedom * np.log(squares))
    weights, means = special.softmax(evidence, axis=0)[..., None], np.array(effects)
    effect = (weights * means).sum(axis=0)
    # Averaging scales, not variances, comes closer to the mixture's own quantiles.
    scale = (weights * np.sqrt(np.array(variances) + (means - effect) ** 2)).sum(axis=0)
    return Estimate(
        effect, scale, freedom, np.array(np.broadcast_arrays(weights, means, np.sqrt(variances)))
    )


def project(y: Floats, regressors: Floats, n_pre: int, level: float, noises: Noises) -> Projection:
    """`y` after `n_pre` periods, from regressors × periods. A period in which it is NaN is skipped."""
    seen = ~np.isnan(y)
    times = np.flatnonzero(seen | (np.arange(len(y)) >= n_pre))
    known, later = int(seen[:n_pre].sum()), seen[n_pre:]
    regressors = _independent(regressors[:, times], known)
    if known - len(regressors) < 2:
        raise InputError(
            f"{known} periods before the change are too few for this model. Add history."
        )
    centre = y[times[:known]].mean()  # Every model has an intercept, and this spares precision.
    filled = np.nan_to_num(y[times] - centre)
    sums = np.vstack([np.eye(len(later)), np.tril(np.ones(len(later))) * later])
    found = estimate(np.vstack([regressors, filled])[:, None], times, known, sums, noises)
    (gap, total), (gap_se, total_se) = found.effect.reshape(2, -1), found.scale.reshape(2, -1)

    likeliest = _filter(times, noises[found.parts[0, :, 0, 0].argmax()])
    white = likeliest.whiten(np.vstack([regressors, filled]))[:, :known]
    design, target = white[:-1].T, white[-1]
    residuals = target - design @ np.linalg.lstsq(design, target)[0]
    bounds = _quantiles(found.parts[:, :, 0, len(later) :], found.freedom, level)
    expected = centre + filled[known:] - gap
    return Projection(expected, gap_se, total, total_se, *bounds, later.cumsum(), residuals[1:])


def _quantiles(parts: Floats, freedom: int, level: float) -> tuple[Floats, Floats]:
    """The central interval of mixtures of Student t, by bisection between those of their parts."""
    (weights, centres, scales), chances = parts, np.c_[[(1 - level) / 2, (1 + level) / 2]]
    own = centres + special.stdtrit(freedom, chances)[..., None] * scales
    low, high = own.min(axis=1), own.max(axis=1)
    for _ in range(20):
        middle = (low + high) / 2
        mass = (
            weights * special.stdtr(freedom, (middle[:, None] - centres) / (scales + 1e-300))
        ).sum(axis=1)
        low, high = np.where(mass < chances, middle, low), np.where(mass < chances, high, middle)
    return low[0], high[1]


def _independent(regressors: Floats, known: int) -> Floats:
    """Without the regressors that the earlier ones already span before the change."""
    sizes = np.linalg.norm(regressors[:, :known], axis=1)
    kept: list[int] = []
    for row in np.flatnonzero(sizes).tolist():
        trial = regressors[[*kept, row], :known] / sizes[[*kept, row], None]
        if np.linalg.matrix_rank(trial, 1e-7) > len(kept):
            kept.append(row)
    return regressors[kept]
