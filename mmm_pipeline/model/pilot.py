"""A quick search for the posterior's mode, which settles what sampling then holds fixed.

It chooses the kind of wander, finds freak weeks, and decides how geo effects are centred.
"""

from dataclasses import replace

import numpy as np
from scipy import linalg, optimize, sparse

from mmm_pipeline.arrays import Floats

from .baseline import MIXES, Amplitudes, Baseline
from .density import expand, expand_all, log_density
from .distributions import LOG_NORMAL, unconstrain
from .layout import Constants, Parameters, positions
from .problem import Problem, Tuning

FREAK_SDS = 3.5
WAKE_WEEKS = 8
MAX_WHITENED = 6_000
STEP, FLATTEST, NEGLIGIBLE = 1e-5, 0.3, 0.02


def amplitudes(values: Floats, at: Parameters) -> Amplitudes:
    """The baseline's standard deviations in draws × parameters."""
    drift = np.pad(values[:, at.drift], ((0, 0), (0, 3 - len(at.drift))))
    loading = values[:, at.loading] if len(at.loading) else np.ones(values[:, at.noise].shape)
    return Amplitudes(values[:, at.noise], drift[:, 0], drift[:, 1], drift[:, 2], loading)


def untuned(problem: Problem) -> Tuning:
    """The tuning before any look at the KPI's weeks."""
    centring = np.zeros((len(problem.data.geos), 2 * len(problem.data.channels)))
    return Tuning(MIXES[2], 0.3 * problem.kpi_sd, np.empty((0, 3)), centring)


def pilot(problem: Problem) -> tuple[Tuning, Floats]:
    """The tuning, and a point near the mode to start from."""
    shape = problem.data.exposure.shape
    wake = _wake_of_freak_spend(problem)
    tuning = replace(untuned(problem), free_cells=wake)
    constants = problem.constants(tuning)
    point, _ = _climb(constants, _prior_medians(constants), 500)
    # Twice, because one huge week inflates the noise and hides the next.
    for choices in (MIXES[2:3], MIXES):
        values, _, _ = expand(point, constants)
        noise = float(np.exp(np.log(values[positions(constants).noise]).mean()))
        best = -np.inf
        for mix in choices:
            trial = replace(tuning, mix=mix, noise=noise)
            baseline = problem.baseline(trial)
            summit, height = _climb(problem.constants(trial, baseline), point, 150)
            if (evidence := height + shape[0] * baseline.basis[2]) >= best:
                best, chosen = evidence, (trial, baseline, summit)
        tuning, baseline, point = chosen
        before = problem.constants(tuning, baseline)
        cells = _freak_cells(before, baseline, point, wake)
        tuning = replace(tuning, free_cells=cells)
        constants = problem.constants(tuning, baseline)
        point, _ = _climb(constants, _carried_over(point, before, constants), 150)
    if shape[0] > 1:
        tuning, point = _centred(problem, tuning, baseline, point)
    return tuning, point


def _prior_medians(constants: Constants) -> Floats:
    family, log_median, _, _ = constants.priors.T
    return np.where(family == LOG_NORMAL, unconstrain(np.exp(log_median), constants.priors), 0)


def _spreads(constants: Constants) -> Floats:
    """The spreads between groups, which stay put in a search: their joint mode is at zero."""
    at = positions(constants)
    return np.r_[at.pool[1], at.geo_spread]


def whitening(constants: Constants, start: Floats) -> tuple[Floats, sparse.csr_array]:
    """The mode, and a matrix that makes the posterior around it nearly a standard normal.

    It is the inverse Cholesky factor of the curvature. With each geo's own parameters first it is
    almost sparse, so dropping its small entries makes it far cheaper than a dense mass matrix.
    """
    size = len(start)
    if size > MAX_WHITENED:
        return start, 0.1 * sparse.eye_array(size, format="csr")
    mode, _ = _climb(constants, start, 1_000)
    gradients = np.empty((size + 1, size))
    for i, gradient in enumerate(gradients):
        log_density(mode + STEP * (np.arange(size) == i), constants, gradient)
    curvature = (gradients[-1] - gradients[:-1]) / STEP
    held = _spreads(constants)
    own = np.abs(curvature[held, held])
    curvature[held], curvature[:, held] = 0, 0
    curvature[held, held] = own
    values, vectors = linalg.eigh((curvature + curvature.T)[::-1, ::-1] / 2)
    upper = linalg.cholesky((vectors * np.abs(values).clip(FLATTEST)) @ vectors.T)
    matrix = linalg.solve_triangular(upper, np.eye(size))[::-1, ::-1]
    small = np.abs(matrix) < NEGLIGIBLE * np.diag(matrix)[:, None]
    return mode, sparse.csr_array(np.where(small, 0, matrix))


def _climb(constants: Constants, start: Floats, steps: int) -> tuple[Floats, float]:
    """Towards the mode."""
    held = _spreads(constants)

    def downhill(point: Floats) -> tuple[float, Floats]:
        gradient = np.empty(len(point))
        height = log_density(point, constants, gradient)
        gradient[held] = 0
        return (-height, -gradient) if np.isfinite(height + gradient.sum()) else (1e30, 0 * point)

    options = {"maxiter": steps, "ftol": 1e-9, "maxcor": 20}
    found = optimize.minimize(downhill, start, jac=True, method="L-BFGS-B", options=options)
    return found.x, -found.fun


def _carried_over(point: Floats, before: Constants, after: Constants) -> Floats:
    """The same point for a model with other free cells."""
    old, new = positions(before).free, positions(after).free
    kept = np.delete(point, old)
    moved = np.zeros(len(after.priors))
    moved[np.delete(np.arange(len(moved)), new)] = kept
    return moved


def _wake_of_freak_spend(problem: Problem) -> Floats:
    """Whether a freak spend was real or mistyped, the weeks after it should not set the curve."""
    excess = (problem.data.exposure / problem.freak_limit).max(axis=1)
    geos, weeks = excess.shape
    worst = np.argsort(excess, axis=None)[::-1][: 2 * geos]
    cells = {
        (g, later)
        for g, t in zip(*np.unravel_index(worst, excess.shape), strict=True)
        for later in range(t, min(t + WAKE_WEEKS, weeks))
        if excess[g, t] > 1
    }
    return np.reshape([(*cell, 2 * problem.kpi_sd) for cell in sorted(cells)], (-1, 3))


def _freak_cells(constants: Constants, baseline: Baseline, point: Floats, wake: Floats) -> Floats:
    """Cells that the other weeks predict badly get their own noise, as under a Student t."""
    values, _, residual = expand(point, constants)
    at = positions(constants)
    pull, precision = (
        part[0] for part in baseline.solve(residual[None], amplitudes(values[None], at))
    )
    miss = pull / precision
    miss[tuple(constants.free_cells.T.astype(int))] += values[at.free]
    score = np.abs(miss) * np.sqrt(precision)
    freak = score > FREAK_SDS * max(1.4826 * np.median(score), 0.5)
    # A freak also spoils its neighbours' predictions, so only the local worst counts.
    padded = np.pad(score, ((0, 0), (1, 1)))
    freak &= score >= 0.6 * np.maximum(padded[:, :-2], padded[:, 2:])
    spread = np.where(freak, np.abs(miss), 0)
    np.maximum.at(spread, tuple(wake[:, :2].T.astype(int)), wake[:, 2])
    return np.c_[np.argwhere(spread), spread[spread > 0]]


def _centred(
    problem: Problem, tuning: Tuning, baseline: Baseline, point: Floats
) -> tuple[Tuning, Floats]:
    """Centre each geo effect as far as the data, rather than the prior, determines it."""
    constants = problem.constants(tuning, baseline)
    (values, by_geo, _), at = expand_all(point[None], constants), positions(constants)
    response, exposure = problem.response(values[:, at.shapes], by_geo), problem.data.exposure
    media, nudged = (
        np.concatenate(
            [response.weekly(c, x) for c, x in enumerate(factor * exposure.swapaxes(0, 1))]
        )
        / problem.level[:, None]
        for factor in (1, 1.01)
    )
    sds = amplitudes(np.tile(values, (len(media), 1)), at)

    def overlap(one: Floats, other: Floats) -> Floats:
        return (baseline.solve(one, sds)[0] * other).sum(axis=2).T

    # Half-saturation is known only as far as its effect differs from one of size.
    bend, of_size = (nudged - media) / 0.01, overlap(media, media)
    of_half = overlap(bend, bend) - overlap(bend, media) ** 2 / (of_size + 1e-12)
    values = values[0]
    information = np.c_[of_size * 0.5, of_half.clip(0)] * values[at.geo_spread] ** 2
    centring = information / (1 + information)
    point = point.copy()
    point[at.geo_effect] *= values[at.geo_spread] ** centring
    return replace(tuning, centring=centring), point
