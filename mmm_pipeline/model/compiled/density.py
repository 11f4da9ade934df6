"""The log posterior density and its gradient, with the baseline integrated out."""

from typing import NamedTuple

import numpy as np

from mmm_pipeline.arrays import Floats

from . import simd
from .curves import carry, lag_weights, pull_back, saturate
from .distributions import (
    cap_steepness,
    constrain,
    geo_effects,
    pooled_prior,
    pull_back_geo_effects,
    shape_prior,
    unshear,
)
from .jit import inner, jit
from .layout import Constants, Parameters, name_parts


class Media(NamedTuple):
    """The media's part of one evaluation, kept for the gradient."""

    weights: Floats  # C × lags
    slopes: Floats  # C × 2 × lags
    curves: Floats  # G × C × 3 × T, as `saturate` leaves them
    totals: Floats  # G × C: the curves summed over weeks
    ceiling: Floats  # G × C
    half: Floats  # G × C


@inner
def _curve(k: Constants, p: Parameters, m: Media, g: int, c: int, x: Floats, curve: Floats) -> None:
    carry(x, m.weights[c, : int(k.forms[c, 2])], curve[0])
    saturate(int(k.forms[c, 1]), m.half[g, c], p.shapes[c, 3], curve)


@inner
def _media(k: Constants, p: Parameters, effects: Floats) -> Media:
    """Each channel's ceiling is whatever makes its contribution equal its share."""
    geos, channels, weeks = k.exposure.shape
    lags = int(k.forms[:, 2].max())
    m = Media(
        np.zeros((channels, lags)),
        np.zeros((channels, 2, lags)),
        np.empty((geos, channels, 3, weeks)),
        np.empty((geos, channels)),
        np.empty((geos, channels)),
        np.empty((geos, channels)),
    )
    for c in range(channels):
        own = m.weights[c, : int(k.forms[c, 2])]
        lag_weights(int(k.forms[c, 0]), p.shapes[c, 0], p.shapes[c, 1], own, m.slopes[c])
        reach = 0.0
        for g in range(geos):
            curve, total = m.curves[g, c], 0.0
            m.half[g, c] = p.shapes[c, 2] * simd.exp(effects[g, channels + c])
            _curve(k, p, m, g, c, k.exposure[g, c], curve)
            for t in range(weeks):
                total += curve[0, t]
            m.totals[g, c], m.ceiling[g, c] = total, simd.exp(effects[g, c])
            reach += k.weights[g] * m.ceiling[g, c] * total
        for g in range(geos):
            m.ceiling[g, c] *= p.share[c] * weeks / reach
    return m


@inner
def _residual(k: Constants, p: Parameters, m: Media) -> Floats:
    """What is left for the baseline and the noise to explain."""
    geos, channels, weeks = k.exposure.shape
    residual = k.kpi.copy()
    for g in range(geos):
        row = residual[g]
        for c in range(channels):
            ceiling, level = m.ceiling[g, c], m.curves[g, c, 0]
            for t in range(weeks):
                row[t] -= ceiling * level[t]
        for j in range(k.controls.shape[1]):
            coefficient, control = p.control[g, j], k.controls[g, j]
            for t in range(weeks):
                row[t] -= coefficient * control[t]
    for i in range(len(p.free)):
        residual[int(k.free_cells[i, 0]), int(k.free_cells[i, 1])] -= p.free[i]
    return residual


@inner
def _kpi_likelihood(k: Constants, p: Parameters, z: Floats, grad: Parameters) -> float:
    """The Gaussian density of rotated residuals `z`, which become precision × residual.

    Each rotated week is independent of the others. Across geos its covariance is diagonal plus
    one shared factor, which the Sherman-Morrison formula inverts.
    """
    geos, weeks = z.shape
    wander, fixed = k.spectrum[0], k.spectrum[1]
    shock, shared_wander = (p.drift[1], p.drift[2]) if geos > 1 else (0.0, 0.0)
    precision, seen, signal = np.empty((geos, weeks)), np.zeros(weeks), np.zeros(weeks)
    total = 0.0
    for g in range(geos):
        load, own, drift = p.loading[g] if len(p.loading) else 1.0, p.noise[g] ** 2, p.drift[0] ** 2
        for t in range(weeks):
            variance = own + drift * wander[t] + fixed[t]
            precision[g, t] = 1.0 / variance
            total -= 0.5 * (simd.log(variance) + z[g, t] ** 2 / variance)
            seen[t] += load * load / variance
            signal[t] += load * z[g, t] / variance
    gain = np.zeros(weeks)
    for t in range(1, weeks if geos > 1 else 0):  # The first coordinate is the intercepts'.
        shared = shock**2 + shared_wander**2 * wander[t]
        damping = 1.0 / (1.0 + shared * seen[t])
        gain[t] = shared * damping
        total += 0.5 * (gain[t] * signal[t] ** 2 + simd.log(damping))
        by_shared = (signal[t] * damping) ** 2 - seen[t] * damping
        grad.drift[1] += by_shared * shock
        grad.drift[2] += by_shared * shared_wander * wander[t]
    for g in range(geos):
        load = p.loading[g] if len(p.loading) else 1.0
        by_own, by_drift, by_load = 0.0, 0.0, 0.0
        for t in range(weeks):
            q = precision[g, t]
            z[g, t] = (z[g, t] - load * gain[t] * signal[t]) * q
            by_variance = z[g, t] ** 2 - q + gain[t] * (load * q) ** 2
            by_own += by_variance
            by_drift += by_variance * wander[t]
            by_load += gain[t] * (signal[t] * z[g, t] - load * q)
        grad.noise[g] += by_own * p.noise[g]
        grad.drift[0] += by_drift * p.drift[0]
        if len(p.loading):
            grad.loading[g] += by_load
    return total


@inner
def _lift_likelihood(
    k: Constants, p: Parameters, m: Media, by_effect: Floats, by_weight: Floats, grad: Parameters
) -> float:
    """Each test's measured lift is normal around the lift that the response implies."""
    rows, _, weeks = k.lift_rows.shape
    curves, reads = np.empty((rows, 3, weeks)), np.zeros(rows)
    miss, pull = k.lift_results.copy(), np.empty(weeks)
    for r in range(rows):
        test, g, c = int(k.lift_index[r, 0]), int(k.lift_index[r, 1]), int(k.lift_index[r, 2])
        _curve(k, p, m, g, c, k.lift_rows[r, 0], curves[r])
        reads[r] = np.dot(k.lift_rows[r, 1], curves[r, 0])
        miss[test] -= m.ceiling[g, c] * reads[r]
    for r in range(rows):
        test, g, c = int(k.lift_index[r, 0]), int(k.lift_index[r, 1]), int(k.lift_index[r, 2])
        by_effect[g, c] += miss[test] * reads[r]
        for t in range(weeks):
            pull[t] = miss[test] * m.ceiling[g, c] * k.lift_rows[r, 1, t]
        by_steepness, by_log_half = pull_back(
            k.lift_rows[r, 0], curves[r], pull, m.weights[c], by_weight[c]
        )
        grad.shapes[c, 3] += by_steepness
        by_effect[g, len(p.share) + c] += by_log_half
    total = 0.0
    for test in range(len(miss)):
        total -= 0.5 * miss[test] ** 2
    return total


@inner
def _pull_back_media(
    k: Constants, p: Parameters, m: Media, by_fit: Floats, by_effect: Floats, by_weight: Floats,
    grad: Parameters,
) -> None:  # fmt: skip
    """Carry the gradient back to shares and shapes.

    The first half of `by_effect` comes in as the gradient by ceiling, and leaves as that by its log.
    """
    geos, channels, weeks = k.exposure.shape
    pull = np.empty(weeks)
    for c in range(channels):
        by_log_share = 0.0
        for g in range(geos):
            level, overlap = m.curves[g, c, 0], 0.0
            for t in range(weeks):
                overlap += by_fit[g, t] * level[t]
            by_effect[g, c] = (by_effect[g, c] + overlap) * m.ceiling[g, c]
            by_log_share += by_effect[g, c]
        grad.share[c] += by_log_share / p.share[c]
        for g in range(geos):
            ceiling = m.ceiling[g, c]
            by_total = -by_log_share * k.weights[g] * ceiling / (p.share[c] * weeks)
            by_effect[g, c] += by_total * m.totals[g, c]
            for t in range(weeks):
                pull[t] = ceiling * by_fit[g, t] + by_total
            by_steepness, by_log_half = pull_back(
                k.exposure[g, c], m.curves[g, c], pull, m.weights[c], by_weight[c]
            )
            grad.shapes[c, 3] += by_steepness
            by_effect[g, channels + c] += by_log_half
            grad.shapes[c, 2] += by_effect[g, channels + c] / p.shapes[c, 2]
        by_scale = 0.0
        for lag in range(m.weights.shape[1]):
            by_scale += m.weights[c, lag] * by_weight[c, lag]
        for lag in range(m.weights.shape[1]):
            by_log_weight = m.weights[c, lag] * (by_weight[c, lag] - by_scale)
            grad.shapes[c, 0] += by_log_weight * m.slopes[c, 0, lag]
            grad.shapes[c, 1] += by_log_weight * m.slopes[c, 1, lag]


@inner
def _times(rows: Floats, matrix: Floats) -> Floats:
    """BLAS multiplies a few rows much faster one by one, as vectors."""
    if len(rows) > 4:
        return np.dot(rows, matrix)
    product = np.empty(rows.shape)
    for n in range(len(rows)):
        np.dot(rows[n], matrix, product[n])
    return product


@jit
def log_density(point: Floats, k: Constants, gradient: Floats) -> float:
    """The log posterior at an unbounded `point`, up to a constant. Fills `gradient`."""
    geos, channels, _ = k.exposure.shape
    values, stretch, by_value = np.empty(len(point)), np.empty(len(point)), np.zeros(len(point))
    p, grad = name_parts(values, k), name_parts(by_value, k)
    effects, by_effect = np.zeros((geos, 2 * channels)), np.zeros((geos, 2 * channels))
    total = constrain(point, k.priors, values, stretch, gradient)
    total += pooled_prior(k, p, grad) + shape_prior(k, p, grad) + geo_effects(k, p, effects, grad)

    by_steepness, bend = grad.shapes[:, 3].copy(), cap_steepness(p)
    m = _media(k, p, effects)
    rotated = _times(_residual(k, p, m), k.rotation.T)
    total += _kpi_likelihood(k, p, rotated, grad)
    by_fit = _times(rotated, k.rotation)
    by_weight = np.zeros(m.weights.shape)
    total += _lift_likelihood(k, p, m, by_effect, by_weight, grad)

    _pull_back_media(k, p, m, by_fit, by_effect, by_weight, grad)
    for c in range(channels):
        grad.shapes[c, 3] = by_steepness[c] + (grad.shapes[c, 3] - by_steepness[c]) * bend[c]
    pull_back_geo_effects(k, p, by_effect, grad)
    for g in range(geos):
        for j in range(k.controls.shape[1]):
            grad.control[g, j] = np.dot(by_fit[g], k.controls[g, j])
    for i in range(len(p.free)):
        grad.free[i] = by_fit[int(k.free_cells[i, 0]), int(k.free_cells[i, 1])]
    for i in range(len(point)):
        gradient[i] += by_value[i] * stretch[i]
    unshear(k.priors, stretch, gradient)
    return total


def log_densities(points: Floats, k: Constants) -> Floats:
    scratch = np.empty(points.shape[1])
    return np.array([log_density(point, k, scratch) for point in points])


@jit
def expand(point: Floats, k: Constants) -> tuple[Floats, Floats, Floats]:
    """A point's parameter values, its ceilings and half-saturations (2 × G × C) and its residual (G × T)."""
    values, scratch = np.empty(len(point)), np.zeros(len(point))
    constrain(point, k.priors, values, scratch, scratch)
    p, effects = name_parts(values, k), np.zeros((len(k.kpi), 2 * len(k.forms)))
    geo_effects(k, p, effects, name_parts(scratch, k))
    cap_steepness(p)
    m = _media(k, p, effects)
    return values, np.stack((m.ceiling, m.half)), _residual(k, p, m)


def expand_all(points: Floats, k: Constants) -> tuple[Floats, ...]:
    """`expand` for each of several points, with draws as the first axis."""
    return tuple(map(np.array, zip(*(expand(point, k) for point in points), strict=True)))
