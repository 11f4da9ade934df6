"""What no form of the model can see.

Carry-over beyond `max_lag`, and the curve below the least spend that was ever tried, leave almost no
mark on the KPI, yet both are part of ROI. So each channel's causal effect may differ from what the
KPI shows by a modest factor either way, which channels partly share. Only lift tests narrow it.
The factor is wider for spend that is known only by month, since its true weekly curve is unseen.
"""

from typing import TYPE_CHECKING

import numpy as np

from mmm_pipeline.model.equation import Equation, Inputs, scalars

if TYPE_CHECKING:
    from mmm_pipeline.model.setup import Setup

SHARED = 0.3
"""The share of its variance that is common to all channels."""
TESTED_FREEDOM, UNTESTED_FREEDOM = 3.0, 1_000.0
"""A channel's own part is Student's t. Heavy tails let a test that contradicts the KPI overrule it."""


def inputs(setup: "Setup") -> Inputs:
    data, priors = setup.problem.data, setup.problem.priors
    untimed = np.isin(data.channels, data.coarse_channels) * priors.untimed_error
    own_sd = np.hypot(np.sqrt(1 - SHARED) * priors.structural_error, untimed)
    tested = [name for m in setup.problem.used_tests if m.contrast for name in m.contrast.channels]
    return {
        "own_error_freedom": (
            ("channel",),
            np.where(np.isin(data.channels, tested), TESTED_FREEDOM, UNTESTED_FREEDOM),
        ),
        "own_error_scale": (("channel",), own_sd),
        **scalars(shared_error_sd=np.sqrt(SHARED) * priors.structural_error),
    }


def add(equation: Equation) -> None:
    pmd, _ = equation.libraries
    shared = equation["shared_error_sd"] * pmd.Normal("shared_error")
    own = equation["own_error_scale"] * pmd.StudentT(
        "own_error", equation["own_error_freedom"], 0.0, 1.0
    )
    pmd.Deterministic("log_inflation", equation["log_demand_inflation"] + shared + own)
