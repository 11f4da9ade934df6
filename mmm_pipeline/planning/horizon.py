"""The weeks and channels that a plan covers, and what they held a year before.

Spend is geos × the plan's channels × the plan's weeks, here and wherever a plan is worked on.
"""

import functools
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError, NotApplicable, suggest
from mmm_pipeline.model.grain import share_of_weeks
from mmm_pipeline.model.problem import Problem
from mmm_pipeline.spec.budget import MOST_WEEKS, BudgetSpec

from . import usual
from .channels import paid_members, parent

WHERE = "planning.budget"


def weeks_asked(problem: Problem, spec: BudgetSpec) -> range:
    """The weeks mostly inside the spec's dates. The first after the data is 0, and its last is -1."""
    first = problem.data.next_weeks(1)[0].date()
    start = round(((spec.start or first) - first).days / 7)
    stop = round(((spec.end - first).days + 1) / 7) if spec.end else start + spec.weeks
    return range(start, stop)


def month_shares(weeks: pd.DatetimeIndex) -> dict[str, Floats]:
    """Each calendar month, such as 2027-02, and the part of each week that lies in it."""
    return {
        str(month): share_of_weeks(weeks, month.start_time.date(), month.end_time.date())
        for month in pd.period_range(weeks[0], weeks[-1] + timedelta(6), freq="M")
    }


@dataclass(frozen=True)
class Horizon:
    problem: Problem
    spec: BudgetSpec

    @functools.cached_property
    def span(self) -> slice:
        """The plan's weeks, counted from the first after the data. See `remaining` for earlier ones."""
        if not (asked := weeks_asked(self.problem, self.spec)):
            first = self.problem.data.weeks[0]
            raise InputError(f"{WHERE}: its dates hold no week. Weeks start on a {first:%A}.")
        if asked.stop > MOST_WEEKS:
            raise InputError(f"{WHERE}: it must end within {MOST_WEEKS} weeks of the data.")
        return slice(asked.start, asked.stop)

    @functools.cached_property
    def weeks(self) -> pd.DatetimeIndex:
        return self.problem.data.next_weeks(self.span.stop)[self.span]

    @property
    def last_day(self) -> date:
        return self.weeks[-1].date() + timedelta(6)

    @functools.cached_property
    def months(self) -> dict[str, Floats]:
        return month_shares(self.weeks)

    @functools.cached_property
    def curves(self) -> dict[str, str]:
        """Each of the plan's channels, and the fitted one whose curve it has. New ones come last."""
        problem, found = self.problem, {name: name for name in self.problem.data.paid_names}
        sizes = dict(zip(problem.data.channels, usual.typical_amounts(problem).sum(0), strict=True))
        for name, new in self.spec.new_channels.items():
            where = f"{WHERE}.new_channels.{name}"
            if name in (*problem.data.channels, *problem.campaigns):
                raise InputError(f"{where}: the model has this channel already. Remove the entry.")
            found[name] = max(paid_members(problem, new.like, where), key=sizes.__getitem__)
        return found

    @property
    def channels(self) -> list[str]:
        return list(self.curves)

    @property
    def parents(self) -> list[str]:
        return [parent(self.problem, name) for name in self.curves]

    @property
    def sources(self) -> list[int]:
        """The index in the data of each of `curves`."""
        return [self.problem.data.channels.index(name) for name in self.curves.values()]

    @property
    def is_new(self) -> Floats:
        return np.isin(self.channels, list(self.spec.new_channels))

    @property
    def untimed(self) -> Floats:
        """By channel: whether the KPI or its spend is known only by month, so that weeks look alike."""
        data = self.problem.data
        return np.isin(list(self.curves.values()), data.coarse_channels) | (not data.is_weekly)

    def members(self, *names: str, where: str = WHERE) -> Floats:
        """Which of the plan's channels these names stand for."""
        known = list(dict.fromkeys([*self.channels, *self.parents]))
        for name in set(names) - set(known):
            raise InputError(f'{where}: there is no paid channel "{name}". {suggest(name, known)}')
        return np.isin(self.channels, names) | np.isin(self.parents, names)

    @functools.cached_property
    def year_before(self) -> Floats:
        return self._of_plan(usual.year_before(self.problem, self.span.stop))

    @functools.cached_property
    def typical(self) -> Floats:
        """Geos × channels × 1: a usual week's spend. A new channel has that of the one it is like."""
        return usual.typical_amounts(self.problem)[:, self.sources, None]

    @functools.cached_property
    def stopped(self) -> Floats:
        return usual.stopped(self.problem)[self.sources] & ~self.is_new

    @functools.cached_property
    def usual(self) -> Floats:
        """The pattern of a year before, for the channels that run today and at today's level."""
        if not (running := ~self.stopped & ~self.is_new).any():
            raise NotApplicable("Every paid channel has stopped, so there is no budget to plan.")
        spend = self._of_plan(usual.usual_amounts(self.problem, self.span.stop))
        return spend if spend.any() else spend + self.typical * running[:, None]

    @property
    def current_range(self) -> list[Floats]:
        """Geos × channels: the least and the most weekly spend that count as carrying on."""
        return [own[:, self.sources] * ~self.is_new for own in usual.current_range(self.problem)]

    @property
    def total(self) -> float:
        """The budget, or the amount that other goals may move from."""
        return self.spec.total or self.usual.sum()

    def usual_at(self, total: float) -> Floats:
        return self.usual * total / self.usual.sum()

    @functools.cached_property
    def prices(self) -> Floats:
        """Channels × weeks, against recent ones."""
        prices = np.ones((len(self.channels), len(self.weeks)))
        for name, given in self.spec.prices.items():
            by_month = given if isinstance(given, dict) else dict.fromkeys(self.months, given)
            prices[self.members(name, where=f"{WHERE}.prices")] = sum(
                by_month.get(month, 1.0) * share for month, share in self.months.items()
            )
        return prices

    def _of_plan(self, amounts: Floats) -> Floats:
        return amounts[:, self.sources, self.span] * ~self.is_new[:, None]
