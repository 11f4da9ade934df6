"""A posterior as a fitted pymc-marketing MMM."""

import copy
import functools
import warnings
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr
from pymc_extras.prior import Prior
from pymc_marketing.mmm import MMM
from pymc_marketing.mmm.sensitivity_analysis import SensitivityAnalysis

from mmm_pipeline.errors import InputError
from mmm_pipeline.model.posterior import Posterior

from .calendar import Calendar
from .components import FittedAdstock, FittedSaturation
from .format_1 import is_migrated
from .graph import FROZEN, library_model
from .groups import Groups

MOST_CELLS = 64_000_000
"""Of draws × weeks × series × channels and controls. The library holds them all, in 8 bytes each."""


class FittedMMM(MMM):
    """The model that was fitted, for pymc-marketing's summaries, plots, predictions and optimiser.

    `model` is the PyMC model that was sampled, with its priors, beliefs and lift tests. Channels are
    in spend, and the target is in the KPI's own units. Several results are added together.
    """

    def __init__(self, posterior: Posterior, contributions: pd.DataFrame) -> None:
        posterior = _affordable(posterior)
        data, self._calendar = posterior.data, Calendar(posterior)
        self._groups = Groups(self._calendar)
        constants, draws = self._groups.constants, self._groups.draws(contributions)
        curve = Prior("Flat", dims=draws["saturation_beta"].dims[2:])
        is_logistic = np.array(
            [own.saturation == "logistic" for own in posterior.problem.responses]
        )
        super().__init__(
            date_column="date",
            target_column="kpi",
            channel_columns=list(data.channels),
            control_columns=list(data.control_names) or None,
            dims=("geo",) * data.by_geo,
            adstock=FittedAdstock(l_max=posterior.draws.sizes["lag"]),
            saturation=FittedSaturation(
                {"beta": curve, "kappa": curve, "is_logistic": is_logistic}
            ),
        )
        inputs = {f"_{n}": f"{n}_data" for n in ("channel", "control", "target")}
        self.X = self.xarray_dataset = xr.Dataset(
            {own: constants[name] for own, name in inputs.items() if name in constants}
        )
        self.model_coords = {dim: own.values for dim, own in self.xarray_dataset.coords.items()}
        self.scalers = xr.Dataset({f"_{n}": constants[f"{n}_scale"] for n in ("channel", "target")})
        self.model = library_model(self._calendar, constants, draws, not is_migrated(posterior))
        self.idata = xr.DataTree.from_dict(self._groups.tree(draws))

    @property
    def frozen_deterministics(self) -> list[str]:
        return [own.name for own in self.model.deterministics if own.name in FROZEN]

    @property
    def sensitivity(self) -> SensitivityAnalysis:
        assert self.idata is not None
        return SensitivityAnalysis(pymc_model=self._response, idata=self.idata, dims=self.dims)

    @functools.cached_property
    def _response(self) -> pm.Model:
        """The model from FROZEN on, for the tools that would otherwise work those out again."""
        return library_model(self._calendar, self._groups.constants, self.fit_result, False)

    def budget_optimizer(self, start_date: Any, end_date: Any, **options: Any) -> Any:
        """The library's optimiser. By default it leaves out organic channels, and geos without spend."""
        options.setdefault("budgets_to_optimize", self.data.get_channel_spend().sum("date") > 0)
        return super().budget_optimizer(start_date, end_date, **options)

    def sample_posterior_predictive(
        self, X: Any = None, extend_idata: bool = True, combined: bool = True,
        include_last_observations: bool = False, clone_model: bool = True, **options: Any,
    ) -> xr.Dataset:  # fmt: skip
        """The KPI with its noise for the spend and controls in `X`, which by default are the data's."""
        X = self.xarray_dataset if X is None else X
        given = self._posterior_predictive_data_transformation(X)
        rng = np.random.default_rng(options.get("random_seed"))
        demand = self._calendar.demand_afresh(self._groups.controls_with(given), rng)
        options.setdefault("var_names", ["y", "y_original_scale"])
        assert self.idata is not None
        # PyMC would reuse any contributions that it found among the draws.
        fitted = self.idata["posterior"].to_dataset()
        draws = fitted[[name for name in FROZEN if name in fitted]]
        twin, draws = copy.copy(self), draws.assign(self._groups.weekly(demand))
        twin.model, twin.idata = self._response, xr.DataTree.from_dict(self._groups.tree(draws))
        predicted = MMM.sample_posterior_predictive(
            twin, X, True, combined, include_last_observations, **options
        )
        for group in ("posterior_predictive", "posterior_predictive_constant_data") * extend_idata:
            self.idata[group] = twin.idata[group]
        return predicted

    def sample_prior_predictive(
        self, X: Any = None, y: Any = None, samples: int | None = None, extend_idata: bool = True,
        combined: bool = True, **options: Any,
    ) -> xr.Dataset:  # fmt: skip
        """Draws of the model's parameters from their priors. The KPI's level has a flat one, and no draws."""
        if is_migrated(self._calendar.posterior):
            raise InputError("Release 0.2 did not store its priors. Refresh the model to see them.")
        names = [own.name for own in self.model.free_RVs if own.name in self.fit_result]
        prior = pm.sample_prior_predictive(samples or 500, self.model, var_names=names, **options)[
            "prior"
        ]
        assert self.idata is not None
        if extend_idata:
            self.idata["prior"] = prior
        draws = prior.to_dataset()
        return draws.stack(sample=("chain", "draw")) if combined else draws

    def fit(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError("This model is fitted. For other data, call `mmm_pipeline.fit`.")

    def save(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError("The version's folder holds this model. Copy it, and use `load_model`.")

    build_model = fit

    def _set_xarray_data(self, dataset_xarray: xr.Dataset, **options: Any) -> pm.Model:
        model = super()._set_xarray_data(dataset_xarray, **options)
        model.set_data("week_position", self._calendar.positions(dataset_xarray["date"].values))
        return model

    def _check_compatible_media_dims(self) -> None:
        """The components also have lags and results as dimensions, which they sum over."""

    def _warn_zero_filled_future_controls(self, window_controls: xr.DataArray) -> None:
        """The optimiser sees demand as it is forecast with the usual controls, whatever these hold."""


def _affordable(posterior: Posterior) -> Posterior:
    data = posterior.data
    most = max(MOST_CELLS // (data.kpi.size * (len(data.channels) + len(data.control_names))), 100)
    if len(posterior) > most:
        warnings.warn(
            f"To fit in memory, the model holds {most:,} of the {len(posterior):,} draws, so its "
            "means differ a little from the tables'.",
            stacklevel=4,
        )
    return posterior.thinned(most)
