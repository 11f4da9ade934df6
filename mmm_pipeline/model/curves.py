"""The one hot loop: adstock (carry-over), then saturation, over geos × channels × weeks.

The fit differentiates it by hand, and every counterfactual evaluates the same functions.
"""

from typing import Any

import numpy as np

from mmm_pipeline.arrays import Floats
from mmm_pipeline.inference import simd
from mmm_pipeline.inference.jit import inner, jit

LOG_3 = np.log(3.0)
TINY = 1e-200
NOTHING = -300.0
"""A log exposure below this is no exposure at all."""


@inner
def adstock(exposure: Floats, weights: Floats, out: Floats) -> None:
    """Carry one series forward by its lag weights, from no exposure before its first week."""
    weeks = len(out)
    out[:] = 0.0
    for lag in range(min(len(weights), weeks)):
        weight, later = weights[lag], out[lag:]
        for t in range(weeks - lag if weight else 0):
            later[t] += weight * exposure[t]


@inner
def carry_back(by_carried: Floats, weights: Floats, out: Floats) -> None:
    """The gradient by each week's exposure, from that by the result of `adstock`."""
    weeks = len(out)
    out[:] = 0.0
    for lag in range(min(len(weights), weeks)):
        weight, later = weights[lag], by_carried[lag:]
        for t in range(weeks - lag if weight else 0):
            out[t] += weight * later[t]


@inner
def saturate(
    logistic: bool, slope: float, log_ratio: Floats, shift: float, level: Floats, rise: Floats
) -> None:
    """Fill `level` with the curve, which runs from 0 to 1, and `rise` with its slope in logs.

    `log_ratio + shift` is the log of adstocked exposure over half-saturation. With r for that ratio,
    the Hill curve is r^slope / (1 + r^slope), and the logistic one is tanh(r × log(3) / 2).
    """
    if logistic:
        for t in range(len(level)):
            exponent = LOG_3 * simd.exp(log_ratio[t] + shift)
            rest = simd.exp(-exponent)
            value = (1.0 - rest) / (1.0 + rest)
            level[t], rise[t] = value, 0.5 * exponent * (1.0 - value * value)
    else:
        for t in range(len(level)):
            value = 1.0 / (1.0 + simd.exp(-slope * (log_ratio[t] + shift)))
            value = value if log_ratio[t] + shift > NOTHING else 0.0
            level[t], rise[t] = value, slope * value * (1.0 - value)


@inner
def respond(
    weights: Floats, log_half: Floats, slope: Floats, log_stretch: Floats, log_quality: Floats,
    log_gain: Floats, exposure: Floats, row_series: Floats, row_channel: Floats,
    quality_slot: Floats, gain_slot: Floats, logistic: Floats,
) -> tuple[Floats, Floats]:  # fmt: skip
    """The curve of each row of `exposure` (rows × weeks), and what its derivative needs.

    Each row belongs to a series and a channel. `weights` is channels × lags, `log_half` series ×
    channels, and `log_stretch` (series × weeks) moves half-saturation with the business's size.
    A row of `log_quality` scales exposure by week, and one of `log_gain` scales the curve. The
    slots number those rows from 1, by series × channel and by channel, and are 0 for none.
    """
    weights, log_stretch = np.ascontiguousarray(weights), np.ascontiguousarray(log_stretch)
    exposure, (rows, weeks) = np.ascontiguousarray(exposure), exposure.shape
    # Were a row's four series side by side, the compiler could not rule out that they overlap, and
    # would run these loops without vector instructions.
    curves, saved = np.empty((rows, weeks)), np.empty((4, rows, weeks))
    for row in range(rows):
        series, channel = row_series[row], row_channel[row]
        carried, log_ratio, rise, seen = saved[0, row], saved[1, row], saved[2, row], saved[3, row]
        half, stretch, curve = log_half[series, channel], log_stretch[series], curves[row]
        given, slot = exposure[row], quality_slot[series, channel]
        for t in range(weeks):
            seen[t] = given[t]
        for t in range(weeks if slot else 0):
            seen[t] *= simd.exp(log_quality[slot - 1, t])
        adstock(seen, weights[channel], carried)
        for t in range(weeks):
            carried[t] += TINY
            log_ratio[t] = simd.log(carried[t]) - half - stretch[t]
        saturate(logistic[channel], slope[channel], log_ratio, 0.0, curve, rise)
        for t in range(weeks if gain_slot[channel] else 0):
            gain = simd.exp(log_gain[gain_slot[channel] - 1, t])
            curve[t], rise[t] = gain * curve[t], gain * rise[t]
    return curves, saved


@inner
def respond_gradient(
    by_curve: Floats, curves: Floats, saved: Floats, weights: Floats, log_half: Floats,
    slope: Floats, log_stretch: Floats, log_quality: Floats, log_gain: Floats, exposure: Floats,
    row_series: Floats, row_channel: Floats, quality_slot: Floats, gain_slot: Floats, logistic: Floats,
) -> tuple[Floats, Floats, Floats, Floats, Floats, Floats]:  # fmt: skip
    """The gradient by `respond`'s first six arguments, from that by its curves."""
    by_curve = np.ascontiguousarray(by_curve)
    by_weight, by_half = np.zeros(weights.shape), np.zeros(log_half.shape)
    by_slope, by_stretch = np.zeros(len(slope)), np.zeros(log_stretch.shape)
    by_quality, by_gain = np.zeros(log_quality.shape), np.zeros(log_gain.shape)
    rows, weeks = exposure.shape
    by_carried, by_seen = np.empty(weeks), np.empty(weeks)
    for row in range(rows):
        series, channel = row_series[row], row_channel[row]
        carried, log_ratio, rise = saved[0, row], saved[1, row], saved[2, row]
        pull, stretch, slot = by_curve[row], by_stretch[series], quality_slot[series, channel]
        seen, total, weighted = saved[3, row], 0.0, 0.0
        for t in range(weeks):
            by_log = pull[t] * rise[t]
            total += by_log
            weighted += by_log * log_ratio[t]
            stretch[t] -= by_log
            by_carried[t] = by_log / carried[t]
        by_half[series, channel] -= total
        by_slope[channel] += 0.0 if logistic[channel] else weighted / slope[channel]
        for lag in range(min(weights.shape[1], weeks)):
            later, total = by_carried[lag:], 0.0
            for t in range(weeks - lag if weights[channel, lag] else 0):
                total += later[t] * seen[t]
            by_weight[channel, lag] += total
        if slot:
            carry_back(by_carried, weights[channel], by_seen)
            for t in range(weeks):
                by_quality[slot - 1, t] += seen[t] * by_seen[t]
        for t in range(weeks if gain_slot[channel] else 0):
            by_gain[gain_slot[channel] - 1, t] += pull[t] * curves[row, t]
    return by_weight, by_half, by_slope, by_stretch, by_quality, by_gain


def response_op(*arguments: Any) -> Any:
    """`respond` on PyTensor tensors, with its derivative."""
    from mmm_pipeline.inference.ops import Loop

    def derivative(inputs: Any, outputs: Any, by_curve: Any) -> Any:
        return Loop(respond_gradient, (2, 2, 1, 2, 2, 2))(by_curve, *outputs, *inputs)

    return Loop(respond, (2, 3), 6, derivative).make_node(*arguments).outputs[0]


@jit
def evaluate(
    logistic: bool, weights: Floats, log_half: Floats, slope: Floats, size_power: Floats,
    ceiling: Floats, log_size: Floats, height: Floats, exposure: Floats, log_factors: Floats,
    read: Floats, out: Floats, by_exposure: Floats,
) -> None:  # fmt: skip
    """Fill `out` with one channel's KPI for each draw: `ceiling × height × curve`.

    `height` is draws × series × weeks, and so is `exposure` unless it has one draw for all. With
    an empty `read`, `out` is draws × series × weeks. Otherwise it is draws × series × factors: the
    sum over weeks weighted by `read`, with exposure multiplied by each factor. Unless it is empty,
    `by_exposure` (draws × series × weeks) gets the gradient of that sum at the last factor.
    """
    draws, series, weeks = height.shape
    carried, log_ratio, weight = np.empty(weeks), np.empty(weeks), np.empty(weeks)
    level, rise = np.empty(weeks), np.empty(weeks)
    for draw in range(draws):
        for own in range(series):
            half, power, top = log_half[draw, own], size_power[draw], ceiling[draw, own]
            size, scale = log_size[own], height[draw, own]
            adstock(exposure[draw % len(exposure), own], weights[draw], carried)
            for t in range(weeks):
                log_ratio[t] = simd.log(carried[t] + TINY) - half - power * size[t]
                weight[t] = top * scale[t]
            for i in range(len(log_factors)):
                saturate(logistic, slope[draw], log_ratio, log_factors[i], level, rise)
                if len(read):
                    total, counted = 0.0, read[own]
                    for t in range(weeks):
                        total += counted[t] * weight[t] * level[t]
                    out[draw, own, i] = total
                else:
                    for t in range(weeks):
                        out[draw, own, t] = weight[t] * level[t]
            if len(by_exposure):
                for t in range(weeks):
                    rise[t] *= read[own, t] * weight[t] / (carried[t] + TINY)
                carry_back(rise, weights[draw], by_exposure[draw, own])
