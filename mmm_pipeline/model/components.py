"""The model as pymc-marketing components. Importing this lets `MMM.load` open a posterior.nc."""

from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pymc.dims as pmd
import pytensor.xtensor as ptx
import xarray as xr
from pymc_extras.prior import Prior
from pymc_marketing.mmm import AdstockTransformation, SaturationTransformation
from pymc_marketing.mmm.additive_effect import MuEffect
from pymc_marketing.mmm.transformers import batched_convolution, hill_function, logistic_saturation
from pymc_marketing.serialization import serialization

from .compiled.curves import HILL, LOG_3, LOGISTIC, MIN_SLOPE, log_lag_weight
from .priors import Priors

DEFAULT = Priors()


@serialization.register
class ChannelAdstock(AdstockTransformation):
    """Normalised lag weights. `adstock_form` and `adstock_max_lag` are constants by channel."""

    default_priors = {
        "decay": Prior("Beta", alpha=DEFAULT.decay[0], beta=DEFAULT.decay[1]),
        "delay": Prior("Gamma", alpha=DEFAULT.delay[0], beta=DEFAULT.delay[1]),
        "form": 0.0,
        "max_lag": 13.0,
    }

    def function(self, x: Any, decay: Any, delay: Any, form: Any, max_lag: Any, *, dim: str) -> Any:
        lag = ptx.as_xtensor(np.arange(float(self.l_max)), dims=("lag",))
        logs = ptx.math.log(lag + 1), ptx.math.log(decay)
        log_weight = sum(
            ptx.math.eq(_labelled(form), code) * log_lag_weight(code, lag, *logs, delay)
            for code in np.unique(form)
        )
        weights = ptx.math.exp(log_weight) * (lag < _labelled(max_lag))
        weights = weights / weights.sum("lag")
        return batched_convolution(x, weights, dim=dim, kernel_dim="lag", mode=self.mode)


@serialization.register
class ChannelSaturation(SaturationTransformation):
    """The library's Hill or logistic curve, reaching half of `beta` at `kappa`."""

    default_priors = {
        "beta": Prior("HalfNormal", sigma=0.3),
        "kappa": Prior("LogNormal", mu=float(np.log(DEFAULT.half[0])), sigma=DEFAULT.half[1]),
        "steepness": Prior("Gamma", alpha=DEFAULT.steepness[0], beta=DEFAULT.steepness[1]),
        "form": 0.0,
    }

    def function(
        self, x: Any, beta: Any, kappa: Any, steepness: Any, form: Any, *, dim: str | None = None
    ) -> Any:
        slope = ptx.math.where(ptx.math.eq(_labelled(form), HILL), MIN_SLOPE + steepness, 1.0)
        hill = hill_function(x, slope, kappa)
        logistic = logistic_saturation(x, LOG_3 / kappa)
        return beta * ptx.math.where(ptx.math.eq(_labelled(form), LOGISTIC), logistic, hill)


class WanderingLevel(MuEffect):
    """The baseline's level in each fitted week. Beyond them it stays at the nearest one's."""

    prefix: str = "level"
    first_week: str
    weeks: int

    def _positions(self, dates: Any) -> np.ndarray:
        days = (pd.DatetimeIndex(dates) - pd.Timestamp(self.first_week)).days
        return np.clip(days // 7, 0, self.weeks - 1).to_numpy()

    def create_data(self, mmm: Any) -> None:
        mmm.model.add_coord("fitted_week", np.arange(self.weeks))
        pmd.Data("level_position", self._positions(mmm.model.coords["date"]), dims="date")

    def create_effect(self, mmm: Any) -> Any:
        prior = Prior("Normal", sigma=0.1, dims=(*mmm.dims, "fitted_week"))
        level = prior.create_variable(self.prefix, xdist=True)
        by_date = level.isel(fitted_week=mmm.model["level_position"]).transpose("date", ...)
        return pmd.Deterministic(self.contribution_var_name, by_date)

    def set_data(self, mmm: Any, model: pm.Model, X: xr.Dataset) -> None:
        pm.set_data({"level_position": self._positions(model.coords["date"])}, model=model)


def _labelled(constant: Any) -> Any:
    return ptx.as_xtensor(np.asarray(constant, float), dims=("channel",)[: np.ndim(constant)])
