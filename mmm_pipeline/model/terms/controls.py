"""Controls: whatever else moves the KPI, each with a linear effect in each series.

A feature that is the same in every series is integrated out with the baseline. The coefficients of
one that differs between series are sampled here, whichever term it comes from.
"""

from typing import TYPE_CHECKING

import numpy as np

from mmm_pipeline.arrays import Floats
from mmm_pipeline.model.data import Timeline
from mmm_pipeline.model.equation import Equation, Feature, Inputs
from mmm_pipeline.model.problem import Problem

if TYPE_CHECKING:
    from mmm_pipeline.model.setup import Setup


def standardised(values: Floats, seen: Floats) -> Floats:
    """Geos × weeks, by the mean and sd of the data's values. One that never varied there is zero."""
    varies = np.ptp(seen, axis=1) > 1e-12 * np.abs(seen).max(axis=1)
    return (values - seen.mean(axis=1)[:, None]) / np.where(varies, seen.std(axis=1), np.inf)[
        :, None
    ]


def features(problem: Problem, timeline: Timeline) -> list[Feature]:
    data = problem.data
    return [
        Feature(
            name,
            "control",
            standardised(timeline.controls[:, at], data.controls[:, at]),
            problem.priors.control,
        )
        for at, name in enumerate(data.control_names)
        if name not in data.levers
    ]


def inputs(setup: "Setup") -> Inputs:
    design = setup.design
    local, kpi_sd = ~design.is_common, setup.problem.scales.kpi_sd
    values = kpi_sd * design.centred[:, local] @ design.periods.T
    return {
        "local_values": (("series", "local_feature", "period"), values),
        "local_sd": (("local_feature",), design.feature_sd[local] / kpi_sd),
    }


def add(equation: Equation) -> None:
    pmd, _ = equation.libraries
    # In standard deviations of the KPI.
    effect = pmd.Normal("local_effect", 0.0, equation["local_sd"], dims=("series", "local_feature"))
    equation["explained"] = (effect * equation["local_values"]).sum("local_feature")
