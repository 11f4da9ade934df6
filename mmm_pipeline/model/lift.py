"""A change in spend as something that the response can be asked about.

Calibration and test design both describe a test as a Contrast.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError
from mmm_pipeline.panel.geos import locate_geos
from mmm_pipeline.spec.calibration import LiftTest
from mmm_pipeline.spec.sources import PanelSpec

from .beliefs import exchange_rate
from .data import MixData
from .grain import share_of_weeks
from .media_plan import MediaPlan

ROUNDING = 1.05
"""A test may remove this much of the spend that the data shows, as reports round and lag."""


class Contrast(NamedTuple):
    """The plan of a channel, or of its campaigns, with a change and without it.

    These are the arguments of `Posterior.increment`.
    """

    changed: MediaPlan
    unchanged: MediaPlan
    read: Floats
    """Geos × weeks: the part of each in which the KPI is measured."""

    @property
    def channels(self) -> tuple[str, ...]:
        return self.changed.channels

    def head(self, weeks: int) -> "Contrast":
        """On the first weeks alone."""
        first = slice(weeks)
        return Contrast(
            self.changed.during(first), self.unchanged.during(first), self.read[:, first]
        )


@dataclass(frozen=True)
class Measured:
    """A lift test on the model's weeks, or the reason why the model cannot use it."""

    test: LiftTest
    spend_delta: float
    """In the panel's currency."""
    contrast: Contrast | None = None
    reason: str | None = None
    in_data: bool = False
    """Whether the exports show the change, so that the KPI shows its lift."""


def contrast(
    plan: MediaPlan,
    sizes: Floats,
    dates: tuple[date, date, int],
    spend_delta: float,
    in_data: bool = False,
) -> Contrast:
    """A plan against the same with its spend changed by `spend_delta`, shared as its spend is.

    `sizes` is each geo's size, and 0 for those that the test leaves alone. `dates` is the start,
    the end and the days of cooldown. With `in_data`, the plan already holds the change.
    """
    start, end, cooldown = dates
    spend, tested = plan.spend, (sizes > 0)[:, None, None]
    during = tested * share_of_weeks(plan.weeks, start, end)
    step = -spend_delta if in_data else spend_delta
    if step < 0:
        change = -_removed(spend, during, -step)
    else:
        # Campaigns share a rise as they shared the test's weeks, so that a retired one gets none.
        running = (spend * during).sum(axis=(0, 2), keepdims=True)
        usual = tested * spend.sum(axis=2, keepdims=True) * ((running > 0) | ~running.any())
        weight = during * (usual if usual.any() else sizes[:, None, None] + usual)
        change = step * weight / weight.sum()

    # Nothing precedes its cause, so a first week is read whole. A last week that is read in part
    # stands for a week spent wholly at the rate of those days.
    read = share_of_weeks(plan.weeks, plan.weeks[0].date(), end + timedelta(cooldown))
    read[: np.flatnonzero(during.any(axis=(0, 1)))[0]] = 0
    other = plan.with_spend((spend + change / np.where(read > 0, read, 1)).clip(0))
    changed, unchanged = (plan, other) if in_data else (other, plan)
    return Contrast(changed, unchanged, tested[:, 0] * read)


def contrast_in_geos(
    data: MixData, plan: MediaPlan, sizes: pd.Series, chosen: Floats, dates: tuple[date, date, int],
    spend_delta: float, in_data: bool = False,
) -> Contrast:  # fmt: skip
    """`contrast` for some of the panel's geos, whose KPI is in `sizes`, at any level of model.

    A national model takes those geos for a small copy of the nation.
    """
    if chosen.all() or data.models_each(sizes.index):
        return contrast(plan, data.geo_size * (chosen.all() or chosen), dates, spend_delta, in_data)
    if in_data:
        plan = contrast(plan, data.geo_size, dates, spend_delta, in_data).unchanged
    during = (plan.spend * share_of_weeks(plan.weeks, *dates[:2])).sum()
    reach = max(sizes[chosen].sum() / sizes.sum(), -spend_delta / during if during else 0)
    found = contrast(plan, data.geo_size, dates, spend_delta / reach)
    return found._replace(read=reach * found.read)


def _removed(spend: Floats, during: Floats, amount: float) -> Floats:
    """`amount` taken evenly from the test's days, and from the rest of their weeks if need be."""
    factors = np.r_[0, 1 / np.unique(during[during > 0])[::-1]]
    totals = [(spend * np.minimum(factor * during, 1)).sum() for factor in factors]
    return spend * np.minimum(np.interp(amount, totals, factors) * during, 1)


def place(
    test: LiftTest, where: str, data: MixData, sizes: pd.Series, panel: PanelSpec,
    campaigns: Sequence[str] = (),
) -> Measured:  # fmt: skip
    """The test checked against the data. `sizes` is the KPI of each of the panel's geos.

    A test of a channel that has `campaigns` changed them all.
    """
    where = f"{where} ({test.id})"
    names = campaigns or [data.channels[data.paid_channel(test.channel, where)]]
    plan = data.media.only(*names)
    chosen = locate_geos(test.geo, list(sizes.index), panel, where)
    spend_delta = test.spend_delta * exchange_rate(test.currency, panel, where)
    first, last = data.weeks[0].date(), data.weeks[-1].date() + timedelta(6)
    if test.end < first or test.start > last:
        raise InputError(f"{where}: its dates lie outside the model's weeks, {first} to {last}.")
    if test.start < first or test.end + timedelta(test.cooldown_days) > last:
        return Measured(test, spend_delta, reason=f"It reaches beyond the weeks {first} to {last}.")
    rows = chosen if data.models_each(sizes.index) else slice(None)
    touched = share_of_weeks(data.weeks, test.start, test.end) > 0
    shown = plan.spend[rows][..., touched].sum()
    # Spend can only be taken away if the data shows it: a cut not in the data, or a rise that is.
    possible = [
        in_data
        for in_data in (True, False)
        if (spend_delta > 0) != in_data or abs(spend_delta) <= ROUNDING * shown
    ]
    if test.in_data is None and len(possible) > 1:
        raise InputError(
            f"{where}: add `in_data: true` if the exports already show this change in spend, or "
            "`in_data: false` if they do not. Both are possible, and they give different answers."
        )
    in_data = possible[0] if test.in_data is None else test.in_data
    if in_data not in possible:
        raise InputError(
            f"{where}: with `in_data: {str(in_data).lower()}` the exports must hold at least "
            f"{abs(spend_delta):,.0f} of {test.channel} in those weeks, but they show {shown:,.0f}. "
            "Check `spend_delta`, the dates and `in_data`."
        )
    dates = test.start, test.end, test.cooldown_days
    found = contrast_in_geos(data, plan, sizes, chosen, dates, spend_delta, in_data)
    return Measured(test, spend_delta, found, in_data=in_data)
