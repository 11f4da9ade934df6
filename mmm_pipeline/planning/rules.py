"""What a plan must respect, from the spec and from what the data supports.

A *line* is a channel, or a channel in a geo when money may move between geos. Arrays by line are
places × channels, with one place unless the plan is by geo.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError
from mmm_pipeline.model.grain import share_of_weeks
from mmm_pipeline.panel.geos import locate_geos
from mmm_pipeline.spec.budget import MAX_CHANGE, Bounds, Burst, ChannelRules
from mmm_pipeline.spec.sources import PanelSpec
from mmm_pipeline.timeseries.kernels import YEAR

from .horizon import WHERE, Horizon
from .usual import normal_weeks

QUIET, BUSY = 0.05, 0.95
"""The quantiles of the last year's weekly spend between which the data supports any week."""


@dataclass(frozen=True)
class Limit:
    """Bounds on a sum of spend, whose weights are the product of those by geo, channel and week."""

    name: str
    geos: Floats
    channels: Floats
    weeks: Floats
    low: float
    high: float


@dataclass(frozen=True)
class Rules:
    horizon: Horizon
    panel: PanelSpec
    centre: float
    """The total that is shared out as usual, to give the amounts that `max_change` is measured from."""

    @functools.cached_property
    def by_geo(self) -> bool:
        wanted = self.horizon.spec.by_geo or bool(self.horizon.spec.geos)
        if wanted and not self.horizon.problem.data.by_geo:
            raise InputError(f"{WHERE}: planning by geo needs a geo model.")
        return wanted

    def by_line(self, spend: Floats) -> Floats:
        """With its geos added up, unless the plan is by geo."""
        return spend if self.by_geo else spend.sum(axis=0, keepdims=True)

    @functools.cached_property
    def _stated(self) -> list[tuple[str, Floats, ChannelRules]]:
        """Each entry of `channels`: its name, the channels that it stands for, and its rules."""
        members, where = self.horizon.members, f"{WHERE}.channels"
        return [(n, members(n, where=where), own) for n, own in self.horizon.spec.channels.items()]

    @functools.cached_property
    def open(self) -> Floats:
        """Channels × weeks: those that are not dark."""
        found = np.ones(self.horizon.prices.shape, bool)
        for _, members, own in self._stated:
            for dates in own.dark:
                found[members] &= share_of_weeks(self.horizon.weeks, dates.start, dates.end) == 0
        return found

    @functools.cached_property
    def committed(self) -> Floats:
        found = np.zeros(self.horizon.usual.shape)
        for name, members, own in self._stated:
            for booking in own.committed:
                days = 7 * share_of_weeks(self.horizon.weeks, booking.start, booking.end)
                if (days * ~self.open[members]).any():
                    raise InputError(f"{WHERE}: {name} has committed spend in a dark week.")
                weekly = booking.spend * days / ((booking.end - booking.start).days + 1)
                found += _shares(self.horizon.typical * members[:, None]) * weekly
        return found

    @functools.cached_property
    def pattern(self) -> Floats:
        """The usual spend outside dark weeks, at the total of `centre`."""
        spend = self.horizon.usual * self.open
        return self.centre * spend / spend.sum() if spend.any() else spend

    @functools.cached_property
    def line_bounds(self) -> tuple[Floats, Floats]:
        """Each line's least and most spend over the plan."""
        horizon, change = self.horizon, self.horizon.spec.max_change
        share = self.by_line(self.pattern).sum(axis=2)
        typical = self.by_line(horizon.typical)[..., 0]
        low, high = share * max(1 - change, 0), share * (1 + change)
        if change >= MAX_CHANGE:  # Carrying on is allowed, unless the user has tightened the limit.
            least, most = (
                self.by_line(own) * self.open.sum(axis=1) for own in horizon.current_range
            )
            low, high = np.minimum(low, least), np.maximum(high, most)
        # A new channel starts as a trial, at a part of what the one that it is like usually gets.
        level = self.centre / horizon.usual.sum() * len(horizon.weeks)
        high += horizon.is_new * change * level * typical
        # A channel's own bound replaces the default on its side, and pushes the other side if it must.
        for _, members, own in self._stated:
            parts = _shares((share if share[:, members].any() else typical) * members)[:, members]
            needed = max(
                own.min or 0,
                sum(bounds.min or 0 for m, bounds in own.months.items() if m in horizon.months),
                (own.weekly.min or 0) * self.open[members].any(axis=0).sum(),
            )
            if own.min is not None:
                low[:, members] = own.min * parts
            high[:, members] = np.maximum(high[:, members], needed * parts)
            if own.max is not None and (needed or not horizon.stopped[members].all()):
                high[:, members] = own.max * parts
            if own.weekly.max is not None and own.min is None:
                most = own.weekly.max * self.open[members].sum(axis=1)
                low[:, members] = np.minimum(low[:, members], most * parts)
        high = np.maximum(high, self.by_line(self.committed).sum(axis=2))
        return np.minimum(low, high), high

    def _observed(self) -> tuple[Floats, Floats]:
        """Lines × 1: the spend of a quiet week and of a busy one.

        They stand to the plan's average week as they stood to the last year's, once the business's
        growth is taken out. A busy week is also no larger than those that there have been.
        """
        problem, normal = self.horizon.problem, normal_weeks(self.horizon.problem)
        spend = self.by_line(problem.data.media.spend[:, self.horizon.sources])[..., normal]
        size = np.exp(problem.scales.log_size.mean(axis=0))[normal]
        level = np.mean(self.line_bounds, axis=0) / self.open.sum(axis=1).clip(1)
        quiet, busy = np.zeros((2, *spend.shape[:2], 1))
        for line in map(tuple, np.argwhere(spend.any(axis=2))):
            ran = np.flatnonzero(spend[line])
            recent = slice(max(ran[0], ran[-1] + 1 - YEAR), ran[-1] + 1)
            weekly, relative = spend[line][recent], (spend[line] / size)[recent]
            relative *= level[line] / relative.mean()
            quiet[line] = np.quantile(relative, QUIET)
            busy[line] = min(np.quantile(own[weekly > 0], BUSY) for own in (relative, weekly))
        return quiet * ~self.horizon.is_new[:, None], busy

    def weekly_range(self, widening: float) -> tuple[Floats, Floats]:
        """Lines × weeks: the least and most spend that the data supports, widened by a factor.

        It always holds the usual pattern's peaks, and an even spread of what `line_bounds` allow.
        """
        pattern = self.by_line(self.pattern)
        if self.horizon.spec.timing != "observed" or np.isinf(widening):
            return np.zeros(pattern.shape), np.full(pattern.shape, np.inf)
        (quiet, busy), weeks = self._observed(), self.open.sum(axis=1).clip(1)
        low, high = ((bound / weeks)[..., None] for bound in self.line_bounds)
        floor = np.minimum(quiet, low) * self.open / widening
        cap = np.maximum(np.maximum(busy, high), pattern) * widening
        # Weeks that cannot be chosen one by one keep their pattern, however quiet some are.
        floor[:, self.horizon.untimed] = np.minimum(floor, pattern)[:, self.horizon.untimed]
        for _, members, own in self._stated:
            if own.burst or own.weekly != Bounds():
                floor[:, members] = 0
            if own.weekly.max is not None:
                cap[:, members] = np.inf
            elif least := max(own.weekly.min or 0, own.burst.weekly_spend if own.burst else 0):
                parts = _shares(self.by_line(self.horizon.typical)[:, members])
                cap[:, members] = np.maximum(cap[:, members], 1.001 * least * parts)
        return floor, cap

    @property
    def bursts(self) -> list[tuple[str, Floats, Burst]]:
        return [(name, members, own.burst) for name, members, own in self._stated if own.burst]

    def limit(
        self, name: str, bounds: Bounds, geos: Floats | None = None,
        channels: Floats | None = None, weeks: Floats | None = None,
    ) -> Limit:  # fmt: skip
        """A `Limit` on all geos, channels and weeks unless they are given."""
        given = zip((geos, channels, weeks), self.pattern.shape, strict=True)
        by_geo, by_channel, by_week = (np.ones(n) if own is None else 1.0 * own for own, n in given)
        high = np.inf if bounds.max is None else bounds.max
        return Limit(name, by_geo, by_channel, by_week, bounds.min or 0, high)

    def line_limits(self) -> Iterator[Limit]:
        (low, high), (geos, channels, _) = self.line_bounds, self.pattern.shape
        for place, c in np.ndindex(low.shape):
            yield self.limit(
                f"channel {self.horizon.channels[c]}",
                Bounds(min=low[place, c], max=high[place, c]),
                geos=np.arange(geos) == place if self.by_geo else None,
                channels=np.arange(channels) == c,
            )

    def stated_limits(self) -> Iterator[Limit]:
        """A month outside the plan's weeks is passed over, so that one spec can serve several plans."""
        horizon, spec, limit = self.horizon, self.horizon.spec, self.limit
        for name, members, own in self._stated:
            yield limit(f"channel {name}", own, channels=members)
            for month in sorted(own.months.keys() & horizon.months.keys()):
                weeks = horizon.months[month]
                yield limit(f"{name} in {month}", own.months[month], channels=members, weeks=weeks)
            if own.weekly != Bounds():
                for week in np.eye(len(horizon.weeks))[self.open[members].any(axis=0)]:
                    yield limit(f"{name} by week", own.weekly, channels=members, weeks=week)
        for name, group in spec.groups.items():
            members = horizon.members(*group.channels, where=f"{WHERE}.groups.{name}")
            yield limit(f"group {name}", group, channels=members)
        for month in sorted(spec.months.keys() & horizon.months.keys()):
            yield limit(f"month {month}", spec.months[month], weeks=horizon.months[month])
        for name, bounds in spec.geos.items():
            geos = locate_geos((name,), list(horizon.problem.data.geos), self.panel, WHERE)
            yield limit(f"geo {name}", bounds, geos=geos)


def _shares(amounts: Floats) -> Floats:
    return amounts / amounts.sum()
