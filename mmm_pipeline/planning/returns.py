"""What any spend in a plan's weeks would bring, draw by draw.

Earlier spend carries into the plan's weeks, and the plan's carries out of them into weeks of usual
spend. So its first weeks meet real saturation, and its last weeks get their full credit.
"""

import functools
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mmm_pipeline.arrays import Floats
from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.model.response import ChannelResponse

from .horizon import Horizon
from .outlook import Outlook
from .usual import usual_amounts

NEW_CHANNEL_SD = 0.7
"""In logs: a new channel's effect is from a quarter to 2.5 times that of the one it is like."""


@dataclass(frozen=True)
class Returns:
    responses: list[ChannelResponse]
    """By channel, over the plan's weeks and those that carry-over links to them."""
    around: Floats
    """Geos × channels × those weeks: the exposure before and after the plan."""
    inside: slice
    """The plan's weeks among them."""
    exposure_per_spend: Floats
    without_spend: Floats
    """By draw: the whole KPI of the plan's weeks, if nothing is spent in them."""

    @classmethod
    def of(cls, posterior: Posterior, horizon: Horizon) -> Self:
        data, span, lags = posterior.data, horizon.span, posterior.draws.sizes["lag"] - 1
        fitted, ahead = len(data.weeks), span.stop + lags
        amounts = usual_amounts(posterior.problem, ahead)
        amounts[:, data.paid, span] = 0
        media, outlook = data.media.followed_by(amounts), Outlook.of(posterior, ahead)
        before = min(lags, fitted + span.start)
        near = media.during(slice(fitted + span.start - before, None))
        scale = np.pad(outlook.scale[..., span.start :], ((0, 0), (0, 0), (before, 0)))

        responses, rng = [], np.random.default_rng([posterior.problem.seed, 5])
        for name, curve in horizon.curves.items():
            response = posterior.response(curve, near.weeks, scale=scale)
            if name != curve:
                doubt = rng.lognormal(0, NEW_CHANNEL_SD, (len(posterior), 1))
                response = replace(response, ceiling=response.ceiling * doubt / doubt.mean())
            responses.append(response)
        return cls(
            responses=responses,
            around=near.exposure[:, horizon.sources] * ~horizon.is_new[:, None],
            inside=slice(before, before + len(horizon.weeks)),
            exposure_per_spend=data.media.recent_exposure_per_spend[:, horizon.sources]
            / horizon.prices,
            without_spend=outlook.kpi(media)[..., span].sum(axis=(1, 2)),
        )

    def __len__(self) -> int:
        return len(self.without_spend)

    def caused(self, spend: Floats) -> Floats:
        """Draws × series × channels: the KPI that the spend causes, in the plan's weeks and after."""
        return self._totals(spend, None) - self._from_other_weeks[0]

    def kpi(self, spend: Floats) -> Floats:
        """By draw: the whole KPI of the plan's weeks, with its noise."""
        caused = self._totals(spend, self.inside.stop) - self._from_other_weeks[1]
        return self.without_spend + caused.sum(axis=(1, 2))

    def with_gradient(self, spend: Floats) -> tuple[Floats, Floats]:
        """By draw, all that `caused` counts plus a constant, and its gradient by each cell of spend."""
        exposure, read, total = self._exposure(spend), self._read(None), np.zeros(len(self))
        gradient = np.empty((len(self), *spend.shape))
        for c, response in enumerate(self.responses):
            value, slope = response.with_gradient(exposure[:, c], read)
            total += value.sum(axis=1)
            # Several results may share one geo's spend.
            slope = slope[..., self.inside]
            gradient[:, :, c] = slope if len(read) == len(spend) else slope.sum(1, keepdims=True)
        return total, gradient * self.exposure_per_spend

    def select(self, draws: Floats, factors: Floats | None = None) -> Self:
        """On these draws, with each series × channel's effect multiplied by `factors`."""
        responses = [
            replace(
                own,
                weights=own.weights[draws],
                log_half=own.log_half[draws],
                slope=own.slope[draws],
                size_power=own.size_power[draws],
                ceiling=own.ceiling[draws] * (1 if factors is None else factors[:, c]),
                height=own.height[draws].astype(np.float32),
                efficiency=own.efficiency[draws] if len(own.efficiency) > 1 else own.efficiency,
            )
            for c, own in enumerate(self.responses)
        ]
        return replace(self, responses=responses, without_spend=self.without_spend[draws])

    @functools.cached_property
    def _from_other_weeks(self) -> tuple[Floats, Floats]:
        """What spend outside the plan causes from the plan's first week on, and within its weeks."""
        nothing = np.zeros(self.exposure_per_spend.shape)
        return self._totals(nothing, None), self._totals(nothing, self.inside.stop)

    def _read(self, stop: int | None) -> Floats:
        read = np.zeros(self.responses[0].height.shape[1:])
        read[:, self.inside.start : stop] = 1
        return read

    def _exposure(self, spend: Floats) -> Floats:
        exposure = self.around.copy()
        exposure[..., self.inside] = spend * self.exposure_per_spend
        return exposure

    def _totals(self, spend: Floats, stop: int | None) -> Floats:
        exposure, read = self._exposure(spend), self._read(stop)
        return np.dstack(
            [own.totals(exposure[:, c], [1.0], read) for c, own in enumerate(self.responses)]
        )
