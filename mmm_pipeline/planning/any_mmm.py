"""Lift-test design for any fitted pymc-marketing MMM."""

import pandas as pd
import pymc as pm
import pymc.dims as pmd
import pytensor.xtensor as ptx
import xarray as xr
from pymc_marketing.mmm import MMM

from mmm_pipeline.errors import InputError, suggest

from .preposterior import narrowing, simulate_test


def lift_design(
    mmm: MMM, *, channel: str, from_spend: float, to_spend: float, se: float, seed: int = 0
) -> pd.DataFrame:
    """How much one test would narrow each channel's ROI, as a row per channel.

    The test holds the channel's weekly spend at `to_spend` in place of `from_spend`, and measures
    the weekly lift with standard error `se`. Geos share the spend as they did in the data.
    """
    if mmm.idata is None or "posterior" not in mmm.idata:
        raise InputError("The model has not been fitted.")
    if channel not in mmm.channel_columns:
        raise InputError(
            f'There is no channel "{channel}". {suggest(channel, mmm.channel_columns)}'
        )
    if not (se > 0 and min(from_spend, to_spend) >= 0 and from_spend != to_spend):
        raise InputError("`se` must be above 0, and the two spends different and not negative.")
    if mmm.link.value != "identity" or not mmm.adstock.normalize:
        raise InputError("Lift design needs an additive model with normalised carry-over.")
    spend = mmm.data.get_channel_spend().sum("date")
    scales = mmm.get_scales_as_xarray()
    unit = spend / spend.sum(mmm.dims) / scales["channel_scale"]
    steps = [_saturated(mmm, level * unit).sel(channel=channel) for level in (from_spend, to_spend)]
    lift = ((steps[1] - steps[0]) * scales["target_scale"]).sum(mmm.dims)

    roi = _contributions(mmm).sum(mmm.dims) / spend.sum(mmm.dims)
    roi = roi.isel(channel=(spend.sum(mmm.dims) > 0).values)  # An organic channel has none.
    draws = roi.transpose("chain", "draw", "channel").values.reshape(-1, roi.sizes["channel"])
    update = simulate_test(lift.transpose("chain", "draw").values.ravel(), se, seed)
    return narrowing(update, draws, roi["channel"].values.tolist()).assign(test=channel)


def _contributions(mmm: MMM) -> xr.DataArray:
    """Each channel's KPI over the window, by draw and geo, without holding every draw's weeks."""
    assert mmm.idata is not None
    posterior = mmm.idata["posterior"].to_dataset()
    if "channel_contribution" in posterior:
        totals = posterior["channel_contribution"].sum("date")
    else:
        with mmm.model.copy() as model:
            pmd.Deterministic("totals", model["channel_contribution"].sum("date"))
            totals = pm.compute_deterministics(posterior, var_names=["totals"], progressbar=False)[
                "totals"
            ]
    return totals * mmm.get_scales_as_xarray()["target_scale"]


def _saturated(mmm: MMM, scaled_spend: xr.DataArray) -> xr.DataArray:
    """The model's own saturation function, evaluated for every draw."""
    assert mmm.idata is not None
    saturation, posterior = mmm.saturation, mmm.idata["posterior"]
    parameters = {
        parameter: ptx.as_xtensor(posterior[name])
        if name in posterior
        else saturation.priors[parameter]
        for parameter, name in saturation.variable_mapping.items()
    }
    scaled_spend = scaled_spend.fillna(0).sel(
        {d: posterior[str(d)] for d in scaled_spend.dims if d in posterior.dims}
    )
    curve = saturation.function(ptx.as_xtensor(scaled_spend), **parameters)
    return xr.DataArray(curve.eval(mode="FAST_COMPILE"), scaled_spend.coords, curve.dims)
