"""The fitted PyMC model, with the variables added that pymc-marketing's tools look for.

The additions are deterministic, so the model's density stays the one that was sampled. They follow
`channel_data` and `control_data`, which those tools replace, while the likelihood keeps its own data.
"""

from typing import Any

import numpy as np
import pymc as pm
import pymc.dims as pmd
import xarray as xr
from pytensor.xtensor import as_xtensor, math

from mmm_pipeline.model.build import build_model, model_inputs
from mmm_pipeline.model.terms import changing_effect, frequency

from .calendar import Calendar
from .components import FittedAdstock, curve
from .labels import labels

FROZEN = (
    *("adstock_weights", "log_half_saturation", "saturation_slope", "size_power", "ceiling"),
    *("media_scale", "baseline", "log_gain", "frequency_half", "frequency_slope"),
)
"""What the tools read from the draws, rather than work out again from the model's parameters."""


def library_model(
    calendar: Calendar, constants: xr.Dataset, draws: xr.Dataset, with_priors: bool
) -> pm.Model:
    """The model for these `constant_data` and draws. Without priors, it starts from FROZEN."""
    posterior = calendar.posterior
    model = build_model(model_inputs(posterior.setup)) if with_priors else pm.Model()
    for dim, own in labels(posterior).items():
        if dim in model.dim_lengths and len(own):
            model.set_dim(dim, len(own), list(own))
    for dim, own in (dict(constants.indexes) | dict(draws.indexes)).items():
        if dim not in (*model.dim_lengths, "chain", "draw"):
            model.add_coord(str(dim), own.to_numpy())
    with model:
        for name in sorted(map(str, constants.data_vars.keys() - {"channel_spend"})):
            pmd.Data(name, constants[name])
        if with_priors:
            _add_weekly(model, calendar)
        else:
            for name in filter(draws.__contains__, FROZEN):
                pmd.Flat(name, dims=draws[name].dims[2:])
        _add_contributions(model, calendar)
    return model


def _add_weekly(model: pm.Model, calendar: Calendar) -> None:
    """`Calendar.under` in PyMC. It has no forecast of demand, which is typical after the data."""
    posterior, dims = calendar.posterior, ("series", "calendar_week")
    data, index = posterior.data, np.arange(len(calendar.weeks))
    period = as_xtensor(np.resize(data.period_of_week, len(index)), dims=dims[1:])
    in_data = as_xtensor(1.0 * (index < len(data.weeks)), dims=dims[1:])
    log_demand = model["log_demand"].isel(period=period) * in_data
    log_size = as_xtensor(posterior.log_size(len(index)), dims=dims)
    scale = math.exp(model["size_power"] * log_size + model["demand_power"] * log_demand)
    pmd.Deterministic("media_scale", scale, dims=dims)
    if data.frequency:
        for name in ("half", "slope"):
            pmd.Deterministic(f"frequency_{name}", math.exp(model[f"log_frequency_{name}"]))

    amounts = as_xtensor(data.per_series(calendar.amounts), dims=("series", "channel", "date"))
    usual = _media(model, calendar, amounts, as_xtensor(index, dims=("date",)))
    followed = (math.expm1(model["log_inflation"]) * usual).sum("channel")
    level = model["typical_baseline"] * math.exp(log_size + log_demand)
    level = _unit(calendar) * (level + model["steady_baseline"] * scale)
    pmd.Deterministic("baseline", level + followed.rename(date="calendar_week"), dims=dims)


def _add_contributions(model: pm.Model, calendar: Calendar) -> None:
    data, position = calendar.posterior.data, model["week_position"]

    def in_library_dims(by_series: Any) -> Any:
        values = by_series.rename(series="geo") if data.by_geo else by_series.sum("series")
        return values.transpose("date", *["geo"] * data.by_geo, ...)

    amounts = model["channel_data"].rename(geo="series") if data.by_geo else model["channel_data"]
    media = in_library_dims(_media(model, calendar, amounts, position))
    media = pmd.Deterministic("channel_contribution", media)
    baseline = in_library_dims(model["baseline"].isel(calendar_week=position))
    # The target's scale is 1, so each variable is its own original scale.
    pmd.Deterministic("channel_contribution_original_scale", media * model["target_scale"])
    pmd.Deterministic("total_media_contribution_original_scale", media.sum())
    kpi = pmd.Deterministic("y", baseline + media.sum("channel"))
    pmd.Deterministic("y_original_scale", kpi * model["target_scale"])


def _media(model: pm.Model, calendar: Calendar, amounts: Any, position: Any) -> Any:
    """`ChannelResponse` in PyMC: the KPI by series, channel and date, in these weeks of the calendar."""
    posterior, weeks = calendar.posterior, len(calendar.weeks)
    data, problem = posterior.data, posterior.problem

    def dated(values: Any, *dims: str) -> Any:
        return as_xtensor(values, dims=(*dims, "calendar_week")).isel(calendar_week=position)

    def of_channel(values: Any, dim: str, names: list[str]) -> Any:
        """Values for some channels as values for all, with 0 for the others."""
        belongs = 1.0 * np.equal.outer(names, data.channels)
        return (values * as_xtensor(belongs, dims=(dim, "channel"))).sum(dim)

    bought = data.per_series(calendar.exposure_per_amount / problem.scales.exposure_unit)
    exposure = amounts * dated(bought, "series", "channel")
    if reached := data.reach_channels:
        logs = np.array([frequency.log_relative_frequency(data, name, weeks) for name in reached])
        shape = math.log(model["frequency_half"]), model["frequency_slope"]
        quality = frequency.log_quality(dated(logs, "reach_channel", "series"), *shape, math)
        exposure *= math.exp(of_channel(quality, "reach_channel", reached))
    height = _unit(calendar) * model["ceiling"] * model["media_scale"].isel(calendar_week=position)
    if changing := changing_effect.changing_channels(problem):
        gain = model["log_gain"].isel(week=dated(np.arange(weeks).clip(max=len(data.weeks) - 1)))
        height *= math.exp(of_channel(gain, "changing_channel", changing))

    adstock = FittedAdstock(l_max=posterior.draws.sizes["lag"])
    carried = adstock.function(exposure, model["adstock_weights"], dim="date")
    stretch = model["size_power"] * dated(posterior.log_size(weeks), "series")
    ratio = carried * math.exp(-model["log_half_saturation"] - stretch)
    is_logistic = [own.saturation == "logistic" for own in problem.responses]
    return height * curve(ratio, model["saturation_slope"], is_logistic)


def _unit(calendar: Calendar) -> Any:
    return as_xtensor(calendar.posterior.problem.scales.unit[:, 0], dims=("series",))
