"""What no form of the model can see.

Carry-over beyond `max_lag`, and the curve below the least spend that was ever tried, leave almost no
mark on the KPI, yet both are part of ROI. So each channel's causal effect may differ from what the
KPI shows by a modest factor either way, which channels partly share. Only lift tests narrow it.
The factor is wider for spend that is known only by month, since its true weekly curve is unseen.
"""

from typing import TYPE_CHECKING

import numpy as np

from mmm_pipeline.model.equation import Equation, Inputs

if TYPE_CHECKING:
    from mmm_pipeline.model.setup import Setup

SHARED = 0.3
"""The share of its variance that is common to all channels."""


def inputs(setup: "Setup") -> Inputs:
    data, priors = setup.problem.data, setup.problem.priors
    untimed = np.isin(data.channels, data.coarse_channels)
    return {
        "structural_sd": (
            ("channel",),
            np.hypot(priors.structural_error, untimed * priors.untimed_error),
        )
    }


def add(equation: Equation) -> None:
    import pymc.dims as pmd

    shared, own = pmd.Normal("shared_error"), pmd.Normal("own_error", dims="channel")
    error = equation["structural_sd"] * (np.sqrt(SHARED) * shared + np.sqrt(1 - SHARED) * own)
    pmd.Deterministic("log_inflation", equation["log_demand_inflation"] + error)
