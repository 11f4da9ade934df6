"""Time-based regression (Kerman, Wang and Vaver 2017): treated geos against control geos."""

from typing import Any, get_args

import numpy as np

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError
from mmm_pipeline.spec.experiments import TbrMethod

from .effects import Effect, Projection, check_design, check_method, checked, from_paths, t_quantile
from .gls import BETWEEN_GROUPS, INDEPENDENT, project

MIN_ORTHOGONAL_CORRELATION = 0.5
BOOTSTRAPS = 2_000


def tbr_effect(
    treated: Any, control: Any, n_pre: int, level: float = 0.9, method: str = "robust"
) -> Effect:
    """The total effect on `treated` after its first `n_pre` periods.

    `robust` allows for noise with memory, `classic` is the paper's estimator, and `orthogonal` is
    its TBR-OR, for tests during strong growth.
    """
    y, x = checked(treated, "treated"), checked(control, "control")
    check_design([len(y), len(x)], n_pre, 4, level)
    check_method(method, get_args(TbrMethod))
    return tbr(y, x, n_pre, level, method).effect()


def tbr(y: Floats, x: Floats, n_pre: int, level: float, method: str) -> Projection:
    if method == "orthogonal":
        return _orthogonal(y, x, n_pre, level)
    regressors = np.array([np.ones(len(x)), x - x[:n_pre].mean()])
    return project(
        y, regressors, n_pre, level, BETWEEN_GROUPS if method == "robust" else INDEPENDENT
    )


def correlation(y: Floats, x: Floats) -> float:
    return float(np.corrcoef(y, x)[0, 1]) if np.ptp(y) and np.ptp(x) else 0.0


def _orthogonal(y: Floats, x: Floats, n_pre: int, level: float) -> Projection:
    """Deming regression with the ratio of variances as the error ratio, and a bootstrap."""
    if (found := correlation(y[:n_pre], x[:n_pre])) < MIN_ORTHOGONAL_CORRELATION:
        raise InputError(
            f"Treated and control geos have a correlation of {found:.2f} before the test, and TBR-OR "
            f"is unstable below {MIN_ORTHOGONAL_CORRELATION}. Use the method robust."
        )
    rng, later = np.random.default_rng(0), len(y) - n_pre
    rows = np.vstack([np.arange(n_pre), rng.integers(n_pre, size=(BOOTSTRAPS, n_pre))])
    rows = rows[np.ptp(x[rows], axis=1) > 0]
    slopes = (y[rows].std(axis=1) / x[rows].std(axis=1))[:, None]
    lines = y[rows].mean(axis=1)[:, None] + slopes * (x - x[rows].mean(axis=1)[:, None])
    residuals = y[:n_pre] - lines[0, :n_pre]
    noise = rng.choice(residuals, (len(rows), later)) * np.sqrt(n_pre / (n_pre - 2))
    return from_paths(y[n_pre:], lines[0, n_pre:], lines[:, n_pre:] + noise, level, residuals)


def iroas(response: Effect, cost: Effect, level: float) -> Effect:
    """The response per unit of cost. An estimated cost adds its own uncertainty, by simulation."""
    if not cost.se:
        low, high = sorted([response.low / cost.estimate, response.high / cost.estimate])
        return Effect(
            response.estimate / cost.estimate, low, high, response.se / abs(cost.estimate)
        )
    if cost.low <= 0 <= cost.high:
        raise InputError(
            "Spend in the treated geos did not clearly change during the test. Check the dates and "
            "the geos, or give `test.spend_delta`."
        )
    rng, z = np.random.default_rng(0), t_quantile(np.inf, level)
    above, below = (
        rng.normal(e.estimate, (e.high - e.low) / (2 * z), 100_000) for e in (response, cost)
    )
    low, high = np.quantile(above / below, [(1 - level) / 2, (1 + level) / 2])
    return Effect(response.estimate / cost.estimate, low, high, (high - low) / (2 * z))
