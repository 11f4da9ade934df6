"""Tests that could be run next, each as a Contrast on the media that is planned."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError
from mmm_pipeline.model.grain import share_of_weeks
from mmm_pipeline.model.lift import Contrast, contrast_in_geos
from mmm_pipeline.model.media_plan import RECENT_WEEKS, MediaPlan
from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.panel.geos import locate_geos
from mmm_pipeline.spec import MixSpec
from mmm_pipeline.spec.planning import Candidate
from mmm_pipeline.timeseries.kernels import YEAR

from .channels import paid_channels, paid_members
from .outlook import Outlook, affordable
from .usual import typical_amounts

MAX_WEEKS_AHEAD = 156
MAX_DESIGNS = 4
MOST_FALSE_ALARMS = 0.6
CHANGES = {"pause": -1.0, "double": 1.0}
RUNNING = 0.6
"""A test waits for weeks in which its channel spends at least this share of its planned average."""


class Design(NamedTuple):
    """Where and for how long a test runs, in weeks, and how precisely it measures the total lift."""

    geos: tuple[str, ...]
    weeks: int
    cooldown: int
    se: float


@dataclass(frozen=True)
class Proposal:
    name: str
    channel: str
    contrast: Contrast
    se: float
    spend_delta: float
    geos: tuple[str, ...] = ()
    dates: tuple[date, date, int] | None = None
    """Its first and last days, and the days of cooldown. A step in weekly spend has none."""


@dataclass(frozen=True)
class Candidates:
    posterior: Posterior
    spec: MixSpec
    sizes: pd.Series
    """The KPI of each of the panel's geos."""
    plan: pd.DataFrame | None = None
    """The table `media_plan`. Outside it, every channel runs evenly at its usual rate."""

    def listed(self, power: pd.DataFrame | None) -> list[Proposal]:
        """The spec's candidates, or else every running channel paused and doubled under each design."""
        if stated := self.spec.planning.candidates:
            return [self._stated(name, test) for name, test in stated.items()]
        if power is None:
            return list(self._proposed(self._national()))
        return list(
            self._proposed(_geo_designs(power, self.spec.geo_design.level, self.sizes.index))
        )

    def _media(self, weeks: int) -> MediaPlan:
        """The data, followed by this many weeks of the plan."""
        data = self.posterior.data
        amounts = np.repeat(typical_amounts(self.posterior.problem, 0)[..., None], weeks, axis=2)
        if self.plan is not None:
            labels = {"geo": data.geos, "channel": data.channels, "week": data.next_weeks(weeks)}
            cells = np.array([pd.Index(own).get_indexer(self.plan[k]) for k, own in labels.items()])
            known = (cells >= 0).all(axis=0)
            amounts[tuple(cells[:, known])] = self.plan["spend"][known]
        return data.media.followed_by(amounts)

    def _spend_in(self, media: MediaPlan, geos: tuple[str, ...], where: str) -> Floats:
        """By week, the spend in these geos, or under a national model their share of it."""
        chosen = locate_geos(geos, list(self.sizes.index), self.spec.panel, where)
        if self.posterior.data.models_each(self.sizes.index):
            return media.spend[chosen].sum(axis=(0, 1))
        return media.spend.sum(axis=(0, 1)) * self.sizes[chosen].sum() / self.sizes.sum()

    def _contrast(
        self, media: MediaPlan, geos: tuple[str, ...], dates: tuple[date, date, int], delta: float
    ) -> Contrast:
        chosen = locate_geos(geos, list(self.sizes.index), self.spec.panel, "a test")
        return contrast_in_geos(self.posterior.data, media, self.sizes, chosen, dates, delta)

    def _stated(self, name: str, test: Candidate) -> Proposal:
        where, data = f"planning.candidates.{name}", self.posterior.data
        members = paid_members(self.posterior.problem, test.channel, where)
        if not (test.start and test.end and test.spend_delta):
            before, after = test.from_spend or 0, test.to_spend or 0
            step = _step(data.media.only(*members), before, after)
            return Proposal(name, test.channel, step, test.se, after - before)
        weeks = (pd.Timestamp(test.end + timedelta(test.cooldown_days)) - data.weeks[-1]).days // 7
        if weeks > MAX_WEEKS_AHEAD or pd.Timestamp(test.start) < data.weeks[0]:
            raise InputError(
                f"{where}: its dates must lie within {MAX_WEEKS_AHEAD} weeks of the data."
            )
        # A cut that the advised plan has no room for may still fit the usual spend.
        for source in (self, Candidates(self.posterior, self.spec, self.sizes)):
            media = source._media(max(weeks, 1)).only(*members)
            during = share_of_weeks(media.weeks, test.start, test.end)
            spend = self._spend_in(media, test.geo, where) @ during
            if -test.spend_delta <= 1.001 * spend:
                dates = test.start, test.end, test.cooldown_days
                change = self._contrast(media, test.geo, dates, test.spend_delta)
                return Proposal(
                    name, test.channel, change, test.se, test.spend_delta, test.geo, dates
                )
        raise InputError(
            f"{where}: it removes {-test.spend_delta:,.0f}, but usual spend then is {spend:,.0f}."
        )

    def _proposed(self, designs: list[Design]) -> Iterator[Proposal]:
        data, longest = self.posterior.data, max(own.weeks + own.cooldown for own in designs)
        planned = data.next_weeks(YEAR) if self.plan is None else self.plan["week"]
        first, last = ((day - data.weeks[0]).days // 7 for day in (planned.min(), planned.max()))
        last = min(last, first + YEAR - 1)
        every = self._media(last + longest - len(data.weeks))
        for channel, members in paid_channels(self.posterior.problem).items():
            media, rules = every.only(*members), self.spec.planning.budget.channels
            booked = any(rules[own].committed for own in rules.keys() & {channel, *members})
            for geos, weeks, cooldown, se in designs:
                planned_weeks = slice(first, max(last + 1, first + weeks))
                spend = self._spend_in(media, geos, "tbr_power")[planned_weeks]
                if not spend.any():
                    continue
                totals = np.convolve(spend, np.ones(weeks), "valid")
                wait = int((totals >= RUNNING * totals.mean()).argmax())
                start = media.weeks[first + wait].date()
                dates = start, start + timedelta(7 * weeks - 1), 7 * cooldown
                near = media.during(slice(first + wait + weeks + cooldown))
                place = f"in {len(geos)} geos" if geos else "nationally"
                for verb, change in CHANGES.items():
                    if not (booked and change < 0):
                        name = f"{verb} {channel} {place} for {weeks} weeks"
                        delta = change * totals[wait]
                        contrast = self._contrast(near, geos, dates, delta)
                        yield Proposal(name, channel, contrast, se, delta, geos, dates)

    def _national(self) -> list[Design]:
        """Without geos a test is read against a forecast, so its error is the forecast's."""
        cooldown, lengths = 2, (4, 8)
        kpi = Outlook.of(affordable(self.posterior, 1_000), max(lengths) + cooldown).kpi()
        errors = kpi.sum(axis=1).cumsum(axis=1).std(axis=0)
        return [Design((), weeks, cooldown, errors[weeks + cooldown - 1]) for weeks in lengths]


def _step(media: MediaPlan, before: float, after: float) -> Contrast:
    """One steady weekly spend against another, in the last year's weeks once carry-over has settled."""
    shares = media.spend.sum(axis=2, keepdims=True) / media.spend.sum()
    media = media.during(slice(-YEAR, None))
    changed, unchanged = (
        media.scaled(0).with_spend(level * shares + 0 * media.spend) for level in (after, before)
    )
    read = np.zeros(media.spend[:, 0].shape)
    read[:, -RECENT_WEEKS:] = 1 / RECENT_WEEKS
    return Contrast(changed, unchanged, read)


def _geo_designs(power: pd.DataFrame, level: float, geos: Collection[str]) -> list[Design]:
    """For each size and length: the longest cooldown, and the longest pretest, as a readout uses.

    Where intervals at this level missed too often on the history, the error is widened to match.
    """
    power = power[power["cooldown_weeks"] == power["cooldown_weeks"].max()]
    power = power.sort_values("pretest_weeks", ascending=False)
    power = power.drop_duplicates(["treated_geos", "test_weeks"])
    missed = power["false_alarm_rate"].clip(1 - level, max(MOST_FALSE_ALARMS, 1 - level))
    widening = special.ndtri((1 - level) / 2) / special.ndtri(missed / 2)
    best = power.assign(se=power["effect_se"] * widening).nsmallest(MAX_DESIGNS, "se")
    return [
        Design(_named(row.treated, geos), row.test_weeks, row.cooldown_weeks, row.se)
        for row in best.itertuples()
    ]


def _named(joined: str, geos: Collection[str]) -> tuple[str, ...]:
    """The geos in a list that is separated by vertical bars, which a name may hold as well."""
    names = "|".join(map(re.escape, sorted(geos, key=len, reverse=True)))
    return tuple(re.findall(rf"({names})(?:\||$)", joined))
