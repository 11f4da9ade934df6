"""The KPI in the weeks after the data."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats, summary
from mmm_pipeline.errors import InputError, suggest
from mmm_pipeline.model.data import YEAR, MixData
from mmm_pipeline.model.holidays import PREFIX, holiday_flags
from mmm_pipeline.model.posterior import Fit
from mmm_pipeline.panel.geos import locate_geos
from mmm_pipeline.panel.roles import NATIONAL
from mmm_pipeline.spec import MixSpec
from mmm_pipeline.spec.planning import ForecastSpec
from mmm_pipeline.text import fold

from .scenarios import channel_factors


def forecast(
    fit: Fit,
    spec: MixSpec,
    settings: ForecastSpec,
    files: Mapping[str, Path],
    multiply: Mapping[str, float] | None = None,
) -> dict[str, pd.DataFrame]:
    """The tables `forecast` and `forecast_inputs`. `multiply` applies after values are filled."""
    fit, data = fit.thinned(1_000), fit.data
    weeks, count = data.next_weeks(settings.weeks), len(data.channels)
    names = [*data.channels, *data.control_names]
    # Paid channels are planned in spend, which buys exposure at the average cost.
    media = np.where(data.channel_spend[:, None] > 0, data.spend * data.copies, data.exposure)
    values, policy = _filled(np.concatenate([media, data.controls], axis=1), settings)
    origin = np.full(values.shape, policy, object)
    if policy == "zero":  # No spend is planned, but a price does not fall to nothing.
        values[:, count:], origin[:, count:] = data.controls[..., -1:], "carry_last"
    calendar = holiday_flags(spec.model.holidays, weeks)
    for index, name in enumerate(names):
        if spec.model.holidays and name.startswith(PREFIX):
            values[:, index], origin[:, index] = calendar.get(name, 0.0), "calendar"
    supplied = _supplied(files, data, weeks, names, spec)
    origin[~np.isnan(supplied)] = "supplied"
    values = np.where(np.isnan(supplied), values, supplied)
    for g, v, t in np.argwhere(np.isnan(values))[:1]:
        raise InputError(
            f"The forecast has no value for {names[v]} in the week of {weeks[t]:%Y-%m-%d} "
            f"({data.geos[g]}). Add it to `planning.forecast.file`, or choose another policy."
        )
    values[:, :count] *= channel_factors(multiply or {}, data, "forecast")[:, None]

    rng = np.random.default_rng(spec.seed)
    draws = fit.predict(values[:, :count], values[:, count:], rng).sum(axis=1)
    columns = {
        "week": weeks,
        **summary("kpi", draws),
        **summary("cumulative", draws.cumsum(axis=1)),
    }
    geo, variable, week = np.indices(values[: len(data.geos) // data.copies].shape).reshape(3, -1)
    inputs = {
        "week": weeks[week],
        "geo": NATIONAL if data.by_outcome else np.array(data.geos)[geo],
        "variable": np.array(names)[variable],
        "value": values[geo, variable, week],
        "filled_by": origin[geo, variable, week],
    }
    return {"forecast": pd.DataFrame(columns), "forecast_inputs": pd.DataFrame(inputs)}


def _filled(history: Floats, settings: ForecastSpec) -> tuple[Floats, str]:
    """Future values by the policy, and the policy that gave them."""
    if settings.policy == "seasonal_naive" and history.shape[2] >= YEAR:
        return history[..., np.arange(settings.weeks) % YEAR - YEAR], settings.policy
    last = np.repeat(history[..., -1:], settings.weeks, axis=2)
    if settings.policy in ("zero", "supplied"):
        return np.full_like(last, 0 if settings.policy == "zero" else np.nan), settings.policy
    return last, "carry_last"


def _supplied(
    files: Mapping[str, Path],
    data: MixData,
    weeks: pd.DatetimeIndex,
    names: list[str],
    spec: MixSpec,
) -> Floats:
    """The planned values in the files, as geos × variables × weeks; NaN where there is none."""
    from mmm_pipeline.exports.records import read_records

    values = np.full((len(data.geos), len(names), len(weeks)), np.nan)
    known = {fold(name.replace(".", " ")): index for index, name in enumerate(names)}
    for file, path in files.items():
        for where, record in read_records(path, file, "week", ["week"], list(known)).items():
            week, geo = pd.Timestamp(record.pop("week", None)), record.pop("geo", None)
            if pd.isna(week) or week.weekday() != weeks[0].weekday() or data.by_geo != bool(geo):
                raise InputError(
                    f"{where}: each row needs a `week` that starts on a {weeks[0]:%A}, and "
                    f"{'a' if data.by_geo else 'no'} `geo`."
                )
            geos = locate_geos((geo,) if geo else (), list(data.geos), spec.panel, where)
            for column, value in record.items():
                if (index := known.get(fold(column))) is None:
                    raise InputError(
                        f'{where}: the model has no "{column}". {suggest(column, names)}'
                    )
                cell = geos, index, weeks == week
                if week in weeks and not np.isnan(values[cell]).all():
                    raise InputError(f"{where}: {column} is given twice for {week:%Y-%m-%d}.")
                if value < 0 and index < len(data.channels):
                    raise InputError(f"{where}: {column} is negative. Enter 0 if nothing will run.")
                if week in weeks:
                    values[cell] = value
    return values
