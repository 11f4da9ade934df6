"""How exposure becomes KPI: carry-over, then saturation.

The fit, lift tests, grids, forecasts and the budget plan all evaluate these functions.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mmm_pipeline.arrays import Floats

from . import simd
from .jit import jit

FLEXIBLE, GEOMETRIC, DELAYED, WEIBULL = range(4)
HILL, LOGISTIC, MICHAELIS_MENTEN = range(3)
CARRYOVERS = {"flexible": FLEXIBLE, "geometric": GEOMETRIC, "delayed": DELAYED, "weibull": WEIBULL}
SATURATIONS = {"hill": HILL, "logistic": LOGISTIC, "michaelis_menten": MICHAELIS_MENTEN}
LOG_3 = np.log(3.0)
MIN_SLOPE = 0.1
TINY = 1e-200


@jit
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


@jit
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


@jit
def carry(exposure: Floats, weights: Floats, out: Floats) -> None:
    """Carry one series forward, from no exposure before its first week."""
    weeks = len(out)
    out[:] = 0.0
    for lag in range(min(len(weights), weeks)):
        weight, later = weights[lag], out[lag:]
        for t in range(weeks - lag):
            later[t] += weight * exposure[t]


@jit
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


@jit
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
def _evaluate(
    forms: Floats, shapes: Floats, ceiling: Floats, half: Floats, exposure: Floats,
    factors: Floats, read: Floats, out: Floats,
) -> None:  # fmt: skip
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


@dataclass(frozen=True)
class Response:
    """Posterior draws of every channel's response, evaluated one channel at a time."""

    forms: Floats
    """Channels × (carry-over code, saturation code, maximum lag)."""
    scale: Floats
    """Geos × channels: the exposure that counts as 1."""
    shapes: Floats
    """Draws × channels × (decay, delay, typical half-saturation, steepness)."""
    ceiling: Floats
    """Draws × geos × channels: the weekly KPI at unlimited exposure."""
    half: Floats
    """Draws × geos × channels: the scaled exposure that gives half of that."""

    def __len__(self) -> int:
        return len(self.shapes)

    def select(self, draws: Any) -> Self:
        return replace(
            self, shapes=self.shapes[draws], ceiling=self.ceiling[draws], half=self.half[draws]
        )

    def in_geos(self, geos: slice) -> Self:
        by_geo = {"ceiling": self.ceiling[:, geos], "half": self.half[:, geos]}
        return replace(self, scale=self.scale[geos], **by_geo)

    def weekly(self, channel: int, exposure: Floats) -> Floats:
        """The KPI from a geos × weeks exposure, as draws × geos × weeks."""
        return self._run(channel, exposure, np.ones(1), np.empty((0, 0)), exposure.shape[1])

    def totals(self, channel: int, exposure: Floats, factors: Any, read: Any = 1.0) -> Floats:
        """The KPI summed over weeks as exposure is multiplied, as draws × geos × factors.

        `read` weights the weeks that count, and broadcasts against `exposure`.
        """
        factors = np.array(factors, dtype=float)
        read = np.array(np.broadcast_to(read, exposure.shape), dtype=float, order="C")
        return self._run(channel, exposure, factors, read, len(factors))

    def total(self, channel: int, exposure: Floats, read: Any = 1.0) -> Floats:
        """The KPI summed over weeks and geos, by draw."""
        return self.totals(channel, exposure, [1.0], read).sum(axis=(1, 2))

    def _run(self, channel: int, x: Floats, factors: Floats, read: Floats, width: int) -> Floats:
        out = np.empty((len(self), len(x), width))
        arrays = (
            self.forms[channel],
            self.shapes[:, channel],
            self.ceiling[:, :, channel],
            self.half[:, :, channel],
            x / self.scale[:, channel, None],
        )
        _evaluate(*(np.array(a, dtype=float, order="C") for a in arrays), factors, read, out)
        return out
