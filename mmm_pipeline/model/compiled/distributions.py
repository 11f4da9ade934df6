"""The priors' log densities and gradients, on the unbounded scale that the sampler moves on."""

import numpy as np

from mmm_pipeline.arrays import Floats

from .jit import inner
from .layout import Constants, Parameters

NORMAL, LOG_NORMAL, BETA, GAMMA, POOLED, RELATED, LOPSIDED = range(7)

# A pooled channel has this chance of lying far below the others, so that pooling does not credit
# one that does nothing. The drop and its spread are in logs.
IDLE_CHANCE, IDLE_DROP, IDLE_SPREAD = 0.1, 2.75, 1.25
# A Hill slope beyond about 4 is a step, which can latch on to single weeks.
MAX_STEEPNESS = 4.0


@inner
def constrain(
    point: Floats, priors: Floats, values: Floats, stretch: Floats, grad: Floats
) -> float:
    """Fill `values`, their derivatives `stretch`, and the gradient of the log prior it returns.

    Positive parameters use a softplus, not an exponential, whose steep side forces small steps.
    A beta's log odds are its coordinate less `unit` times the next parameter: the data fixes a
    mix of decay and delay, and this makes that mix a coordinate. `unshear` completes the gradient.
    Normalising constants are left out.
    """
    total = 0.0
    for i in range(len(point) - 1, -1, -1):
        u, (family, a, b, unit) = point[i], priors[i]
        if family == BETA:
            u -= unit * values[i + 1]
        if family == NORMAL:
            values[i], stretch[i], grad[i] = a + b * u, b, -u
            total -= 0.5 * u * u
            continue
        softplus = max(u, 0.0) + np.log1p(np.exp(-abs(u)))
        sigmoid = np.exp(u - softplus)
        if family == BETA:
            values[i], stretch[i] = sigmoid, sigmoid * (1.0 - sigmoid)
            total += a * u - (a + b) * softplus
            grad[i] = a - (a + b) * sigmoid
            continue
        value = values[i] = unit * softplus
        stretch[i] = unit * sigmoid
        log_value = np.log(value)
        if family == LOG_NORMAL:
            z = (log_value - a) / b
            density, by_log = -0.5 * z * z, -z / b
        elif family == LOPSIDED:  # Its log is normal about 0, with an sd of a below and b above.
            sd = a if log_value < 0 else b
            density, by_log = -0.5 * (log_value / sd) ** 2, -log_value / sd**2
        elif family == GAMMA:
            density, by_log = a * log_value - b * value, a - b * value
        else:  # `pooled_prior` or `shape_prior` adds the density of its log.
            density, by_log = 0.0, 0.0
        total += density - log_value + u - softplus
        grad[i] = (by_log - 1.0) * sigmoid / softplus + 1.0 - sigmoid
    return total


@inner
def unshear(priors: Floats, stretch: Floats, grad: Floats) -> None:
    for i in range(len(grad)):
        if priors[i, 0] == BETA:
            grad[i + 1] -= priors[i, 3] * stretch[i + 1] * grad[i]


@inner
def pooled_prior(constants: Constants, p: Parameters, grad: Parameters) -> float:
    """The channels' log ROIs share a mean and a spread."""
    mean, spread = p.pool
    total = 0.0
    for c in range(len(p.share)):
        pooled, offset = constants.pooling[c]
        if not pooled:
            continue
        gap = np.log(p.share[c]) - offset - mean
        wide = np.sqrt(spread**2 + IDLE_SPREAD**2)
        z, z_idle = gap / spread, (gap + IDLE_DROP) / wide
        usual = np.log((1.0 - IDLE_CHANCE) / spread) - 0.5 * z * z
        idle = np.log(IDLE_CHANCE / wide) - 0.5 * z_idle * z_idle
        density = np.logaddexp(usual, idle)
        chance = np.exp(usual - density)
        by_gap = -chance * z / spread - (1.0 - chance) * z_idle / wide
        total += density
        grad.share[c] += by_gap / p.share[c]
        grad.pool[0] -= by_gap
        grad.pool[1] += chance * (z * z - 1.0) / spread
        grad.pool[1] += (1.0 - chance) * (z_idle * z_idle - 1.0) * spread / wide**2
    return total


@inner
def shape_prior(constants: Constants, p: Parameters, grad: Parameters) -> float:
    """Delay and steepness are gamma, times a factor that channels share and so learn together."""
    total = 0.0
    for c in range(len(p.share)):
        for factor, shape in ((0, 1), (1, 3)):
            family, a, b, _ = constants.priors[len(p.share) + 4 * c + shape]
            if family == RELATED:
                own = p.shapes[c, shape] / p.family[factor]
                total += a * np.log(own) - b * own
                grad.shapes[c, shape] += (a - b * own) / p.shapes[c, shape]
                grad.family[factor] -= (a - b * own) / p.family[factor]
    return total


@inner
def cap_steepness(p: Parameters) -> Floats:
    """Bend steepness to stay under its cap. Returns the derivatives of doing so."""
    slopes = np.empty(len(p.share))
    for c in range(len(slopes)):
        bent = np.tanh(p.shapes[c, 3] / MAX_STEEPNESS)
        p.shapes[c, 3], slopes[c] = MAX_STEEPNESS * bent, 1.0 - bent * bent
    return slopes


@inner
def geo_effects(constants: Constants, p: Parameters, effects: Floats, grad: Parameters) -> float:
    """Fill each geo's log multipliers, which are Normal(0, geo_spread).

    It is partly centred (Papaspiliopoulos et al. 2007): the better the data knows a geo's effect,
    the more the sampler moves the effect itself rather than its z-score. Returns what that adds
    to the standard normal prior of the coordinate.
    """
    total = 0.0
    for c in range(len(p.geo_spread)):
        log_spread = np.log(p.geo_spread[c])
        for g in range(len(effects)):
            centring, u = constants.centring[g, c], p.geo_effect[g, c]
            shrink = np.exp(-centring * log_spread)
            z = u * shrink
            effects[g, c] = z * p.geo_spread[c]
            total += 0.5 * (u * u - z * z) - centring * log_spread
            grad.geo_effect[g, c] += u - z * shrink
            grad.geo_spread[c] += centring * (z * z - 1.0) / p.geo_spread[c]
    return total


@inner
def pull_back_geo_effects(
    constants: Constants, p: Parameters, by_effect: Floats, grad: Parameters
) -> None:
    for c in range(len(p.geo_spread)):
        log_spread = np.log(p.geo_spread[c])
        for g in range(len(by_effect)):
            power = 1.0 - constants.centring[g, c]
            by_u = by_effect[g, c] * np.exp(power * log_spread)
            grad.geo_effect[g, c] += by_u
            grad.geo_spread[c] += by_u * p.geo_effect[g, c] * power / p.geo_spread[c]


def unconstrain(values: Floats, priors: Floats) -> Floats:
    """The points that `constrain` turns into these values."""
    family, a, b, unit = priors.T
    with np.errstate(all="ignore"):
        scaled = np.maximum(values / unit, 1e-100)
        positive = scaled + np.log(-np.expm1(-scaled))
        odds = np.log(values / (1 - values)).clip(-30, 30) + unit * np.roll(values, -1, axis=-1)
        return np.select([family == NORMAL, family == BETA], [(values - a) / b, odds], positive)
