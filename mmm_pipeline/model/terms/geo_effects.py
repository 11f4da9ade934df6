"""How a channel's effect per head, and its half-saturation, differ between geos or results.

Each is log-normal around the channel's. They are partly centred (Papaspiliopoulos et al. 2007): the
better the data knows an effect, the more the sampler moves the effect itself and not its z-score.
"""

from typing import TYPE_CHECKING

import numpy as np

from mmm_pipeline.arrays import Floats
from mmm_pipeline.model.data import MixData
from mmm_pipeline.model.equation import Equation, Inputs, slots

if TYPE_CHECKING:
    from mmm_pipeline.model.setup import Setup

MAX_WITH_OWN_CURVES = 400
"""Beyond this many series × channels, series share their half-saturation per head."""


def varies(data: MixData) -> Floats:
    """Series × channels × (effect, half-saturation): which differ between series."""
    series, channels = len(data.series), len(data.channels)
    kinds = [series > 1, 1 < series <= MAX_WITH_OWN_CURVES / channels]
    return np.broadcast_to(kinds, (series, channels, 2))


def inputs(setup: "Setup") -> Inputs:
    data, priors = setup.problem.data, setup.problem.priors
    own = varies(data)
    of_effect = priors.outcome_spread if data.by_outcome else priors.geo_spread
    median, sd = np.broadcast_to([of_effect, priors.geo_spread], (*own[0].shape, 2))[own[0]].T
    return {
        "geo_spread_mu": (("spread",), np.log(median)),
        "geo_spread_sd": (("spread",), sd),
        "spread_of": (("deviation",), np.broadcast_to(slots(own[0]) - 1, own.shape)[own]),
        "centring": (("deviation",), setup.tuning.centring[own]),
        "effect_slot": (("series", "channel"), slots(own)[..., 0]),
        "half_slot": (("series", "channel"), slots(own)[..., 1]),
    }


def add(equation: Equation) -> None:
    pmd, math = equation.libraries
    mu, sd = equation["geo_spread_mu"], equation["geo_spread_sd"]
    spread = pmd.LogNormal("geo_spread", mu, sd, **equation.positive(1.0))
    sampled_sd = math.exp(
        equation["centring"] * math.log(spread).isel(spread=equation["spread_of"])
    )
    deviation = pmd.Normal("geo_deviation", 0.0, sampled_sd) / sampled_sd
    deviation *= spread.isel(spread=equation["spread_of"])
    equation["relative_effect"] = math.exp(equation.scatter(deviation, equation["effect_slot"]))
    log_half = equation["typical_log_half"] + equation.scatter(deviation, equation["half_slot"])
    pmd.Deterministic("log_half_saturation", log_half, dims=("series", "channel"))
