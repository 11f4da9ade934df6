"""The weeks after the data, before any decision. Forecasts, plans and tests all start here."""

import functools
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mmm_pipeline.arrays import Floats
from mmm_pipeline.model.data import Timeline
from mmm_pipeline.model.media_plan import RECENT_WEEKS, MediaPlan
from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.model.terms.controls import standardised
from mmm_pipeline.model.terms.levers import is_like_price
from mmm_pipeline.runtime import one_thread

from .controls import simulate_series
from .usual import following_demand, normal_weeks

MOST_CELLS = 6_000_000
"""Draws × series × weeks that a question about the future works with."""


def affordable(posterior: Posterior, most: int) -> Posterior:
    """Up to `most` draws, and fewer of a model with many geos."""
    return posterior.thinned(min(most, max(MOST_CELLS // posterior.data.kpi.size, 400)))


@dataclass(frozen=True)
class Outlook:
    """Every question to it meets the same draws of demand, so differences hold no noise."""

    posterior: Posterior
    timeline: Timeline
    """The data, and after it the spend that follows demand and the expected controls."""
    surprise: Floats
    """Draws × series × weeks ahead: what the controls' errors add to the baseline's process."""

    @classmethod
    def of(
        cls,
        posterior: Posterior,
        weeks: int,
        known: Floats | None = None,
        media: MediaPlan | None = None,
    ) -> Self:
        """`known` is geos × controls × weeks ahead, with NaN for what must be forecast.

        `media` is what really ran, from the data's first week on, where that is known.
        """
        problem, data, fitted = posterior.problem, posterior.data, len(posterior.data.weeks)
        normal, rng = normal_weeks(problem), np.random.default_rng([problem.seed, 3])
        shape = len(data.geos), len(data.control_names), weeks
        known = np.full(shape, np.nan) if known is None else known
        values, surprise = np.empty(shape), np.zeros((len(posterior), len(data.series), weeks))
        is_lever = np.isin(data.control_names, data.levers)
        for at in np.flatnonzero(is_lever).tolist():
            values[:, at] = _current(data.controls[:, at, normal])
        if len(others := np.flatnonzero(~is_lever)):
            # A national control is the same in every geo, and is forecast once.
            history = data.controls[:, others][..., normal].reshape(-1, len(normal))
            distinct, rows = np.unique(history, axis=0, return_inverse=True)
            expected, errors = simulate_series(
                distinct, normal, fitted + np.arange(weeks), len(posterior), rng
            )
            for at, own in zip(others.tolist(), rows.reshape(len(data.geos), -1).T, strict=True):
                values[:, at] = expected[own]
                surprise += _effect(posterior, at) * errors[:, own] * np.isnan(known[:, at])
        controls = np.dstack([data.controls, np.where(np.isnan(known), values, known)])
        media = media or data.media.followed_by(following_demand(problem, weeks))
        return cls(posterior, Timeline(media, controls), surprise)

    def with_controls(self, controls: Floats) -> Self:
        return replace(self, timeline=self.timeline._replace(controls=controls))

    def kpi(self, plan: MediaPlan | None = None) -> Floats:
        """Draws × series × weeks ahead, with noise. `plan` runs from the data's first week."""
        return self.posterior.forecast(self.timeline, self._rng(), plan, self.surprise)

    @functools.cached_property
    def scale(self) -> Floats:
        """Draws × series × weeks ahead: how size and demand will multiply media's effect."""
        posterior, fitted = self.posterior, len(self.posterior.data.weeks)
        demand = posterior.demand_ahead(self.timeline, self._rng(), self.surprise)
        log_size = posterior.log_size(len(self.timeline.weeks))[:, fitted:]
        return posterior.baseline.box_cox.media_scale(demand, log_size).astype(np.float32)

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng([self.posterior.problem.seed, 4])


@one_thread()
def forecast_draws(posterior: Posterior, media: MediaPlan) -> Floats:
    """The default forecast given the media that really ran, as draws × series × weeks ahead.

    `media` starts with the posterior's weeks and goes on. Channels that the posterior lacks are ignored.
    """
    weeks = len(media.weeks) - len(posterior.data.weeks)
    return Outlook.of(posterior, weeks, media=media.only(*posterior.data.channels)).kpi()


def _current(lever: Floats) -> Floats:
    """Geos × 1: a price's last value, or a promotion's usual one, as last week's may be a one-off."""
    if is_like_price(lever):
        return lever[:, -1:]
    return np.median(lever[:, -RECENT_WEEKS:], axis=1, keepdims=True)


def _effect(posterior: Posterior, control: int) -> Floats:
    """Draws × series × 1: what one unit of a control adds to the baseline's process."""
    data = posterior.data
    features = [(own.name, own.kind) for own in posterior.setup.design.features]
    at = features.index((data.control_names[control], "control"))
    per_unit = np.diff(standardised(np.array([[0.0, 1.0]]), data.controls[:, control]))
    return posterior.baseline.split.coefficients[..., at, None] * per_unit
