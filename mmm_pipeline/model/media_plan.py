"""Dated spend, and the exposure that it buys. The past is a plan; so are a scenario, a test and a budget."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import ndimage

from mmm_pipeline.arrays import Floats

RECENT_WEEKS = 13
"""A channel's recent price is that of this many of its latest active weeks."""


def recently(active: Floats) -> Floats:
    """Which weeks, along the last axis, are the latest RECENT_WEEKS of those that are `active`."""
    return active & (active[..., ::-1].cumsum(axis=-1)[..., ::-1] <= RECENT_WEEKS)


@dataclass(frozen=True)
class MediaPlan:
    """Arrays are geos × channels × weeks.

    There is one assumption about prices: spend buys exposure at its own week's price. A week
    without spend has the price of the active weeks nearest to it, and weeks after the data have
    the recent price.
    """

    weeks: pd.DatetimeIndex
    channels: tuple[str, ...]
    spend: Floats
    """Zero for an organic channel."""
    exposure: Floats
    """Impressions valued at the channel's average cost, or spend where they are not known."""

    @property
    def exposure_per_spend(self) -> Floats:
        """What a unit of spend buys in each week: the reciprocal of the price."""
        active = self.spend > 0
        bought, spent = (
            ndimage.gaussian_filter1d(values, RECENT_WEEKS / 2, axis=2, truncate=20)
            for values in (self.exposure * active, self.spend)
        )
        nearby = np.divide(bought, spent, out=np.ones_like(spent), where=spent > 0)
        return np.divide(self.exposure, self.spend, out=nearby, where=active)

    @property
    def recent_exposure_per_spend(self) -> Floats:
        """Geos × channels × 1."""
        recent = recently(self.spend > 0)
        bought, spent = (
            (x * recent).sum(axis=2, keepdims=True) for x in (self.exposure, self.spend)
        )
        return np.divide(bought, spent, out=np.ones_like(spent), where=spent > 0)

    def only(self, *channels: str) -> Self:
        """The plan of these channels alone."""
        at = [self.channels.index(name) for name in channels]
        return replace(
            self, channels=channels, spend=self.spend[:, at], exposure=self.exposure[:, at]
        )

    def during(self, weeks: slice) -> Self:
        spend, exposure = self.spend[..., weeks], self.exposure[..., weeks]
        return replace(self, weeks=self.weeks[weeks], spend=spend, exposure=exposure)

    def scaled(self, factor: Any) -> Self:
        """With spend and exposure multiplied by a number, or by an array that broadcasts to them."""
        return replace(self, spend=self.spend * factor, exposure=self.exposure * factor)

    def with_spend(self, spend: Floats) -> Self:
        """With other spend in the same weeks. Exposure that cost nothing stays."""
        change = (spend - self.spend) * self.exposure_per_spend
        return replace(self, spend=spend, exposure=(self.exposure + change).clip(0))

    def followed_by(self, amounts: Floats, prices: Any = 1.0) -> Self:
        """With more weeks, of these `amounts`: spend for a paid channel, exposure for an organic one.

        `prices` are relative to recent ones, and broadcast against `amounts`.
        """
        paid = self._is_paid
        exposure = np.where(paid, amounts * self.recent_exposure_per_spend / prices, amounts)
        return replace(
            self,
            weeks=pd.date_range(
                self.weeks[0], periods=len(self.weeks) + amounts.shape[2], freq="7D"
            ),
            spend=np.concatenate([self.spend, amounts * paid], axis=2),
            exposure=np.concatenate([self.exposure, exposure], axis=2),
        )

    @property
    def amounts(self) -> Floats:
        """What `followed_by` takes: spend for a paid channel, and exposure for an organic one."""
        return np.where(self._is_paid, self.spend, self.exposure)

    @property
    def _is_paid(self) -> Floats:
        return self.spend.sum(axis=(0, 2), keepdims=True) > 0
