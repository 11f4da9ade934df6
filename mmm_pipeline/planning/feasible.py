"""The plans that the rules allow, as linear constraints on the amounts that are left to choose.

One *choice* is a line's spend in a week. It is its spend in a month where the data cannot speak of
single weeks, and in the whole plan when last year's pattern is kept.
"""

import bisect
import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import optimize, sparse

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError
from mmm_pipeline.spec.budget import Bounds

from .horizon import WHERE
from .rules import Limit, Rules

WIDENINGS = (1.0, 1.5, 3.0, np.inf)
"""The weekly range that the data supports gives way, by these factors, to bounds that the user states."""


class NoPlan(InputError):
    """No plan meets every rule."""


@dataclass(frozen=True)
class Feasible:
    rules: Rules
    spread: sparse.csr_array
    """Cells of spend × choices: how each choice is shared among its geos and weeks."""
    low: Floats
    high: Floats
    size: Floats
    """By choice: roughly how large it is."""
    limits: Sequence[Limit]

    @classmethod
    def of(cls, rules: Rules, total: float | None) -> Self:
        """With spend fixed at `total`, or else free."""
        spread, size = _choices(rules)
        limits = [*rules.line_limits(), *rules.stated_limits()]
        if total is not None:
            limits.append(rules.limit("the total", Bounds(min=total, max=total)))
        for widening in WIDENINGS:
            found = cls(rules, spread, *_box(rules, spread, widening), size, limits)
            if found._solve(found.choices(rules.pattern), bursts=True) is not None:
                return found
        raise NoPlan(found._conflict())

    def spend(self, choices: Floats) -> Floats:
        committed = self.rules.committed
        return committed + (self.spread @ choices).reshape(committed.shape)

    def choices(self, spend: Floats) -> Floats:
        """The choices with the same sums as this spend, within their own bounds."""
        sums = (self.spread > 0).T @ (spend - self.rules.committed).ravel()
        return sums.clip(self.low, self.high)

    @functools.cached_property
    def constraints(self) -> tuple[sparse.csr_array, Floats, Floats]:
        """Limits × choices, and the bounds on that product."""
        rows, booked = self._rows(self.limits)
        low, high = np.array([(own.low, own.high) for own in self.limits]).T - booked
        return rows, low, high

    def nearest(self, choices: Floats) -> Floats:
        """The allowed choices that differ least from these, apart from the rule on bursts."""
        if (found := self._solve(choices, bursts=False)) is None:
            raise NoPlan(self._conflict())
        return found[0]

    def with_bursts_near(self, choices: Floats) -> Self:
        """With the weeks of each burst fixed, at those that fit these choices best."""
        if (found := self._solve(choices, bursts=True)) is None:
            raise NoPlan(self._conflict())
        fixed = [
            limit if on else replace(limit, low=0.0, high=0.0)
            for limit, on in zip(self._burst_weeks, found[1], strict=True)
        ]
        return replace(self, limits=[*self.limits, *fixed])

    @functools.cached_property
    def _burst_weeks(self) -> list[Limit]:
        """For each channel with bursts and each week: its limit if it is on."""
        rules, most = self.rules, self.rules.line_bounds[1].sum(axis=0)
        return [
            replace(
                rules.limit(f"{name}'s bursts", Bounds(), channels=members, weeks=week),
                low=burst.weekly_spend,
                high=most[members].sum(),
            )
            for name, members, burst in rules.bursts
            for week in np.eye(len(rules.horizon.weeks))
        ]

    def _rows(self, limits: Sequence[Limit]) -> tuple[sparse.csr_array, Floats]:
        """Limits × choices, and the committed spend that each limit counts."""
        shape, cells, weights = self.rules.committed.shape, [], []
        for own in limits:
            g, c, t = np.ix_(*map(np.flatnonzero, (own.geos, own.channels, own.weeks)))
            cells.append(np.ravel_multi_index((g, c, t), shape).ravel())
            weights.append((own.geos[g] * own.channels[c] * own.weeks[t]).ravel())
        starts = np.cumsum([0, *map(len, cells)])
        parts = np.concatenate(weights), np.concatenate(cells), starts
        sums = sparse.csr_array(parts, (len(limits), self.spread.shape[0]))
        return sums @ self.spread, sums @ self.rules.committed.ravel()

    def _solve(self, start: Floats, bursts: bool) -> tuple[Floats, Floats] | None:
        """The nearest allowed choices, and which burst weeks are on; None if there are none.

        The variables are each choice's rise and fall from `start`, and a switch for each burst week.
        """
        start, unit, count = start.clip(self.low, self.high), self.size.mean(), len(start)
        switches = len(self._burst_weeks) if bursts else 0

        def constraint(rows: Any, by_switch: Any, low: Any, high: Any) -> optimize.LinearConstraint:
            matrix, now = sparse.hstack([rows, -rows, by_switch / unit]), rows @ start
            return optimize.LinearConstraint(matrix, (low - now) / unit, (high - now) / unit)

        rows, low, high = self.constraints
        constraints = [constraint(rows, sparse.csr_array((len(low), switches)), low, high)]
        if switches:
            rows, booked = self._rows(self._burst_weeks)
            least, most = np.array([(own.low, own.high) for own in self._burst_weeks]).T
            weeks = len(self.rules.horizon.weeks)
            runs = sparse.block_diag([_runs(weeks, own.weeks) for *_, own in self.rules.bursts])
            constraints += [
                constraint(rows, -sparse.diags_array(least), -booked, np.inf),
                constraint(rows, -sparse.diags_array(most), -np.inf, -booked),
                constraint(sparse.csr_array((runs.shape[0], count)), runs * unit, 0, np.inf),
            ]
        room = np.r_[(self.high - start) / unit, (start - self.low) / unit, np.ones(switches)]
        is_switch = np.arange(len(room)) >= 2 * count
        found = optimize.milp(
            1.0 * ~is_switch,
            constraints=constraints,
            integrality=is_switch,
            bounds=optimize.Bounds(0, room),
            options={"mip_rel_gap": 0.1, "node_limit": 500},
        )
        if found.x is None:
            return None
        rise, fall, on = np.split(found.x, [count, 2 * count])
        choices = start + unit * (rise - fall)
        return np.where(choices > 1e-6 * self.size, choices, 0), on > 0.5

    def _conflict(self) -> str:
        """A message that names the first limit that cannot be met together with those before it."""

        def fails(last: int) -> bool:
            return replace(self, limits=self.limits[: last + 1])._solve(self.low, False) is None

        first = bisect.bisect_left(range(len(self.limits)), True, key=fails)
        if first == len(self.limits):
            return f"{WHERE}: no plan has such bursts within the bounds. Shorten or lower `burst`."
        limit = self.limits[first]
        least, most = (
            bound[limit.geos > 0 if self.rules.by_geo else slice(None)] @ limit.channels
            for bound in self.rules.line_bounds
        )
        return (
            f"{WHERE}: no plan meets the bounds on {limit.name} together with the others. Over the "
            f"whole plan its channels can spend {least.sum():,.0f} to {most.sum():,.0f}. Relax a "
            "bound, or raise `max_change`."
        )


def _choices(rules: Rules) -> tuple[sparse.csr_array, Floats]:
    """`Feasible`'s `spread` and `size`."""
    horizon, untimed, pattern = rules.horizon, rules.horizon.untimed, rules.pattern
    (geos, channels, weeks), most = pattern.shape, rules.line_bounds[1]
    month = np.argmax(list(horizon.months.values()), axis=0)
    period = np.where(untimed[:, None], month, np.arange(weeks))
    period *= horizon.spec.timing != "last_year"
    line = np.arange(channels) + channels * np.arange(geos)[:, None] * rules.by_geo
    choice = np.unique(line[..., None] * (weeks + 1) + period, return_inverse=True)[1].ravel()

    # A choice of several weeks keeps their usual pattern. Any other is even, with the usual geo mix.
    mix = pattern.sum(axis=2, keepdims=True)
    even = np.ones(1) if rules.by_geo else np.where(mix.any(axis=0), mix, horizon.typical)
    even = (even * rules.open * (most > 0)[..., None]).ravel()
    kept = (pattern * (untimed | (horizon.spec.timing == "last_year"))[:, None]).ravel()
    weight = np.where(np.bincount(choice, kept)[choice] > 0, kept * (even > 0), even)
    if not len(cells := np.flatnonzero(weight)):
        raise NoPlan(f"{WHERE}: its dark weeks and bounds leave nowhere to spend.")
    choice = np.unique(choice[cells], return_inverse=True)[1]
    shares = weight[cells] / np.bincount(choice, weight[cells])[choice]
    spread = sparse.csr_array((shares, (cells, choice)), (pattern.size, choice.max() + 1))
    weekly = np.broadcast_to(most[..., None] / weeks / (1 if rules.by_geo else geos), pattern.shape)
    return spread, np.bincount(choice, weekly.ravel()[cells])


def _box(rules: Rules, spread: sparse.csr_array, widening: float) -> tuple[Floats, Floats]:
    """The bounds on each choice that keep every one of its weeks inside the weekly range."""
    committed, cells = rules.by_line(rules.committed), spread.tocoo()
    floor, cap = ((bound - committed).clip(0).ravel() for bound in rules.weekly_range(widening))
    shares = sparse.coo_array((cells.data, (cells.row % committed.size, cells.col)))
    shares.sum_duplicates()
    low, high = np.zeros(spread.shape[1]), np.full(spread.shape[1], np.inf)
    np.maximum.at(low, shares.col, floor[shares.row] / shares.data)
    np.minimum.at(high, shares.col, cap[shares.row] / shares.data)
    return np.minimum(low, high), high


def _runs(weeks: int, length: int) -> sparse.coo_array:
    """Rows that are not negative only if every run of weeks that are on is at least this long."""
    starts = np.eye(weeks) - np.eye(weeks, k=-1)
    return sparse.coo_array(np.vstack([np.eye(weeks, k=later) - starts for later in range(length)]))
