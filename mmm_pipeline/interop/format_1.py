"""The migration of a posterior.nc that release 0.2 wrote.

Its model is a special case of today's: additive (`size_power` and `demand_power` are 0, and
`box_cox` is 1), with no inflation, and with three of today's kernels as its wander. So its draws are
restated in today's units, and today's code answers every question about them.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

from mmm_pipeline.arrays import Floats
from mmm_pipeline.inference.nuts import Chains
from mmm_pipeline.inference.sampling import Diagnostics
from mmm_pipeline.model.data import MixData
from mmm_pipeline.model.from_panel import unit_value
from mmm_pipeline.model.media_plan import MediaPlan
from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.model.problem import Problem
from mmm_pipeline.model.setup import Setup
from mmm_pipeline.panel.roles import NATIONAL
from mmm_pipeline.spec import MixSpec
from mmm_pipeline.timeseries.kernels import HARMONICS, demand_kernels, harmonics

from .netcdf import ENGINE

HOLIDAY = "holiday: "
"""Format 1 kept public holidays among the controls, under this prefix. Today they are events."""
HILL, MIN_SLOPE = 0, 0.1


@dataclass(frozen=True)
class Stored:
    """The file's arrays and settings. Its `geo` is a series, and is left out where there is one."""

    variables: dict[str, xr.DataArray]
    settings: dict[str, Any]

    def __call__(self, name: str, *dims: str) -> Floats:
        """An array along these dimensions, after its draws if it has any."""
        array = self.variables[name]
        array = array.expand_dims([dim for dim in dims if dim not in array.dims])
        values = array.transpose(..., *dims).values
        return values.reshape(-1, *values.shape[2:]) if "draw" in array.dims else values

    @property
    def controls(self) -> tuple[Floats, Floats]:
        """Series × controls × weeks, and their effects as draws × series × controls."""
        if "control_data" in self.variables:
            values = self("control_data", "geo", "control", "date")
            return values, self("gamma_control", "geo", "control")
        draws, series, weeks = self("level", "geo", "fitted_week").shape
        return np.empty((series, 0, weeks)), np.empty((draws, series, 0))


def from_format_1(file: Path, spec: MixSpec, panel: pd.DataFrame) -> Posterior:
    """The stored draws as a Posterior. The spec and the panel are those of the file's version.

    Its problem has no beliefs or lift tests: they shaped the draws, and play no further part.
    """
    with xr.open_datatree(file, engine=ENGINE) as tree:
        groups = (tree[name] for name in ("posterior", "sample_stats", "constant_data", "pipeline"))
        variables = {str(name): own.load() for g in groups for name, own in g.data_vars.items()}
        old = Stored(variables, json.loads(tree["pipeline"].attrs["settings"]))
    problem = Problem(_data(old, spec, panel), spec.model, seed=spec.seed)
    setup = Setup.untuned(problem)
    draws = xr.Dataset(_media(old, problem) | _baseline(old, setup))
    noise = float(np.exp(np.log(draws["noise"].values).mean()))
    set_aside = np.zeros_like(setup.tuning.set_aside)
    for series, week, _ in old.settings["tuning"]["free_cells"]:
        set_aside[int(series), int(week)] = True
    variances = (draws["wander"].values ** 2).mean(axis=0) / noise**2
    setup = setup.tuned(noise=noise, variances=variances, set_aside=set_aside)
    draws["demand"] = ("draw", "series", "period"), _demand(old, Posterior(setup, draws))
    diverging = old.variables["diverging"].values
    # The sampler's coordinates were those of another density, so they are left behind.
    chains = Chains(np.empty((*diverging.shape, 0)), diverging)
    return Posterior(setup, draws, chains, _diagnostics(old))


def _data(old: Stored, spec: MixSpec, panel: pd.DataFrame) -> MixData:
    series, channels, controls = old.settings["names"]
    by_outcome, kpi = old.settings["by_outcome"], old("target_data", "geo", "date")
    spend, exposure = (old(name, "geo", "channel", "date") for name in ("spend", "channel_data"))
    if by_outcome:  # Each result had a copy of the exposure, and an equal part of the spend.
        spend, exposure = spend.sum(axis=0, keepdims=True), exposure[:1]
    kept = [
        n for n, c in enumerate(controls) if not (spec.model.holidays and c.startswith(HOLIDAY))
    ]
    weeks = pd.DatetimeIndex(old.variables["target_data"]["date"].values)
    return MixData(
        geos=(NATIONAL,) if by_outcome else tuple(series),
        outcomes=tuple(series)
        if by_outcome
        else (panel.query("role == 'kpi'")["variable"].iloc[0],),
        kpi=kpi,
        periods=np.eye(len(weeks)),
        observed=kpi,
        media=MediaPlan(weeks, tuple(channels), spend, exposure),
        control_names=tuple(controls[n] for n in kept),
        controls=old.controls[0][: len(spend), kept],
        population=old.settings["population"] and np.array(old.settings["population"]),
        unit_value=unit_value(panel, spec),
    )


def _media(old: Stored, problem: Problem) -> dict[str, Any]:
    data, scales = problem.data, problem.scales
    carryover, saturation, max_lag = np.array(old.settings["forms"], int).T
    decay, delay = (old(f"adstock_{name}", "channel") for name in ("decay", "delay"))
    half = old("saturation_kappa", "geo", "channel") * old("channel_scale", "geo", "channel")
    ceiling = old("saturation_beta", "geo", "channel") * _units(problem)[:, None]
    slope = np.where(saturation == HILL, MIN_SLOPE + old("saturation_steepness", "channel"), 1.0)
    weights = _adstock_weights(carryover, max_lag, decay[..., None], delay[..., None])
    by_channel, by_series = ("draw", "channel"), ("draw", "series", "channel")
    return {
        "adstock_decay": (("draw", "shape"), decay),
        "adstock_delay": (("draw", "shape"), delay),
        "adstock_weights": ((*by_channel, "lag"), weights),
        "saturation_slope": (by_channel, slope),
        "log_half_saturation": (by_series, np.log(half / scales.exposure_unit[..., 0])),
        "ceiling": (by_series, ceiling),
        "contribution": (by_channel, old("share", "channel") * data.kpi.sum()),
        "log_inflation": (by_channel, np.zeros_like(decay)),
        "log_demand_inflation": (by_channel, np.zeros_like(decay)),
        "size_power": ("draw", np.zeros(len(decay))),
        "demand_power": ("draw", np.zeros(len(decay))),
        "box_cox": ("draw", np.ones(len(decay))),
    }


def _adstock_weights(form: Floats, max_lag: Floats, decay: Floats, delay: Floats) -> Floats:
    """Draws × channels × lags, by format 1's codes: flexible, geometric, delayed and Weibull."""
    lag = np.arange(float(max_lag.max()))
    log_decay, log_week = np.log(decay), np.log1p(lag)
    by_form = (
        lag * log_decay + delay * log_week,
        lag * log_decay,
        (lag - delay) ** 2 * log_decay,
        (lag + 1) ** delay * log_decay + (delay - 1) * log_week,
    )
    logs = np.where(lag < max_lag[:, None], np.choose(form[:, None], by_form), -np.inf)
    return special.softmax(logs, axis=2)


def _baseline(old: Stored, setup: Setup) -> dict[str, Any]:
    problem, design = setup.problem, setup.design
    units, noise = _units(problem), old("y_sigma", "geo")
    spreads = _kernel_spreads(old, setup)
    names, (values, effects) = old.settings["names"][2], old.controls
    local = [names.index(design.features[n].name) for n in np.flatnonzero(~design.is_common)]
    per_sd = (effects * values.std(axis=2) * units[:, None])[..., local] / problem.scales.kpi_sd
    by_series, by_kernel = ("draw", "series"), ("draw", "kernel")
    return {
        "typical_baseline": (by_series, np.ones_like(noise)),
        "steady_baseline": (by_series, np.zeros_like(noise)),
        "noise": (by_series, noise * units),
        "wander": (by_kernel, np.outer(old("wander") * units.mean(), spreads)),
        "shared_noise": ("draw", old("shared_noise")),
        "shared_wander": (by_kernel, np.outer(old("shared_wander"), spreads)),
        "loading": (by_series, old("loading", "geo") * units),
        "local_effect": ((*by_series, "local_feature"), per_sd),
    }


def _kernel_spreads(old: Stored, setup: Setup) -> Floats:
    """For each of today's kernels, its standard deviation in a format 1 wander of size 1."""
    problem, (seasonal, smooth) = setup.problem, old.settings["tuning"]["mix"]
    orders = np.arange(problem.model.seasonality + 1.0, HARMONICS + 1)
    weights = {
        "random walk": 1.0,
        "smooth drift": smooth,
        "fine season": seasonal / max((orders**-2).sum(), 1e-12),
    }
    kernels = demand_kernels(problem.data.weeks, problem.model.seasonality)
    variances = {name: k.diagonal().mean() - k.mean() for name, k in kernels.items()}
    return np.sqrt([weights.get(name, 0) * variances.get(name, 0) for name in setup.design.kernels])


def _demand(old: Stored, posterior: Posterior) -> Floats:
    """What media leaves of the KPI. In a week that was set aside, the fitted baseline with noise."""
    data, scales, rng = posterior.data, posterior.problem.scales, np.random.default_rng(0)
    pieces = []
    for chunk in posterior.chunks():
        additive = np.ones((len(chunk), *data.kpi.shape), np.float32)
        pieces.append((data.kpi - chunk.apparent(data.media, additive)).astype(np.float32))
    baseline = np.concatenate(pieces)

    series, week = np.nonzero(posterior.setup.tuning.set_aside)
    values, effects = old.controls
    waves = harmonics(data.weeks, np.arange(1, HARMONICS + 1))
    fitted = old("intercept_contribution", "geo")[:, series]
    fitted += old("level", "geo", "fitted_week")[:, series, week]
    fitted += (old("gamma_fourier", "geo", "fourier_mode")[:, series] * waves.T[week]).sum(axis=2)
    fitted += (effects[:, series] * values[series, :, week]).sum(axis=2)
    fitted += old("y_sigma", "geo")[:, series] * rng.standard_normal(fitted.shape)
    baseline[:, series, week] = fitted * data.kpi.mean(axis=1)[series]
    baseline /= scales.unit * np.exp(scales.log_size)
    return baseline


def _units(problem: Problem) -> Floats:
    """By series: format 1's unit, which was the mean KPI, in today's."""
    return problem.data.kpi.mean(axis=1) / problem.scales.unit[:, 0]


def _diagnostics(old: Stored) -> Diagnostics:
    """Format 1 kept those of each ROI, without their tails."""
    found, channels = old.settings["diagnostics"], old.settings["names"][1]
    rows = [
        ("roi", f"{name} ROI", r_hat, ess)
        for name, r_hat, ess in zip(channels, found["roi_r_hat"], found["roi_ess"], strict=True)
    ]
    table = pd.DataFrame(rows, columns=["group", "name", "r_hat", "ess_bulk"])
    facts = (found[key] for key in ("divergence_rate", "draws_taken", "rounds", "problem"))
    return Diagnostics(table.assign(ess_tail=np.nan), *facts)


def is_migrated(posterior: Posterior) -> bool:
    """Whether it came from format 1, and so is not a sample of today's density."""
    return not posterior["demand_power"].any()
