"""A fitted model, and the one counterfactual that every result is made from."""

import functools
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from mmm_pipeline.arrays import Floats, evenly

from .baseline_draws import BaselineDraws
from .data import MixData, Timeline
from .design import Design
from .media_plan import MediaPlan
from .problem import Problem
from .response import ChannelResponse
from .setup import Setup
from .terms import changing_effect, frequency

if TYPE_CHECKING:
    from mmm_pipeline.inference.nuts import Chains
    from mmm_pipeline.inference.sampling import Diagnostics


@dataclass(frozen=True)
class Posterior:
    """Amounts of the KPI are in its own units, with draws as their first axis."""

    setup: Setup
    draws: xr.Dataset
    """The model's parameters and deterministics by name, along the dimension `draw`."""
    chains: "Chains | None" = None
    """The sampler's own coordinates, for reweighting under other priors."""
    diagnostics: "Diagnostics | None" = None
    _scales_ahead: dict[int, Floats] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return self.draws.sizes["draw"]

    def __getitem__(self, name: str) -> Floats:
        return self.draws.variables[name].values

    @property
    def problem(self) -> Problem:
        return self.setup.problem

    @property
    def data(self) -> MixData:
        return self.setup.problem.data

    @functools.cached_property
    def baseline(self) -> BaselineDraws:
        return BaselineDraws(self.setup, self.draws)

    @property
    def weekly_demand(self) -> Floats:
        """Draws × series × weeks: the baseline over its typical size, as in each week's period."""
        return self["demand"][..., self.data.period_of_week]

    def select(self, draws: Any) -> Self:
        return replace(self, draws=self.draws.isel(draw=draws), chains=None)

    @property
    def enough(self) -> int:
        """How many draws a range needs, or can afford in a large model."""
        return int(np.clip(2e7 / self.data.kpi.size / len(self.data.channels), 300, 1_000))

    def thinned(self, most: int) -> Self:
        return self if len(self) <= most else self.select(evenly(len(self), most))

    def chunks(self, cells: int = 2_000_000) -> list[Self]:
        """The draws in pieces, so that draws × series × weeks stays near `cells`."""
        step = max(cells // self.data.kpi.size, 1)
        starts = range(0, len(self), step)
        return [self.select(slice(at, at + step)) for at in starts] if starts[1:] else [self]

    @functools.cached_property
    def contribution(self) -> Floats:
        """Draws × channels: the KPI that each caused inside the window."""
        if "contribution" in self.draws:
            return self["contribution"]
        media = self.data.media
        return np.column_stack([self.increment(media.only(name)) for name in media.channels])

    @property
    def share(self) -> Floats:
        """Draws × channels: contribution over the KPI's total."""
        return self.contribution / self.data.kpi.sum()

    @property
    def roi(self) -> Floats:
        """Draws × paid channels: contribution inside the window over spend inside it."""
        return self.data.roi(self.share)

    def increment(
        self, plan: MediaPlan, versus: MediaPlan | None = None, read: Any = 1.0
    ) -> Floats:
        """By draw, the KPI that `plan` causes beyond `versus`, which by default is no media.

        The plans cover the same channels and weeks, and nothing is carried into their first week.
        `read` weights the geos × weeks that count.
        """
        total, read = (
            np.zeros(len(self)),
            np.broadcast_to(read, (len(self.data.geos), len(plan.weeks))),
        )
        for name in plan.channels:
            ours, theirs = plan.only(name), versus and versus.only(name)
            changed = ours.exposure[:, 0] != (theirs.exposure[:, 0] if theirs else 0)
            counted = read * changed.cumsum(axis=1).astype(bool)
            for sign, own in ((1, ours), (-1, theirs)):
                if own and counted.any():
                    total += sign * self.totals(own, name, [1.0], counted).sum(axis=(1, 2))
        return total

    def totals(self, plan: MediaPlan, channel: str, factors: Any, read: Any = 1.0) -> Floats:
        """A channel's `increment` as its plan is multiplied, as draws × series × factors."""
        read = np.broadcast_to(read, (len(self.data.series), len(plan.weeks)))
        series, weeks = (np.flatnonzero(read.any(axis=axis)) for axis in (1, 0))
        out = np.zeros((len(self), len(read), len(factors)))
        if len(weeks):
            # Adstock reaches only so far, so the weeks long before the first one read play no part.
            near = slice(max(weeks[0] - self.draws.sizes["lag"], 0), weeks[-1] + 1)
            rows, plan = slice(None) if len(series) == len(read) else series, plan.during(near)
            exposure = self._exposure(plan, channel)[rows]
            out[:, rows] = self.response(channel, plan.weeks, rows).totals(
                exposure, factors, read[rows, near]
            )
        return out

    def weekly(self, plan: MediaPlan, channel: str, scale: Floats | None = None) -> Floats:
        """A channel's `increment` in each week, as draws × series × weeks. `scale` is as in `response`."""
        return self.response(channel, plan.weeks, scale=scale).weekly(self._exposure(plan, channel))

    def apparent(self, plan: MediaPlan, scale: Floats | None = None) -> Floats:
        """What the KPI shows of all media in each week: its effect, and the demand that it followed."""
        total = np.zeros((len(self), len(self.data.series), len(plan.weeks)))
        for name in plan.channels:
            inflation = np.exp(self["log_inflation"][:, self.data.channels.index(name), None, None])
            total += inflation * self.weekly(plan, name, scale)
        return total

    def response(
        self,
        channel: str,
        weeks: pd.DatetimeIndex,
        series: Any = slice(None),
        scale: Floats | None = None,
    ) -> ChannelResponse:
        """A channel's causal response in consecutive weeks, which may lie after the data.

        `scale` replaces `media_scale` for those weeks.
        """
        at, scales = self.data.channels.index(channel), self.problem.scales
        first = (weeks[0] - self.data.weeks[0]).days // 7
        stop = first + len(weeks)
        height = self.media_scale(stop)[:, series, first:] if scale is None else scale
        if (gain := self.gain(channel)) is not None:
            height = height * gain[:, None, np.arange(first, stop).clip(max=gain.shape[1] - 1)]
        efficiency = 1 / self.data.per_series(scales.exposure_unit[:, at])[None, series]
        if channel in self.data.frequency:
            logs = frequency.log_relative_frequency(self.data, channel, stop)[series, first:]
            efficiency = efficiency * self.quality(channel, logs)
        return ChannelResponse(
            logistic=self.problem.responses[at].saturation == "logistic",
            weights=self["adstock_weights"][:, at],
            log_half=self["log_half_saturation"][:, series, at],
            slope=self["saturation_slope"][:, at],
            size_power=self["size_power"],
            ceiling=self["ceiling"][:, series, at] * scales.unit[series, 0],
            log_size=self.log_size(stop)[series, first:],
            height=height,
            efficiency=efficiency,
        )

    def gain(self, channel: str) -> Floats | None:
        """Draws × weeks: the factor by which its effect has changed, if the spec lets it change."""
        changing = changing_effect.changing_channels(self.problem)
        return np.exp(self["log_gain"][:, changing.index(channel)]) if channel in changing else None

    def quality(self, channel: str, log_frequency: Floats) -> Floats:
        """Draws × series × weeks: an impression's relative worth at these log relative frequencies."""
        at = self.data.reach_channels.index(channel)
        half, slope = (
            self[f"log_frequency_{name}"][:, at, None, None] for name in ("half", "slope")
        )
        return np.exp(frequency.log_quality(log_frequency, half, np.exp(slope)))

    def controls_increment(self, controls: Floats, plan: MediaPlan | None = None) -> Floats:
        """Draws × series × weeks: how the KPI would have differed with these controls and levers.

        They move demand, and media's effect moves with it. `plan` is other media, on both sides.
        """
        data, baseline, log_size = self.data, self.baseline, self.problem.scales.log_size
        moved = (
            Design(self.problem, Timeline(data.media, controls)).values - self.setup.design.values
        )
        shift = (baseline.split.coefficients.swapaxes(0, 1) @ moved).swapaxes(0, 1)
        box_cox, demand = baseline.box_cox, self.weekly_demand
        other = box_cox.demand(box_cox.process(demand, log_size) + shift, log_size)
        base = box_cox.baseline(other, log_size) - box_cox.baseline(demand, log_size)
        scale = box_cox.media_scale(other, log_size) - box_cox.media_scale(demand, log_size)
        return self.problem.scales.unit * base + self._shown(data.media, plan, scale)

    def log_size(self, weeks: int) -> Floats:
        """Series × weeks from the data's first. After its last, the business keeps its size."""
        known = self.problem.scales.log_size
        return known[:, np.arange(weeks).clip(max=known.shape[1] - 1)]

    def media_scale(self, weeks: int) -> Floats:
        """Draws × series × weeks from the data's first: how size and demand multiply media's effect."""
        fitted = len(self.data.weeks)
        if weeks <= fitted:
            return self._fitted_scale[..., :weeks]
        if not any(known >= weeks for known in self._scales_ahead):
            timeline = self.usual_timeline(weeks - fitted)
            demand = self.demand_ahead(timeline, np.random.default_rng([self.problem.seed, 2]))
            ahead = self.baseline.box_cox.media_scale(demand, self.log_size(weeks)[:, fitted:])
            self._scales_ahead[weeks] = np.concatenate(
                [self._fitted_scale, ahead], 2, dtype=np.float32
            )
        return self._scales_ahead[max(self._scales_ahead)][..., :weeks]

    @functools.cached_property
    def usual_media_scale(self) -> Floats:
        """`media_scale` in the data's weeks at usual demand, which keeps the KPI's noise out of it."""
        return self.baseline.box_cox.media_scale(np.ones(1), self.problem.scales.log_size)

    def demand_ahead(
        self, timeline: Timeline, rng: np.random.Generator, shift: Any = 0.0
    ) -> Floats:
        """Draws × series × the timeline's weeks after the data: demand, with its noise.

        `shift` is added to the baseline's process, as for the errors of controls that are forecast.
        """
        process = self.baseline.ahead(Design(self.problem, timeline), rng) + shift
        log_size = self.log_size(len(timeline.weeks))[:, len(self.data.weeks) :]
        return self.baseline.box_cox.demand(process, log_size)

    def forecast(
        self, timeline: Timeline, rng: np.random.Generator, plan: MediaPlan | None = None,
        shift: Any = 0.0,
    ) -> Floats:  # fmt: skip
        """The KPI with its noise, as draws × series × the timeline's weeks after the data.

        The timeline's spend is taken to follow demand as it did in the data. `plan` is spend that is
        chosen instead: its difference from the timeline's has the causal effect alone.
        """
        fitted, box_cox = len(self.data.weeks), self.baseline.box_cox
        demand, log_size = (
            self.demand_ahead(timeline, rng, shift),
            self.log_size(len(timeline.weeks))[:, fitted:],
        )
        carried = min(self.draws.sizes["lag"], fitted)
        scale = np.pad(box_cox.media_scale(demand, log_size), ((0, 0), (0, 0), (carried, 0)))
        near = slice(fitted - carried, None)
        media = self._shown(timeline.media.during(near), plan and plan.during(near), scale)
        return self.problem.scales.unit * box_cox.baseline(demand, log_size) + media[..., carried:]

    def _shown(self, usual: MediaPlan, plan: MediaPlan | None, scale: Floats) -> Floats:
        """The `apparent` effect of the usual media, and the causal effect of choosing `plan` instead."""
        media = self.apparent(usual, scale)
        for name in plan.channels if plan else ():
            if plan and not np.array_equal(plan.only(name).exposure, usual.only(name).exposure):
                media += self.weekly(plan, name, scale) - self.weekly(usual, name, scale)
        return media

    @functools.cached_property
    def _fitted_scale(self) -> Floats:
        scale = self.baseline.box_cox.media_scale(self.weekly_demand, self.problem.scales.log_size)
        return scale.astype(np.float32)

    def usual_timeline(self, horizon: int) -> Timeline:
        """The data, followed by weeks whose spend and controls are the last quarter's average."""

        def usual(values: Floats) -> Floats:
            return np.repeat(values[..., -13:].mean(axis=2, keepdims=True), horizon, axis=2)

        media, controls = self.data.timeline
        return Timeline(
            media.followed_by(usual(media.amounts)), np.dstack([controls, usual(controls)])
        )

    def _exposure(self, plan: MediaPlan, channel: str) -> Floats:
        return self.data.per_series(plan.exposure[:, plan.channels.index(channel)])


def named_draws(values: xr.Dataset) -> xr.Dataset:
    """The density's values as a posterior holds them."""
    demand = np.exp(values["log_demand"]).astype(np.float32)  # type: ignore[attr-defined]
    return values.drop_vars("log_demand").assign(demand=demand)
