"""The media that would run if nothing were decided: the same weeks a year before, at today's level.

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
LATEST_WEEKS = 4
MUCH_GROWTH = 1.5
"""A channel has moved to a new level if it has grown or shrunk by this factor in a year."""
SUDDEN_GROWTH = 3.0
"""The same, where only its last month shows it."""
MOST_GROWTH = 4.0
"""The most by which demand is taken to have grown with the channels that follow it."""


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


def _repeated(problem: Problem, weeks: int) -> Floats:
    """`year_before` for the channels that run today.

    One that has stopped gets nothing. One that was launched since gets its average from then on.
    """
    amounts, found = problem.data.media.amounts, year_before(problem, weeks)
    source, active = _same_weeks(problem, weeks), amounts.any(axis=0)
    for c, launch in enumerate(active.argmax(axis=1)):
        if launch > max(len(problem.data.weeks) - YEAR, RECENT_WEEKS):
            found[:, c, source < launch] = amounts[:, c, launch:].mean(axis=1, keepdims=True)
    return found * ~stopped(problem)[:, None]


def _recent_windows(weekly: Floats) -> tuple[int, ...]:
    """The numbers of last weeks that show what a channel does now. Flights make a month too few."""
    return (RECENT_WEEKS, LATEST_WEEKS) if weekly[-RECENT_WEEKS:].all() else (RECENT_WEEKS,)


def new_levels(problem: Problem) -> dict[int, tuple[float, float]]:
    """By the index of each channel that has moved: its growth in a year, and its recent active week.

    Both are over the last quarter, or over the last month if the channel has moved again within it.
    So that ordinary swings do not count, its quiet weeks must have left the busy ones of a year
    before behind, or the reverse.
    """
    data, found = problem.data, {}
    normal = np.isin(np.arange(len(data.weeks)), normal_weeks(problem))
    for c in np.flatnonzero(~stopped(problem)).tolist():
        weekly = data.media.amounts[:, c].sum(axis=0)
        counted, growth = weekly * normal, 1.0
        for count in _recent_windows(weekly):
            now, then = (own[own > 0] for own in (counted[-count:], counted[:-YEAR][-count:]))
            if not (len(now) and len(then)):
                continue
            least, most = np.quantile(now, [0.25, 0.75]) / np.quantile(then, [0.75, 0.25]) / growth
            factor = MUCH_GROWTH if count == RECENT_WEEKS or c in found else SUDDEN_GROWTH
            if least > factor or most < 1 / factor:
                growth = now.mean() / then.mean()
                found[c] = growth, now.mean()
    return found


def usual_amounts(problem: Problem, weeks: int) -> Floats:
    """The year before's weeks, for the channels that run today and at the level that they run at.

    Each week of a channel with a new level moves by its growth, but no further than its recent
    active week, since the later weeks of the year before hold that growth already.
    """
    amounts = _repeated(problem, weeks)
    for c, (growth, level) in new_levels(problem).items():
        before = amounts[:, c].sum(axis=0)
        moved = np.median([before, before * growth, np.full(weeks, level)], axis=0)
        amounts[:, c] *= np.divide(moved, before, out=np.ones(weeks), where=before > 0)
    return amounts


def current_range(problem: Problem) -> tuple[Floats, Floats]:
    """Geos × channels: the lower and the higher of the average weeks that show what runs now."""
    amounts = problem.data.media.amounts * ~stopped(problem)[:, None]
    low, high = np.empty((2, *amounts.shape[:2]))
    for c, own in enumerate(amounts.swapaxes(0, 1)):
        means = [own[:, -count:].mean(axis=1) for count in _recent_windows(own.sum(axis=0))]
        low[:, c], high[:, c] = np.min(means, axis=0), np.max(means, axis=0)
    return low, high


def following_demand(problem: Problem, weeks: int) -> Floats:
    """The year before's weeks, with channels that follow demand scaled by their growth since.

    Part of what the KPI shows of such a channel is demand, which stays whatever is spent.
    """
    weekly = problem.data.media.amounts.sum(axis=0)
    now, then = weekly[:, -RECENT_WEEKS:], weekly[:, -YEAR - RECENT_WEEKS : -YEAR]
    known = (suspicion(problem) > 0) & then.all(axis=1) & (then.shape == now.shape)
    growth = np.divide(now.sum(axis=1), then.sum(axis=1), out=np.ones(len(now)), where=known)
    return _repeated(problem, weeks) * growth.clip(1 / MOST_GROWTH, MOST_GROWTH)[:, None]


def typical_amounts(problem: Problem, trace: float = 1e-9) -> Floats:
    """Geos × channels: a usual week's amounts. The `trace` keeps them above zero, to share a total by."""
    ever = problem.data.media.amounts.mean(axis=2)
    return usual_amounts(problem, YEAR).mean(axis=2) + trace * (ever + 1e-6 * ever.mean(axis=0))
