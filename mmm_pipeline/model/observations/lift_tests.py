"""Lift tests: the measured lift is normal around the causal lift that the model implies.

A test has two arms in each series that it reads: the exposure with the change, and without it.
"""

import itertools
from typing import TYPE_CHECKING

import numpy as np

from mmm_pipeline.model.equation import Equation, Inputs
from mmm_pipeline.model.terms.media import curves

if TYPE_CHECKING:
    from mmm_pipeline.model.setup import Setup


def inputs(setup: "Setup") -> Inputs:
    data, scales, tests = setup.problem.data, setup.problem.scales, setup.problem.used_tests
    exposures, weights, keys = [], [], []
    for number, measured in enumerate(tests):
        assert measured.contrast
        contrast = measured.contrast
        weight = contrast.read * scales.unit / measured.test.standard_error
        arms = (1, contrast.changed), (-1, contrast.unchanged)
        for (sign, plan), (at, name) in itertools.product(arms, enumerate(contrast.channels)):
            channel = data.channels.index(name)
            exposure = data.per_series(plan.exposure[:, at] / scales.exposure_unit[:, channel])
            for series in np.flatnonzero(weight.any(axis=1)):
                exposures.append(exposure[series])
                weights.append(sign * weight[series])
                keys.append((number, series, channel))
    test, series, channel = np.array(keys, int).reshape(-1, 3).T
    shape = len(keys), len(data.weeks)
    return {
        "arm_exposure": (("arm", "week"), np.reshape(exposures, shape)),
        "arm_weight": (("arm", "week"), np.reshape(weights, shape)),
        "arm_series": (("arm",), series),
        "arm_channel": (("arm",), channel),
        "arm_of_test": (("test", "arm"), 1.0 * (np.arange(len(tests))[:, None] == test)),
        "period_of_week": (("week",), data.period_of_week),
        # In standard errors, as is the implied lift.
        "measured_lift": (("test",), [m.test.kpi_delta / m.test.standard_error for m in tests]),
    }


def add(equation: Equation) -> None:
    pmd, math = equation.libraries
    series, channel = equation["arm_series"], equation["arm_channel"]
    curve = curves(equation, equation["arm_exposure"], series, channel)
    demand = equation["log_demand"].isel(series=series).isel(period=equation["period_of_week"])
    log_scale = equation["log_stretch"].isel(series=series) + equation["demand_power"] * demand
    total = (equation["arm_weight"] * math.exp(log_scale) * curve).sum("week")
    by_arm = equation["ceiling"].isel(series=series, channel=channel) * total
    implied = (equation["arm_of_test"] * by_arm).sum("arm")
    pmd.Potential("lift", -0.5 * (implied - equation["measured_lift"]) ** 2)
