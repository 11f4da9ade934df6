"""A quick search for the posterior's mode, which settles what sampling then holds fixed.

It chooses the kind of wander, finds freak weeks, and decides how geo effects are centred.
"""

from dataclasses import replace

import numpy as np

from mmm_pipeline.arrays import Floats

from .baseline import MIXES, Amplitudes, Baseline
from .compiled.density import expand, expand_all
from .compiled.distributions import LOG_NORMAL, LOPSIDED, unconstrain
from .compiled.layout import Constants, Parameters, positions
from .mode import climb
from .problem import Problem, Tuning

FREAK_SDS = 3.5
WAKE_WEEKS = 8
MAX_WITH_OWN_CURVES = 400
"""Beyond this many geos × channels, geos share their half-saturation per head."""
SPREAD_UPDATES = 4


def amplitudes(values: Floats, at: Parameters) -> Amplitudes:
    """The baseline's standard deviations in draws × parameters."""
    drift = np.pad(values[:, at.drift], ((0, 0), (0, 3 - len(at.drift))))
    loading = values[:, at.loading] if len(at.loading) else np.ones(values[:, at.noise].shape)
    return Amplitudes(values[:, at.noise], drift[:, 0], drift[:, 1], drift[:, 2], loading)


def untuned(problem: Problem) -> Tuning:
    """The tuning before any look at the KPI's weeks."""
    geos, channels, _ = problem.data.exposure.shape
    centring = np.zeros((geos, channels * (2 if geos * channels <= MAX_WITH_OWN_CURVES else 1)))
    return Tuning(MIXES[2], 0.3 * problem.kpi_sd, np.empty((0, 3)), centring)


def pilot(problem: Problem) -> tuple[Tuning, Floats]:
    """The tuning, and a point near the mode to start from."""
    shape = problem.data.exposure.shape
    wake = _wake_of_freak_spend(problem)
    tuning = replace(untuned(problem), free_cells=wake)
    constants = problem.constants(tuning)
    point, _ = climb(constants, _prior_centres(constants), 500)
    # Twice, because one huge week inflates the noise and hides the next.
    for choices in (MIXES[2:3], MIXES):
        values, _, _ = expand(point, constants)
        noise = float(np.exp(np.log(values[positions(constants).noise]).mean()))
        best = -np.inf
        for mix in choices:
            trial = replace(tuning, mix=mix, noise=noise)
            baseline = problem.baseline(trial)
            summit, height = climb(problem.constants(trial, baseline), point, 150)
            if (evidence := height + shape[0] * baseline.basis[2]) >= best:
                best, chosen = evidence, (trial, baseline, summit)
        tuning, baseline, point = chosen
        before = problem.constants(tuning, baseline)
        cells = _freak_cells(before, baseline, point, wake)
        tuning = replace(tuning, free_cells=cells)
        constants = problem.constants(tuning, baseline)
        point, _ = climb(constants, _carried_over(point, before, constants), 150)
    for _ in range(SPREAD_UPDATES if shape[0] > 1 else 0):
        tuning, point = _centred(problem, tuning, baseline, point)
        point, _ = climb(problem.constants(tuning, baseline), point, 200)
    return tuning, point


def _prior_centres(constants: Constants) -> Floats:
    family, log_median, _, _ = constants.priors.T
    centres = unconstrain(np.exp(log_median * (family == LOG_NORMAL)), constants.priors)
    return np.where(np.isin(family, [LOG_NORMAL, LOPSIDED]), centres, 0)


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
    """Estimate the geos' spreads, and centre each effect as far as the data determines it."""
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
    sds = sds._replace(loading=0 * sds.loading)  # Each geo is judged on its own weeks.

    def overlap(one: Floats, other: Floats) -> Floats:
        return (baseline.solve(one, sds)[0] * other).sum(axis=2).T

    # Half-saturation is known only as far as its effect differs from one of size.
    bend, of_size = (nudged - media) / 0.01, overlap(media, media)
    of_half = overlap(bend, bend) - overlap(bend, media) ** 2 / (of_size + 1e-12)
    information = np.c_[of_size / 2, of_half.clip(0)][:, : len(at.geo_spread)]

    # One EM step for each spread, held near its prior by a few imagined geos.
    spread, prior = values[0, at.geo_spread], np.exp(constants.priors[at.geo_spread, 1])
    effects = point[at.geo_effect] * spread ** (1 - tuning.centring)
    squares = (effects**2 + 1 / (information + spread**-2)).sum(axis=0)
    spread = values[0, at.geo_spread] = np.sqrt((squares + prior**2) / (len(effects) + 1))
    centring = information * spread**2 / (1 + information * spread**2)
    point = point.copy()
    point[at.geo_spread] = unconstrain(values[0], constants.priors)[at.geo_spread]
    point[at.geo_effect] = effects / spread ** (1 - centring)
    return replace(tuning, centring=centring), point
