"""Counting a lift test once.

A test that the exports already show was measured on the same KPI that the model fits. So the KPI
gets a free shift over the test's geos and weeks, and only the test speaks about their total.
"""

import numpy as np

from mmm_pipeline.model.data import Timeline
from mmm_pipeline.model.equation import Feature
from mmm_pipeline.model.problem import Problem

SHIFT_SD = 3.0
"""In standard deviations of the KPI."""


def features(problem: Problem, timeline: Timeline) -> list[Feature]:
    ahead = len(timeline.weeks) - len(problem.data.weeks)
    return [
        Feature(
            measured.test.id, "baseline", np.pad(read / read.max(), ((0, 0), (0, ahead))), SHIFT_SD
        )
        for measured in problem.tests
        if measured.contrast and measured.in_data and (read := measured.contrast.read).any()
    ]
