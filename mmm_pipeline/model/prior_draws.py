"""Draws from the prior, through the same constants and response as the fit."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mmm_pipeline.arrays import Floats

from .compiled import distributions as d
from .compiled.density import expand_all
from .compiled.layout import Constants, positions
from .pilot import amplitudes, untuned
from .problem import Problem
from .response import Response


@dataclass(frozen=True)
class PriorDraws:
    share: Floats
    """Draws × channels."""
    shapes: Floats
    noise: Floats
    baseline_share: Floats


@dataclass(frozen=True)
class PriorPredictive:
    kpi: Floats
    """Draws × weeks, summed over geos."""
    response: Response


def _values(constants: Constants, count: int, rng: np.random.Generator) -> Floats:
    """Draws × parameters, each on its own scale."""

    def gamma(shape: Floats, rate: Floats, size: tuple[int, int]) -> Floats:
        return rng.gamma(shape, 1 / rate, size)

    def lopsided(below: Floats, above: Floats, size: tuple[int, int]) -> Floats:
        side = np.where(rng.random(size) < below / (below + above), -below, above)
        return np.exp(side * np.abs(rng.standard_normal(size)))

    values = np.zeros((count, len(constants.priors)))
    samplers: dict[int, Callable[..., Floats]] = {
        d.NORMAL: rng.normal,
        d.LOG_NORMAL: rng.lognormal,
        d.BETA: rng.beta,
        d.GAMMA: gamma,
        d.RELATED: gamma,
        d.LOPSIDED: lopsided,
    }
    for family, sampler in samplers.items():
        own = constants.priors[:, 0] == family
        values[:, own] = sampler(
            constants.priors[own, 1], constants.priors[own, 2], (count, own.sum())
        )
    at, (pooled, offset) = positions(constants), constants.pooling.T
    for factor, shapes in zip(at.family, at.shapes[:, [1, 3]].T, strict=True):
        values[:, shapes[constants.priors[shapes, 0] == d.RELATED]] *= values[:, [factor]]
    shape = count, len(offset)
    logs = values[:, at.pool[:1]] + offset + values[:, at.pool[1:]] * rng.standard_normal(shape)
    logs += (rng.random(shape) < d.IDLE_CHANCE) * rng.normal(-d.IDLE_DROP, d.IDLE_SPREAD, shape)
    values[:, at.share] = np.where(pooled, np.exp(logs), values[:, at.share])
    return values


def draw_priors(problem: Problem, count: int = 4_000) -> PriorDraws:
    rng, constants = np.random.default_rng(problem.seed), problem.constants(untuned(problem))
    values, at = _values(constants, count, rng), positions(constants)
    intercepts = rng.normal(*problem.intercept, (count, len(constants.weights)))
    return PriorDraws(
        values[:, at.share],
        values[:, at.shapes],
        values[:, at.noise],
        intercepts @ constants.weights,
    )


def prior_predictive(problem: Problem, count: int = 300) -> PriorPredictive:
    rng, tuning = np.random.default_rng(problem.seed), untuned(problem)
    baseline = problem.baseline(tuning)
    constants = problem.constants(tuning, baseline)
    points = d.unconstrain(_values(constants, count, rng), constants.priors)
    values, by_geo, residual = expand_all(points, constants)
    at = positions(constants)
    rest = baseline.simulate(amplitudes(values, at), rng)[-1]
    kpi = problem.level @ (problem.intercept[0] + constants.kpi - residual + rest)
    return PriorPredictive(kpi, problem.response(values[:, at.shapes], by_geo))
