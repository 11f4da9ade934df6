"""Levers: controls that the business sets, such as price and promotions.

One that stays well above zero acts by its logarithm, which gives a price a steady elasticity. One
that comes near zero, such as a discount, acts in proportion.
"""

import numpy as np

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError
from mmm_pipeline.model.data import MixData, Timeline
from mmm_pipeline.model.equation import Feature
from mmm_pipeline.model.problem import Problem

from .controls import standardised

LEVER_SD = 2.0
"""Relative to a control's prior: a lever is listed because it is known to matter."""


def history(data: MixData, lever: str) -> Floats:
    """Geos × weeks."""
    return data.controls[:, data.control_names.index(lever)]


def is_like_price(values: Floats) -> bool:
    """Whether geos × weeks stay well above zero. What ranges fivefold is an amount, like a discount."""
    return bool((values.min(axis=1) > np.abs(values).max(axis=1) / 5).all())


def reference(problem: Problem, lever: str) -> Floats:
    """Geos × 1: what its contribution is measured from. That is as stated, or else 0 or its average.

    The average is each geo's own, since a geo's weeks say little about another's level of price.
    """
    values = history(problem.data, lever)
    if lever in problem.model.levers:
        return np.full((len(values), 1), problem.model.levers[lever].reference)
    return (
        values.mean(axis=1, keepdims=True) if is_like_price(values) else np.zeros((len(values), 1))
    )


def features(problem: Problem, timeline: Timeline) -> list[Feature]:
    data, found = problem.data, []
    for name in data.levers:
        past, values = history(data, name), timeline.controls[:, data.control_names.index(name)]
        if is_like_price(past) and reference(problem, name).min() > 0:
            if values.min() <= 0:
                raise InputError(
                    f"{name} has always been above 0, so the model cannot say what {values.min():g} would "
                    f"do. If 0 means none of it, set `model.levers.{name}.reference: 0`."
                )
            past, values = np.log(past), np.log(values)
        found.append(
            Feature(name, "lever", standardised(values, past), LEVER_SD * problem.priors.control)
        )
    return found
