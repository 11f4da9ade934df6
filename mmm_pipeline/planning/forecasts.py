"""The KPI in the weeks after the data."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import ndimage

from mmm_pipeline.arrays import Floats, summary
from mmm_pipeline.errors import InputError
from mmm_pipeline.model.data import MixData, Timeline
from mmm_pipeline.model.media_plan import RECENT_WEEKS
from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.model.problem import Problem
from mmm_pipeline.runtime import one_thread
from mmm_pipeline.spec.planning import ForecastSpec, Scenario
from mmm_pipeline.spec.sources import PanelSpec
from mmm_pipeline.timeseries.kernels import YEAR

from .changes import changed, reach_of
from .money import Worth
from .outlook import Outlook, affordable
from .supplied import on_weeks
from .usual import normal_weeks, stopped, usual_amounts

DRAWS = 1_000
MOST_SHARE = 0.8
"""The most that unplanned spend may move a week's KPI, which keeps it positive."""


@one_thread()
def forecast(
    posterior: Posterior,
    settings: ForecastSpec,
    panel: PanelSpec,
    planned: pd.DataFrame | None = None,
    changes: Scenario | None = None,
) -> dict[str, pd.DataFrame]:
    """The tables `forecast` and `forecast_inputs`, and with `changes` also `forecast_change`.

    `planned` is what `read_plan` returns. `changes` apply after every value is filled in.
    """
    posterior, problem, data = affordable(posterior, DRAWS), posterior.problem, posterior.data
    weeks, count = data.next_weeks(settings.weeks), len(data.channels)
    filled, origin = _by_policy(problem, settings)
    if planned is not None:
        supplied = on_weeks(planned, problem, weeks, panel)
        origin[supplied.covered > 0] = "supplied"
        filled = supplied.over(filled)
    if settings.policy == "supplied":
        _require_all(filled, data, weeks)

    outlook = Outlook.of(posterior, len(weeks), known=filled[:, count:])
    timeline = Timeline(data.media.followed_by(filled[:, :count]), outlook.timeline.controls)
    draws, difference = outlook.kpi(timeline.media).sum(axis=1), {}
    if changes:
        reach = reach_of(changes, problem, timeline, len(data.weeks), panel, "forecast")
        before, timeline = timeline, changed(changes, problem, timeline, reach, "forecast")
        other = outlook.with_controls(timeline.controls).kpi(timeline.media).sum(axis=1)
        difference["forecast_change"] = _change(problem, before, timeline, other - draws)
        draws = other
    if settings.policy == "seasonal_naive":
        repeats = (origin[:, :count] == settings.policy).mean(axis=0)
        # A channel that the changes cut takes that part of its doubt with it.
        asked, usual = timeline.media.amounts[..., -len(weeks) :], filled[:, :count]
        kept = (asked.sum(axis=(0, 2)) / usual.sum(axis=(0, 2)).clip(1e-300)).clip(max=1)
        unplanned = repeats * kept[:, None]
        draws = draws * (1 + _unplanned_media(posterior, unplanned))
    columns = {
        "week": weeks,
        **summary("kpi", draws),
        **summary("cumulative", draws.cumsum(axis=1)),
    }
    inputs = _inputs(data, timeline, origin)
    return {"forecast": pd.DataFrame(columns), "forecast_inputs": inputs, **difference}


def _by_policy(problem: Problem, settings: ForecastSpec) -> tuple[Floats, Floats]:
    """Geos × channels and controls × weeks, NaN for what is left open, and the origin of each."""
    data, count = problem.data, len(problem.data.channels)
    values = np.full((len(data.geos), count + len(data.control_names), settings.weeks), np.nan)
    origin = np.full(values.shape, settings.policy, object)
    is_lever = np.isin(data.control_names, data.levers)
    origin[:, count:] = np.where(is_lever, "kept", "forecast")[:, None]
    if settings.policy == "seasonal_naive":
        values[:, :count] = usual_amounts(problem, settings.weeks)
    elif settings.policy != "supplied":
        values[:, :count] = data.media.amounts[..., -1:] * (settings.policy == "carry_last")
    ended = np.flatnonzero(stopped(problem))
    values[:, ended], origin[:, ended] = 0, "stopped"
    return values, origin


def _unplanned_media(posterior: Posterior, unplanned: Floats) -> Floats:
    """Draws × weeks: the share by which the KPI moves because spend will not repeat exactly.

    Each draw replays a stretch of the errors that repeating the year before would have made in the
    data, up or down. `unplanned` is channels × weeks: 1 where spend is only taken to repeat.
    """
    data, few, fitted = posterior.data, posterior.thinned(50), len(posterior.data.weeks)
    lag, normal = min(YEAR, fitted // 2), normal_weeks(posterior.problem)
    repeated = replace(data.media, exposure=np.roll(data.media.exposure, lag, axis=2))
    errors = np.array(
        [
            (few.weekly(data.media, name) - few.weekly(repeated, name)).mean(axis=0).sum(axis=0)
            for name in data.channels
        ]
    )
    size = ndimage.uniform_filter1d(data.kpi.sum(axis=0), RECENT_WEEKS)
    usable = normal[np.isin(normal - lag, normal) & (size[normal] > 0)][-2 * YEAR :]
    if not len(usable):
        return np.zeros(1)
    rng = np.random.default_rng([posterior.problem.seed, 6])
    starts, signs = (rng.choice(own, (len(posterior), 1)) for own in (len(usable), [-1, 1]))
    ahead = np.arange(unplanned.shape[1])
    shares = (errors[:, usable] / size[usable]).T @ unplanned
    return signs * shares[(starts + ahead) % len(usable), ahead].clip(-MOST_SHARE, MOST_SHARE)


def _require_all(values: Floats, data: MixData, weeks: pd.DatetimeIndex) -> None:
    names = [*data.channels, *data.control_names]
    for geo, variable, week in np.argwhere(np.isnan(values))[:1]:
        raise InputError(
            f"The forecast has no value for {names[variable]} in the week of {weeks[week]:%Y-%m-%d} "
            f"({data.geos[geo]}). Add it to `planning.forecast.file`, or choose another policy."
        )


def _inputs(data: MixData, timeline: Timeline, origin: Floats) -> pd.DataFrame:
    fitted = len(data.weeks)
    values = np.concatenate([timeline.media.amounts, timeline.controls], axis=1)[..., fitted:]
    geo, variable, week = np.indices(values.shape).reshape(3, -1)
    columns = {
        "week": timeline.weeks[fitted:][week],
        "geo": np.array(data.geos)[geo],
        "variable": np.array([*data.channels, *data.control_names])[variable],
        "value": values.ravel(),
        "filled_by": origin.ravel(),
    }
    return pd.DataFrame(columns)


def _change(problem: Problem, before: Timeline, after: Timeline, change: Floats) -> pd.DataFrame:
    """By week, what the changes do to spend and to the KPI, whose draws × weeks are in `change`."""
    ahead, worth = slice(len(problem.data.weeks), None), Worth.of(problem)
    spend = (after.media.spend - before.media.spend).sum(axis=(0, 1))[ahead]
    total = change.cumsum(axis=1)
    priced = total if np.array_equal(after.controls, before.controls) else np.nan * total
    columns = {
        "week": after.weeks[ahead],
        "spend_change": spend,
        **summary("change", change),
        **summary("cumulative_change", total),
        "unit": worth.unit,
        **worth.net("cumulative_net_change", priced, spend.cumsum()),
    }
    return pd.DataFrame(columns)
