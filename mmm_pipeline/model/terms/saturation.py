"""Saturation (diminishing returns): where each channel's curve reaches half, and how steeply.

`model/curves.py` has the curves. Michaelis-Menten is the Hill curve with a slope of 1.
"""

from typing import TYPE_CHECKING

import numpy as np

from mmm_pipeline.model.equation import Equation, Inputs, scalars

if TYPE_CHECKING:
    from mmm_pipeline.model.setup import Setup

MIN_SLOPE = 0.1
MAX_STEEPNESS = 4.0
"""A Hill slope beyond about 4 is a step, which can latch on to single weeks."""
LEAST_HALF = 0.03
"""Relative to a busy week. A curve that saturates sooner latches on to the adstock's faintest lags."""


def inputs(setup: "Setup") -> Inputs:
    problem, priors = setup.problem, setup.problem.priors
    forms = np.array([own.saturation for own in problem.responses])
    return {
        "is_hill": (("shape",), [own.saturation == "hill" for own in problem.shapes[0]]),
        "is_logistic": (("channel",), forms == "logistic"),
        "log_size_when_busy": (("channel",), problem.scales.log_size_when_busy),
        **scalars(half_mu=np.log(priors.half_saturation[0]), half_sd=priors.half_saturation[1]),
        **scalars(shared_half_sd=priors.shared_half),
        **scalars(lift_median=priors.shared_steepness[0], lift_sd=priors.shared_steepness[1]),
        **scalars(steepness_shape=priors.steepness[0], steepness_rate=priors.steepness[1]),
    }


def add(equation: Equation) -> None:
    pmd, math = equation.libraries
    # Channels share a factor on slope. It rises more easily than it falls (its 90% range is 0.67 to
    # 1.6), because a flat curve claims a large effect from spend levels that the data rarely shows.
    shared = math.exp(
        equation["lift_median"] * math.exp(equation["lift_sd"] * pmd.Normal("shared_steepness"))
        - 0.75
    )
    shape, rate = equation["steepness_shape"], equation["steepness_rate"] / shared
    steepness = pmd.Gamma(
        "saturation_steepness", shape, rate, dims="shape", **equation.positive(1.5)
    )
    slope = MIN_SLOPE + MAX_STEEPNESS * math.tanh(steepness / MAX_STEEPNESS)
    of_channel = {"shape": equation["shape_of_channel"]}
    pmd.Deterministic(
        "saturation_slope", math.where(equation["is_hill"], slope, 1.0).isel(**of_channel)
    )

    mu = equation["half_mu"] + equation["shared_half_sd"] * pmd.Normal("shared_half")
    sd = equation["half_sd"]
    half = pmd.LogNormal(
        "saturation_half", mu, sd, dims="shape", **equation.positive(2.0, LEAST_HALF)
    )
    # Half-saturation is relative to a busy week, however large the business was then.
    busy = equation["size_power"] * equation["log_size_when_busy"]
    equation["typical_log_half"] = math.log(half).isel(**of_channel) - busy
