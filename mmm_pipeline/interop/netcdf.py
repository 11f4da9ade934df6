"""The layout of posterior.nc: pymc-marketing's groups, and one more that it ignores."""

import functools
import json
from pathlib import Path
from typing import Final

import numpy as np
import pandas as pd
import xarray as xr

from mmm_pipeline.arrays import Floats

from .baseline import HARMONICS, Mix
from .data import MixData
from .posterior import BaselineDraws, Chains, Fit
from .problem import Tuning
from .response import Response

ENGINE: Final = "h5netcdf"
SHAPES = ("adstock_decay", "adstock_delay", "typical_kappa", "saturation_steepness")
BASELINE = {
    "intercept": ("intercept_contribution", "geo"),
    "control": ("gamma_control", "geo", "control"),
    "fourier": ("gamma_fourier", "geo", "fourier_mode"),
    "level": ("level", "geo", "fitted_week"),
    "noise": ("y_sigma", "geo"),
    "trend_and_start_up": ("trend_and_start_up", "geo", "time_effect"),
    "shock": ("shock", "all_geos", "fitted_week"),
    "wander": ("wander",),
    "shared_noise": ("shared_noise",),
    "shared_wander": ("shared_wander",),
    "loading": ("loading", "geo"),
}
"""Each of the baseline's fields as its variable's name and its dimensions after chain and draw."""
IN_THE_MMM = ("intercept", "control", "fourier", "level", "noise")


def fit_groups(fit: Fit) -> dict[str, xr.Dataset]:
    data, response, lead = fit.data, fit.response, fit.chains.diverging.shape
    names = _column_names([*data.channels, *data.control_names])
    coords = {
        "chain": np.arange(lead[0]),
        "draw": np.arange(lead[1]),
        "date": data.weeks,
        "geo": list(data.geos),
        "channel": names[: len(data.channels)],
        "control": names[len(data.channels) :],
        "fitted_week": np.arange(len(data.weeks)),
        "fourier_mode": [f"{f}_{n + 1}" for f in ("sin", "cos") for n in range(HARMONICS)],
    }

    def draws(values: Floats, *dims: str) -> tuple:
        return ("chain", "draw", *dims), values.reshape(*lead, *values.shape[1:])

    def group(**variables: tuple) -> xr.Dataset:
        dataset = xr.Dataset({name: pair for name, pair in variables.items() if pair[1].size})
        dataset = dataset.assign_coords({d: coords[d] for d in dataset.dims if d in coords})
        return dataset.squeeze("geo", drop=True) if dataset.sizes.get("geo") == 1 else dataset

    baseline = {
        field: draws(getattr(fit.baseline, field), *spec[1:]) for field, spec in BASELINE.items()
    }
    constants = group(
        channel_data=(("date", "geo", "channel"), data.exposure.transpose(2, 0, 1)),
        control_data=(("date", "geo", "control"), data.controls.transpose(2, 0, 1)),
        target_data=(("date", "geo"), data.kpi.T),
        channel_scale=(("geo", "channel"), response.scale),
        target_scale=(("geo",), fit.unit[:, 0]),
        dayofyear=(("date",), data.weeks.day_of_year.to_numpy()),
    )
    columns = [
        constants[f"{kind}_data"].to_dataset(kind)
        for kind in ("channel", "control")
        if kind in constants
    ]
    own = group(
        **{BASELINE[field][0]: pair for field, pair in baseline.items() if field not in IN_THE_MMM},
        share=draws(fit.share, "channel"),
        point=(("chain", "draw", "coordinate"), fit.chains.points.astype(np.float32)),
        spend=(("geo", "channel", "date"), data.spend),
    )
    own.attrs["settings"] = json.dumps(
        {
            "names": [data.geos, data.channels, data.control_names],
            "population": None if data.population is None else data.population.tolist(),
            "by_outcome": data.by_outcome,
            "forms": response.forms.tolist(),
            "tuning": {
                name: np.asarray(value).tolist() for name, value in vars(fit.tuning).items()
            },
            "diagnostics": fit.diagnostics,
        }
    )
    return {
        "posterior": group(
            **{BASELINE[field][0]: baseline[field] for field in IN_THE_MMM},
            **{name: draws(response.shapes[..., i], "channel") for i, name in enumerate(SHAPES)},
            saturation_kappa=draws(response.half, "geo", "channel"),
            saturation_beta=draws(response.ceiling / fit.unit, "geo", "channel"),
        ),
        "sample_stats": group(diverging=(("chain", "draw"), fit.chains.diverging)),
        "constant_data": constants,
        "observed_data": group(y=(("date", "geo"), (data.kpi / fit.unit).T)),
        "fit_data": xr.merge([*columns, constants["target_data"].rename("kpi")]),
        "pipeline": own,
    }


@functools.lru_cache(maxsize=2)
def load_fit(path: Path) -> Fit:
    """The stored fit. A version's posterior never changes, so the last ones read are kept."""
    variables: dict[str, xr.DataArray] = {}
    with xr.open_datatree(path, engine=ENGINE) as tree:
        for name in ("posterior", "sample_stats", "constant_data", "pipeline"):
            variables |= {str(key): array.load() for key, array in tree[name].data_vars.items()}
        settings = json.loads(tree["pipeline"].attrs["settings"])
    geos, channels, controls = map(tuple, settings["names"])
    weeks = pd.DatetimeIndex(variables["target_data"]["date"].values)
    diverging = variables["diverging"].values

    def read(name: str, *dims: str) -> Floats:
        if name not in variables:  # A model without controls.
            return np.empty(
                (diverging.size, len(geos), 0)
                if name == "gamma_control"
                else (len(geos), 0, len(weeks))
            )
        array = variables[name]
        array = array.expand_dims([dim for dim in dims if dim not in array.dims])
        values = array.transpose(..., *dims).values
        return values.reshape(-1, *values.shape[2:]) if "draw" in array.dims else values

    data = MixData(
        weeks=weeks,
        geos=geos,
        channels=channels,
        control_names=controls,
        kpi=read("target_data", "geo", "date"),
        spend=read("spend", "geo", "channel", "date"),
        exposure=read("channel_data", "geo", "channel", "date"),
        controls=read("control_data", "geo", "control", "date"),
        population=settings["population"] and np.array(settings["population"]),
        by_outcome=settings["by_outcome"],
    )
    tuning = settings["tuning"]
    return Fit(
        data=data,
        response=Response(
            forms=np.array(settings["forms"]),
            scale=read("channel_scale", "geo", "channel"),
            shapes=np.stack([read(name, "channel") for name in SHAPES], axis=2),
            ceiling=read("saturation_beta", "geo", "channel")
            * read("target_scale", "geo")[:, None],
            half=read("saturation_kappa", "geo", "channel"),
        ),
        baseline=BaselineDraws(**{field: read(*spec) for field, spec in BASELINE.items()}),
        share=read("share", "channel"),
        tuning=Tuning(
            Mix(*tuning["mix"]),
            tuning["noise"],
            np.reshape(tuning["free_cells"], (-1, 3)),
            np.array(tuning["centring"]),
        ),
        chains=Chains(variables["point"].values.astype(float), diverging),
        diagnostics=settings["diagnostics"],
    )


def _column_names(names: list[str]) -> list[str]:
    """NetCDF takes no slash in a name, and pymc-marketing needs each column's to be its own."""
    taken = ["date", "geo", "kpi", "channel", "control"]
    for name in names:
        safe = name.replace("/", "_").replace("\0", "")
        while safe in taken:
            safe += "_"
        taken.append(safe)
    return taken[-len(names) :]
