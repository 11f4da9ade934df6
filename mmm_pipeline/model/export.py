"""A Fit as a pymc-marketing MMM on disk, and back."""

import os
from pathlib import Path

import numpy as np
import xarray as xr
from pymc_extras.prior import Prior
from pymc_marketing.mmm import MMM
from pymc_marketing.mmm.scaling import FixedScaling, Scaling

from mmm_pipeline.errors import InputError
from mmm_pipeline.store import Version, replacing

from .baseline import HARMONICS
from .components import ChannelAdstock, ChannelSaturation, WanderingLevel
from .netcdf import ENGINE, fit_groups
from .posterior import Fit


def load_model(version_folder: str | os.PathLike[str]) -> MMM:
    """A version's fitted model as a pymc-marketing MMM, for that library's plots and tools.

    The file holds parameters alone. `pymc.compute_deterministics` gives the weekly terms.
    """
    file = Version(Path(version_folder)).posterior_file
    if not file.is_file():
        raise InputError(f"{version_folder} holds no fitted mix model. Give a version's folder.")
    return MMM.load(str(file))


def save_fit(fit: Fit, path: Path) -> None:
    groups = fit_groups(fit)
    constants = groups["constant_data"]
    dims = ("geo",) if "geo" in constants.dims else ()
    carryover, saturation, max_lag = (column.tolist() for column in fit.response.forms.T)
    by_channel = {
        name: _with_dims(prior, "channel")
        for name, prior in (
            ChannelAdstock.default_priors | ChannelSaturation.default_priors
        ).items()
        if isinstance(prior, Prior)
    }
    mmm = MMM(
        date_column="date",
        target_column="kpi",
        channel_columns=constants["channel"].values.tolist(),
        control_columns=constants["control"].values.tolist() if "control" in constants else None,
        dims=dims,
        yearly_seasonality=HARMONICS,
        adstock=ChannelAdstock(
            l_max=int(max(max_lag)),
            priors={name: by_channel[name] for name in ("decay", "delay")}
            | {"form": np.array(carryover), "max_lag": np.array(max_lag)},
        ),
        saturation=ChannelSaturation(
            priors={
                name: _with_dims(by_channel[name], *dims, "channel") for name in ("beta", "kappa")
            }
            | {"steepness": by_channel["steepness"], "form": np.array(saturation)}
        ),
        scaling=Scaling(
            channel=FixedScaling(dims=(), value=constants["channel_scale"]),
            target=FixedScaling(
                dims=(),
                value=constants["target_scale"] if dims else float(constants["target_scale"]),
            ),
        ),
    )
    first_week = str(fit.data.weeks[0].date())
    mmm.add_mu_effect(WanderingLevel(first_week=first_week, weeks=len(fit.data.weeks)))
    tree = xr.DataTree.from_dict(groups)
    tree.attrs = mmm.create_idata_attrs()
    with replacing(path) as draft:
        # HDF5 can take the process down when a write fails, so it writes to memory.
        draft.write_bytes(tree.to_netcdf(engine=ENGINE))


def _with_dims(prior: Prior, *dims: str) -> Prior:
    return Prior(prior.distribution, **prior.parameters, dims=dims)
