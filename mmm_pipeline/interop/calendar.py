"""A posterior week by week, over the data and the two years after it.

pymc-marketing asks about any dates, so whatever changes with time is worked out for all of them.
"""

import functools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError
from mmm_pipeline.model.data import Timeline
from mmm_pipeline.model.design import Design
from mmm_pipeline.model.media_plan import RECENT_WEEKS
from mmm_pipeline.model.posterior import Posterior

AHEAD = 104
"""Weeks after the data: a year's budget, and the longest carry-over from it."""


@dataclass(frozen=True)
class Calendar:
    """Draws are draws × series × the calendar's weeks."""

    posterior: Posterior

    @functools.cached_property
    def timeline(self) -> Timeline:
        """The data, followed by the last quarter's average spend and controls."""
        return self.posterior.usual_timeline(AHEAD)

    @property
    def weeks(self) -> pd.DatetimeIndex:
        return self.timeline.weeks

    def positions(self, dates: Floats) -> Floats:
        """Where each date stands among the weeks."""
        found = self.weeks.get_indexer(wanted := pd.DatetimeIndex(dates))
        if (found < 0).any():
            raise InputError(
                f"The model has no week that starts on {wanted[found < 0][0]:%Y-%m-%d}. Its weeks start "
                f"on {self.weeks[0]:%A}s, from {self.weeks[0]:%Y-%m-%d} to {self.weeks[-1]:%Y-%m-%d}."
            )
        return found

    @functools.cached_property
    def exposure_per_amount(self) -> Floats:
        """Geos × channels × weeks: what a unit of spend buys, at recent prices after the data."""
        media = self.posterior.data.media
        ahead = np.repeat(media.recent_exposure_per_spend, AHEAD, axis=2)
        return np.dstack([media.exposure_per_spend, ahead])

    @functools.cached_property
    def amounts(self) -> Floats:
        """Geos × channels × weeks: spend. Exposure that cost nothing counts as what it would cost."""
        media, rate = self.timeline.media, self.exposure_per_amount
        return np.divide(media.exposure, rate, out=media.spend.copy(), where=media.spend == 0)

    @functools.cached_property
    def demand(self) -> Floats:
        """As it was, and then as it is forecast."""
        posterior = self.posterior
        ahead = posterior.demand_ahead(self.timeline, np.random.default_rng(posterior.problem.seed))
        return np.concatenate([posterior.weekly_demand, ahead], axis=2, dtype=np.float32)

    def demand_afresh(self, controls: Floats, rng: np.random.Generator) -> Floats:
        """`demand` under these geos × controls × weeks, and with new noise in the fitted weeks."""
        posterior, baseline = self.posterior, self.posterior.baseline
        log_size, split = posterior.log_size(len(self.weeks)), baseline.split
        usual, chosen = (
            Design(posterior.problem, self.timeline._replace(controls=own)).values
            for own in (self.timeline.controls, controls)
        )
        process = baseline.box_cox.process(self.demand, log_size)
        process += (split.coefficients.swapaxes(0, 1) @ (chosen - usual)).swapaxes(0, 1)
        noise = posterior["noise"][..., None] * rng.standard_normal(split.noise.shape) - split.noise
        process[..., :-AHEAD] += noise[..., posterior.data.period_of_week]
        return baseline.box_cox.demand(process, log_size)

    def under(self, demand: Floats) -> dict[str, Floats]:
        """`media_scale`, and `baseline`: all of the KPI that media does not cause."""
        posterior, media = self.posterior, self.timeline.media
        box_cox, log_size = posterior.baseline.box_cox, posterior.log_size(len(self.weeks))
        scale = box_cox.media_scale(demand, log_size).astype(np.float32)
        baseline = posterior.problem.scales.unit * box_cox.baseline(demand, log_size)
        for at, name in enumerate(media.channels):
            followed = np.expm1(posterior["log_inflation"][:, at, None, None])
            baseline += followed * posterior.weekly(media, name, scale)
        return {"media_scale": scale, "baseline": baseline.astype(np.float32)}

    def steady_curves(self, scale: Floats) -> tuple[Floats, Floats]:
        """The weekly KPI at unlimited spend, and the weekly spend that gives half of it.

        Both are draws × series × channels, at the size, demand and prices of the coming quarter.
        `scale` is `media_scale`.
        """
        posterior, fitted = self.posterior, len(self.posterior.data.weeks)
        quarter, ceilings, halves = slice(fitted, fitted + RECENT_WEEKS), [], []
        for at, name in enumerate(posterior.data.channels):
            own = posterior.response(name, self.weeks[quarter], scale=scale[..., quarter])
            bought = own.efficiency[..., 0] * self.exposure_per_amount[:, at, fitted]
            ceilings.append(own.ceiling * own.height.mean(axis=2))
            halves.append(
                np.exp(own.log_half + np.outer(own.size_power, own.log_size[:, 0])) / bought
            )
        return np.dstack(ceilings), np.dstack(halves)
