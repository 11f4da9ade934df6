"""How exposure becomes KPI: carry-over, then saturation.

The fit, lift tests, grids, forecasts and the budget plan all evaluate these functions.
"""

from typing import Any

import numpy as np

from mmm_pipeline.arrays import Floats

from . import simd
from .jit import inner, jit

FLEXIBLE, GEOMETRIC, DELAYED, WEIBULL = range(4)
HILL, LOGISTIC, MICHAELIS_MENTEN = range(3)
CARRYOVERS = {"flexible": FLEXIBLE, "geometric": GEOMETRIC, "delayed": DELAYED, "weibull": WEIBULL}
SATURATIONS = {"hill": HILL, "logistic": LOGISTIC, "michaelis_menten": MICHAELIS_MENTEN}
LOG_3 = np.log(3.0)
MIN_SLOPE = 0.1
TINY = 1e-200


@inner
def log_lag_weight(form: int, lag: Any, log_week: Any, log_decay: Any, delay: Any) -> Any:
    """The log of an unnormalised lag weight, where `log_week` is log(lag + 1).

    It is plain arithmetic, so that the pymc-marketing component can call it on tensors.
    """
    if form == FLEXIBLE:
        return lag * log_decay + delay * log_week
    if form == DELAYED:  # Jin et al. (2017), with its peak at `delay`.
        return (lag - delay) ** 2 * log_decay
    if form == WEIBULL:  # The density with shape `delay`. A shape of 1 is geometric.
        return (lag + 1.0) ** delay * log_decay + (delay - 1.0) * log_week
    return lag * log_decay


@inner
def lag_weights(form: int, decay: float, delay: float, weights: Floats, slopes: Floats) -> None:
    """Fill `weights` to sum to 1, and `slopes` (2 × lags) with their logs' raw derivatives."""
    log_decay, step = np.log(decay), 1e-5
    for lag in range(len(weights)):
        at = form, float(lag), simd.log(lag + 1.0)
        here = weights[lag] = log_lag_weight(*at, log_decay, delay)
        slopes[0, lag] = (log_lag_weight(*at, log_decay + 1.0, delay) - here) / decay
        later = log_lag_weight(*at, log_decay, delay + step)
        slopes[1, lag] = (later - log_lag_weight(*at, log_decay, delay - step)) / (2 * step)
    peak, total = weights.max(), 0.0
    for lag in range(len(weights)):
        weights[lag] = simd.exp(weights[lag] - peak)
        total += weights[lag]
    for lag in range(len(weights)):
        weights[lag] /= total


@inner
def carry(exposure: Floats, weights: Floats, out: Floats) -> None:
    """Carry one series forward, from no exposure before its first week."""
    weeks = len(out)
    out[:] = 0.0
    for lag in range(min(len(weights), weeks)):
        weight, later = weights[lag], out[lag:]
        for t in range(weeks - lag):
            later[t] += weight * exposure[t]


@inner
def saturate(form: int, half: float, steepness: float, curve: Floats) -> None:
    """Saturate carried exposure in place.

    `curve` is 3 × weeks. Row 0 goes in as exposure and comes out between 0 and 1, reaching 0.5 at
    `half`. Rows 1 and 2 become its derivatives by exposure and by `steepness`, which is the Hill
    slope less MIN_SLOPE.
    """
    level, by_exposure, by_steepness = curve[0], curve[1], curve[2]
    if form == LOGISTIC:
        for t in range(len(level)):
            rest = simd.exp(-level[t] * LOG_3 / half)
            level[t] = (1.0 - rest) / (1.0 + rest)
            by_exposure[t] = (1.0 - level[t] ** 2) * LOG_3 / (2.0 * half)
            by_steepness[t] = 0.0
        return
    free = 1.0 if form == HILL else 0.0
    slope = MIN_SLOPE + steepness if form == HILL else 1.0
    for t in range(len(level)):
        carried = level[t] + TINY
        log_ratio = simd.log(carried / half)
        value = 1.0 / (1.0 + simd.exp(-slope * log_ratio))
        value = value if level[t] > 0.0 else 0.0
        level[t] = value
        by_exposure[t] = value * (1.0 - value) * slope / carried
        by_steepness[t] = value * (1.0 - value) * log_ratio * free


@inner
def pull_back(
    exposure: Floats, curve: Floats, pull: Floats, weights: Floats, by_weight: Floats
) -> tuple[float, float]:
    """The derivatives of sum(pull × level) by steepness and by log half-saturation.

    Adds those by lag weight to `by_weight`, and overwrites `pull`.
    """
    weeks, by_steepness, by_log_half = len(pull), 0.0, 0.0
    for t in range(weeks):
        by_steepness += pull[t] * curve[2, t]
        pull[t] *= curve[1, t]
    for lag in range(min(len(by_weight), weeks)):
        later, total = pull[lag:], 0.0
        for t in range(weeks - lag):
            total += later[t] * exposure[t]
        by_weight[lag] += total
        by_log_half -= weights[lag] * total  # The curve depends on exposure / half alone.
    return by_steepness, by_log_half


@jit
def evaluate(
    forms: Floats, shapes: Floats, ceiling: Floats, half: Floats, exposure: Floats,
    factors: Floats, read: Floats, out: Floats,
) -> None:  # fmt: skip
    """Fill `out` with one channel's KPI: by week, or with `read` summed over weeks by factor."""
    weights, slopes = np.empty(int(forms[2])), np.empty((2, int(forms[2])))
    carried, curve = np.empty(exposure.shape[1]), np.empty((3, exposure.shape[1]))
    for draw in range(len(shapes)):
        decay, delay, _, steepness = shapes[draw]
        lag_weights(int(forms[0]), decay, delay, weights, slopes)
        for geo in range(len(exposure)):
            carry(exposure[geo], weights, carried)
            for i in range(len(factors)):
                for t in range(len(carried)):
                    curve[0, t] = carried[t] * factors[i]
                saturate(int(forms[1]), half[draw, geo], steepness, curve)
                if len(read):
                    total = 0.0
                    for t in range(len(carried)):
                        total += read[geo, t] * curve[0, t]
                    out[draw, geo, i] = ceiling[draw, geo] * total
                else:
                    for t in range(len(carried)):
                        out[draw, geo, t] = ceiling[draw, geo] * curve[0, t]
