"""Public holidays and the business's own events. Each has one effect, in every week that holds it."""

import numpy as np

from mmm_pipeline.model.data import Timeline
from mmm_pipeline.model.equation import Feature
from mmm_pipeline.model.problem import Problem
from mmm_pipeline.timeseries.holidays import holiday_dates

EVENT_SD = 3.0
"""In standard deviations of the KPI. An event can double a week of a steady business."""


def features(problem: Problem, timeline: Timeline) -> list[Feature]:
    weeks, model = timeline.weeks, problem.model
    holidays = holiday_dates(model.holidays, range(weeks[0].year - 1, weeks[-1].year + 2))
    found = []
    for name, days in ({f"holiday: {n}": d for n, d in holidays.items()} | model.events).items():
        flags = np.isin(np.arange(len(weeks)), [(day - weeks[0].date()).days // 7 for day in days])
        # One that has not happened yet has no effect to learn.
        if flags[: len(problem.data.weeks)].any():
            found.append(Feature(name, "event", 1.0 * flags, EVENT_SD * problem.priors.control))
    return found
