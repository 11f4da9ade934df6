"""A change in spend as something that the response can be asked about.

Calibration and test design both describe a test as a Contrast.
"""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError
from mmm_pipeline.panel.geos import locate_geos
from mmm_pipeline.spec.calibration import LiftTest
from mmm_pipeline.spec.sources import PanelSpec

from .beliefs import exchange_rate
from .data import MixData
from .response import Response

ROUNDING = 1.05
"""A test may remove this much of the spend that the data shows, as reports round and lag."""


@dataclass(frozen=True)
class Contrast:
    """One channel's exposure with and without a change, as geos × weeks."""

    channel: int
    changed: Floats
    unchanged: Floats
    read: Floats
    """The part of each week and geo in which the KPI is measured."""

    def head(self, weeks: int, channel: int) -> "Contrast":
        """On the first weeks alone, in data where the channel has another index."""
        return Contrast(channel, *(a[:, :weeks] for a in (self.changed, self.unchanged, self.read)))

    def lift(self, response: Response) -> Floats:
        """The KPI with the change minus the KPI without it, by draw."""
        # Carry-over reaches only so far, so the weeks long before the test play no part.
        weeks = np.flatnonzero(self.read.any(axis=0))
        near = slice(max(weeks[0] - int(response.forms[self.channel, 2]), 0), weeks[-1] + 1)
        geos = np.flatnonzero(self.read.any(axis=1))
        after, before = (
            response.in_geos(geos).total(self.channel, exposure[geos, near], self.read[geos, near])
            for exposure in (self.changed, self.unchanged)
        )
        return after - before


@dataclass(frozen=True)
class Measured:
    """A lift test on the model's weeks, or the reason why the model cannot use it."""

    test: LiftTest
    spend_delta: float
    """In the panel's currency."""
    contrast: Contrast | None = None
    reason: str | None = None


def share_of_weeks(weeks: pd.DatetimeIndex, start: date, end: date) -> Floats:
    """The part of each week that lies from `start` to `end`, both included."""
    first, stop = ((pd.Timestamp(day) - weeks).days.to_numpy() for day in (start, end))
    return (np.clip(stop + 1, 0, 7) - np.clip(first, 0, 7)) / 7


def contrast(
    data: MixData,
    channel: int,
    geos: Floats,
    dates: tuple[date, date, int],
    spend_delta: float,
    in_data: bool = False,
) -> Contrast:
    """Spend changed by `spend_delta` in the marked geos. `dates` is start, end and cooldown days."""
    start, end, cooldown = dates
    spend, exposure = data.spend[:, channel], data.exposure[:, channel]
    during = geos[:, None] * share_of_weeks(data.weeks, start, end)
    step = -spend_delta if in_data else spend_delta
    if step < 0:
        change = -_removed(spend, during, -step)
    else:
        usual = spend.sum(axis=1, keepdims=True)
        weight = during * (usual if usual[geos].any() else data.size[:, None])
        change = step * weight / weight.sum()

    # Nothing precedes its cause, so a first week is read whole. A last week that is read in part
    # stands for a week spent wholly at the rate of those days.
    read = share_of_weeks(data.weeks, data.weeks[0].date(), end + timedelta(cooldown))
    read[: np.flatnonzero(during.any(axis=0))[0]] = 0
    other = (spend + change / np.where(read > 0, read, 1)).clip(0)
    pair = exposure, data.exposure_for(channel, other)
    changed, unchanged = pair if in_data else pair[::-1]
    return Contrast(channel, changed, unchanged, geos[:, None] * read)


def contrast_in_geos(
    data: MixData, channel: int, sizes: pd.Series, chosen: Floats, dates: tuple[date, date, int],
    spend_delta: float, in_data: bool = False,
) -> Contrast:  # fmt: skip
    """`contrast` for some of the panel's geos, whose KPI is in `sizes`, at any level of model.

    A national model takes those geos for a small copy of the nation.
    """
    everywhere = np.ones(len(data.geos), bool)
    if chosen.all() or data.models_each(sizes.index):
        return contrast(
            data, channel, everywhere if chosen.all() else chosen, dates, spend_delta, in_data
        )
    if in_data:
        unchanged = contrast(data, channel, everywhere, dates, spend_delta, in_data).unchanged
        usual = data.exposure.copy()
        usual[:, channel] = unchanged
        data = replace(data, exposure=usual, spend=usual / data.copies)
    during = (data.spend[:, channel] * share_of_weeks(data.weeks, *dates[:2])).sum()
    reach = max(sizes[chosen].sum() / sizes.sum(), -spend_delta / during if during else 0)
    found = contrast(data, channel, everywhere, dates, spend_delta / reach)
    return replace(found, read=reach * found.read)


def _removed(spend: Floats, during: Floats, amount: float) -> Floats:
    """`amount` taken evenly from the test's days, and from the rest of their weeks if need be."""
    factors = np.r_[0, 1 / np.unique(during[during > 0])[::-1]]
    totals = [(spend * np.minimum(factor * during, 1)).sum() for factor in factors]
    return spend * np.minimum(np.interp(amount, totals, factors) * during, 1)


def place(
    test: LiftTest, where: str, data: MixData, sizes: pd.Series, panel: PanelSpec
) -> Measured:
    """The test checked against the data. `sizes` is the KPI of each of the panel's geos."""
    where = f"{where} ({test.id})"
    channel = data.paid_channel(test.channel, where)
    chosen = locate_geos(test.geo, list(sizes.index), panel, where)
    spend_delta = test.spend_delta * exchange_rate(test.currency, panel, where)
    first, last = data.weeks[0].date(), data.weeks[-1].date() + timedelta(6)
    if test.end < first or test.start > last:
        raise InputError(f"{where}: its dates lie outside the model's weeks, {first} to {last}.")
    if test.start < first or test.end + timedelta(test.cooldown_days) > last:
        return Measured(test, spend_delta, reason=f"It reaches beyond the weeks {first} to {last}.")
    rows = chosen if data.models_each(sizes.index) else slice(None)
    touched = share_of_weeks(data.weeks, test.start, test.end) > 0
    shown = data.spend[rows, channel][:, touched].sum()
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
    found = contrast_in_geos(data, channel, sizes, chosen, dates, spend_delta, in_data)
    return Measured(test, spend_delta, found)
