"""Reach and frequency: what an impression is worth depends on how often each person sees it.

    effective exposure = reach × Hill(frequency) = impressions × Hill(frequency) / frequency

This follows Zhang et al. (2023), "Bayesian hierarchical media mix model incorporating reach and
frequency data". With a slope above 1, an impression is worth most at half × (slope - 1)^(1 / slope).
More spend is taken to buy more reach at the same frequency.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from mmm_pipeline.arrays import Floats
from mmm_pipeline.model.data import MixData
from mmm_pipeline.model.equation import Equation, Inputs, scalars, slots
from mmm_pipeline.model.media_plan import recently

if TYPE_CHECKING:
    from mmm_pipeline.model.setup import Setup


def usual_frequency(data: MixData, channel: str) -> float:
    """The geometric mean over the channel's impressions."""
    frequency, exposure = data.frequency[channel], data.media.only(channel).exposure[:, 0]
    known = frequency > 0
    return float(np.exp(np.average(np.log(frequency[known]), weights=exposure[known])))


def log_relative_frequency(data: MixData, channel: str, weeks: int) -> Floats:
    """Series × weeks from the data's first: the log of frequency over its usual value.

    Weeks without spend have the usual frequency, and weeks after the data the recent one.
    """
    frequency = data.frequency[channel]
    active = frequency > 0
    logs = np.log(
        frequency / usual_frequency(data, channel), out=np.zeros(active.shape), where=active
    )
    recent = recently(active)
    ahead = (logs * recent).sum(axis=1, keepdims=True) / recent.sum(axis=1, keepdims=True).clip(1)
    later = np.repeat(ahead, max(weeks - logs.shape[1], 0), axis=1)
    return data.per_series(np.hstack([logs, later])[:, :weeks])


def log_quality(log_frequency: Any, log_half: Any, slope: Any, math: Any = np) -> Any:
    """The log of an impression's worth, over its worth at the usual frequency.

    Frequency and the half-way point are relative to the usual frequency too. `math` is NumPy for
    draws, and PyTensor's in the model.
    """
    odds = math.exp(slope * log_half)
    return math.log((1 + odds) / (1 + odds * math.exp(-slope * log_frequency))) - log_frequency


def inputs(setup: "Setup") -> Inputs:
    data, priors = setup.problem.data, setup.problem.priors
    names, weeks = data.reach_channels, len(data.weeks)
    logs = np.reshape([log_relative_frequency(data, name, weeks) for name in names], (-1, weeks))
    reached = np.broadcast_to(np.isin(data.channels, names), (len(data.series), len(data.channels)))
    return {
        "log_frequency": (("reach_row", "week"), logs),
        "reach_row_channel": (("reach_row",), np.repeat(np.arange(len(names)), len(data.series))),
        "quality_slot": (("series", "channel"), slots(reached.T).T),
        "frequency_half_sd": (("reach_channel",), np.full(len(names), priors.frequency_half)),
        **scalars(
            frequency_slope_mu=np.log(priors.frequency_slope[0]),
            frequency_slope_sd=priors.frequency_slope[1],
        ),
    }


def add(equation: Equation) -> None:
    pmd, math = equation.libraries
    log_half = pmd.Normal("log_frequency_half", 0.0, equation["frequency_half_sd"])
    mu, sd = equation["frequency_slope_mu"], equation["frequency_slope_sd"]
    slope = math.exp(pmd.Normal("log_frequency_slope", mu, sd, dims="reach_channel"))
    row = {"reach_channel": equation["reach_row_channel"]}
    logs = log_quality(equation["log_frequency"], log_half.isel(**row), slope.isel(**row), math)
    equation["log_quality"] = logs.transpose(..., "reach_row", "week")
