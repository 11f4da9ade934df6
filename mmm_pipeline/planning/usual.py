"""The media that would run if nothing were decided: the same weeks a year before.

Amounts are geos × channels × weeks after the data: spend, or exposure for an organic channel.
"""

import numpy as np

from mmm_pipeline.arrays import Floats
from mmm_pipeline.model.grain import left_out_weeks
from mmm_pipeline.model.media_plan import RECENT_WEEKS
from mmm_pipeline.model.problem import Problem
from mmm_pipeline.model.terms.demand_led import suspicion
from mmm_pipeline.timeseries.kernels import YEAR

GRACE_WEEKS = 4
"""A channel has stopped once its silence outlasts its longest pause by more than this."""
MOST_GROWTH = 4.0


def normal_weeks(problem: Problem) -> Floats:
    """The indices of the weeks that the spec does not leave out."""
    return np.flatnonzero(~left_out_weeks(problem.data.weeks, problem.model.leave_out))


def stopped(problem: Problem) -> Floats:
    """By channel: whether it has been silent for longer than its flighting or its season explains."""
    data = problem.data
    active, normal = data.media.amounts.sum(axis=0) > 0, normal_weeks(problem)
    found = np.ones(len(active), bool)
    for c, own in enumerate(active):
        # A pause in weeks that are left out says nothing about the channel's habits.
        counted = np.union1d(normal, np.flatnonzero(own))
        if len(ran := np.flatnonzero(own[counted])):
            longest_pause = min(np.diff(ran).max(initial=1) - 1, YEAR)
            found[c] = len(counted) - 1 - ran[-1] > longest_pause + GRACE_WEEKS
    return found


def _same_weeks(problem: Problem, weeks: int) -> Floats:
    """For each week ahead, the latest normal week a whole number of years before it, or -1."""
    fitted, latest = len(problem.data.weeks), np.full(YEAR, -1)
    normal = normal_weeks(problem)
    np.maximum.at(latest, normal % YEAR, normal)
    return latest[np.arange(fitted, fitted + weeks) % YEAR]


def year_before(problem: Problem, weeks: int) -> Floats:
    """What ran in the same weeks a year before. Where there are none, the last year's average."""
    amounts, source = problem.data.media.amounts, _same_weeks(problem, weeks)
    average = amounts[..., normal_weeks(problem)[-YEAR:]].mean(axis=2, keepdims=True)
    return np.where(source >= 0, amounts[..., source], average)


def usual_amounts(problem: Problem, weeks: int) -> Floats:
    """`year_before` for the channels that run today.

    One that has stopped gets nothing. One that was launched since gets its average from then on.
    """
    amounts, found = problem.data.media.amounts, year_before(problem, weeks)
    source, active = _same_weeks(problem, weeks), amounts.any(axis=0)
    for c, launch in enumerate(active.argmax(axis=1)):
        if launch > max(len(problem.data.weeks) - YEAR, RECENT_WEEKS):
            found[:, c, source < launch] = amounts[:, c, launch:].mean(axis=1, keepdims=True)
    return found * ~stopped(problem)[:, None]


def following_demand(problem: Problem, weeks: int) -> Floats:
    """`usual_amounts`, with channels that follow demand at the level that they have reached since.

    Part of what the KPI shows of such a channel is demand, which stays whatever is spent.
    """
    weekly = problem.data.media.amounts.sum(axis=0)
    now, then = weekly[:, -RECENT_WEEKS:], weekly[:, -YEAR - RECENT_WEEKS : -YEAR]
    known = (suspicion(problem) > 0) & then.all(axis=1) & (then.shape == now.shape)
    growth = np.divide(now.sum(axis=1), then.sum(axis=1), out=np.ones(len(now)), where=known)
    return usual_amounts(problem, weeks) * growth.clip(1 / MOST_GROWTH, MOST_GROWTH)[:, None]


def typical_amounts(problem: Problem, trace: float = 1e-9) -> Floats:
    """Geos × channels: a usual week's amounts. The `trace` keeps them above zero, to share a total by."""
    ever = problem.data.media.amounts.mean(axis=2)
    return usual_amounts(problem, YEAR).mean(axis=2) + trace * (ever + 1e-6 * ever.mean(axis=0))
