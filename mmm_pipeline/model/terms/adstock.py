"""Adstock (carry-over): the weights with which a week's exposure acts on the weeks after it.

    flexible    decay^lag × (lag + 1)^delay, which may peak late
    geometric   decay^lag
    delayed     decay^((lag - delay)²), after Jin et al. (2017)
    weibull     the Weibull density at lag + 1, with shape `delay`

The weights sum to 1 over the channel's `max_lag` weeks.
"""

from math import log
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from mmm_pipeline.model.equation import Equation, Inputs, scalars
from mmm_pipeline.model.priors import Pair, Priors
from mmm_pipeline.spec.model import Response

if TYPE_CHECKING:
    from mmm_pipeline.model.setup import Setup

FORMS = ("flexible", "geometric", "delayed", "weibull")
MEMORY: dict[str, Pair] = {"brand": (5, 2), "direct_response": (3, 7), "unknown": (1, 3)}
OWN_PRIORS: dict[str, tuple[Pair, Pair]] = {
    "delayed": ((2.0, 1.5), (1.2, 0.8)),
    "weibull": ((1.5, 1.5), (4.0, 3.0)),
}
HALF_LIFE_LOG_SD = 0.3


def channel_priors(response: Response, priors: Priors) -> tuple[Pair, Pair]:
    """A channel's beta prior for decay and its gamma prior for delay."""
    decay, delay = OWN_PRIORS.get(response.carryover or "", (priors.decay, priors.delay))
    if response.half_life:
        # A delayed effect falls with the square of the time since its peak.
        power = 2 if response.carryover == "delayed" else 1
        mean = min(max(0.5 ** (response.half_life**-power), 0.01), 0.995)
        sd = mean * log(mean) * HALF_LIFE_LOG_SD * power
        strength = mean * (1 - mean) / sd**2 - 1
        decay = mean * strength, (1 - mean) * strength
    a, b = MEMORY.get(response.memory or "", decay)
    mean = special.expit(log(a / b) + priors.memory_shift * np.sqrt(1 / a + 1 / b))
    return (mean * (a + b), (1 - mean) * (a + b)), delay


def inputs(setup: "Setup") -> Inputs:
    (responses, of_channel), priors = setup.problem.shapes, setup.problem.priors
    decay, delay = np.array([channel_priors(own, priors) for own in responses]).transpose(1, 2, 0)
    max_lag = np.array([own.max_lag for own in responses])
    lag = np.arange(float(max_lag.max()))
    return {
        "adstock_form": (("shape",), [FORMS.index(str(own.carryover)) for own in responses]),
        "decay_a": (("shape",), decay[0]),
        "decay_b": (("shape",), decay[1]),
        "delay_shape": (("shape",), delay[0]),
        "delay_rate": (("shape",), delay[1]),
        "shape_of_channel": (("channel",), of_channel),
        "lag_weeks": (("lag",), lag),
        "log_week": (("lag",), np.log1p(lag)),
        "within_max_lag": (("shape", "lag"), 1.0 * (lag < max_lag[:, None])),
        **scalars(shared_delay_sd=priors.shared_delay),
    }


def add(equation: Equation) -> None:
    pmd, math = equation.libraries
    form = {name: math.eq(equation["adstock_form"], code) for code, name in enumerate(FORMS)}
    # Channels share a factor on delay, so that each learns from the others.
    shared = pmd.LogNormal(
        "shared_delay", 0.0, equation["shared_delay_sd"], **equation.positive(4.0)
    )
    rate = equation["delay_rate"] / math.where(form["flexible"], shared, 1.0)
    delay = pmd.Gamma("adstock_delay", equation["delay_shape"], rate, **equation.positive(3.0))
    # A later peak with a quicker decay leaves nearly the same mark, along this curve.
    trade_off = equation.sheared(form["flexible"] * 3.2 * math.log(1 + delay / 4))
    decay = pmd.Beta("adstock_decay", equation["decay_a"], equation["decay_b"], **trade_off)
    log_decay = math.log(decay)

    lag, log_week = equation["lag_weeks"], equation["log_week"]
    elapsed = math.where(form["weibull"], math.exp(delay * log_week), lag)
    elapsed = math.where(form["delayed"], (lag - delay) ** 2, elapsed)
    build_up = form["flexible"] * delay + form["weibull"] * (delay - 1)
    weights = math.exp(elapsed * log_decay + build_up * log_week) * equation["within_max_lag"]
    by_channel = (weights / weights.sum("lag")).isel(shape=equation["shape_of_channel"])
    pmd.Deterministic("adstock_weights", by_channel, dims=("channel", "lag"))
