"""SARIMA(1,d,0)(1,0,0,7), with an interval that draws the parameters and then a path."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from statsmodels.tools.sm_exceptions import ConvergenceWarning
from statsmodels.tsa.statespace.sarimax import SARIMAX
from statsmodels.tsa.stattools import adfuller

from mmm_pipeline.arrays import Floats

from .effects import Projection, from_paths

PATHS = 10_000
STATIONARY_P, SEASONAL_P = 0.05, 0.10


def sarima(y: Floats, n_pre: int, level: float, controls: Floats, weekly: bool) -> Projection:
    before, exog = y[:n_pre], controls[np.ptp(controls[:, :n_pre], axis=1) > 0].T
    unit_root = adfuller(before[~np.isnan(before)], autolag="AIC", result_object=True)
    differenced = int(unit_root.pvalue >= STATIONARY_P)
    fitted = _fit(before, exog[:n_pre], differenced, weekly)
    if weekly and not fitted.pvalues[fitted.param_names.index("ar.S.L7")] < SEASONAL_P:
        fitted = _fit(before, exog[:n_pre], differenced, weekly=False)
    forecast = fitted.get_forecast(len(y) - n_pre, exog=exog[n_pre:] if exog.size else None)
    history = np.where(np.isnan(before), fitted.fittedvalues, before)
    paths = _paths(fitted, history, exog, differenced)
    residuals = fitted.resid[max(fitted.loglikelihood_burn, 1) :]
    found = from_paths(
        y[n_pre:], forecast.predicted_mean, paths, level, residuals[~np.isnan(residuals)]
    )
    return replace(found, expected_se=forecast.se_mean)


def _fit(before: Floats, exog: Floats, differenced: int, weekly: bool) -> Any:
    model = SARIMAX(
        before,
        exog=exog if exog.size else None,
        order=(1, differenced, 0),
        seasonal_order=(1, 0, 0, 7) if weekly else (0, 0, 0, 0),
        trend="c",
        enforce_stationarity=False,
        enforce_invertibility=False,
    )
    with warnings.catch_warnings():
        # Its optimiser often stops on precision at the optimum; the residual checks judge the fit.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return model.fit(disp=False, maxiter=200)


def _paths(fitted: Any, history: Floats, exog: Floats, differenced: int) -> Floats:
    """Every path at once, by the model's recursion."""
    rng, n_pre = np.random.default_rng(0), len(history)
    covariance = (fitted.cov_params() + fitted.cov_params().T) / 2
    draws = rng.multivariate_normal(
        fitted.params, covariance, PATHS, check_valid="ignore", method="eigh"
    )
    named = dict(zip(fitted.param_names, draws.T, strict=True))
    phi, seasonal, sd = named["ar.L1"], named.get("ar.S.L7", 0), np.sqrt(named["sigma2"].clip(0))
    explained = exog[n_pre - 9 :] @ draws[:, 1 : 1 + exog.shape[1]].T
    levels = history[-9:, None] - explained[:9]
    steps = list(np.diff(levels, differenced, axis=0))
    for shock in sd * rng.standard_normal((len(exog) - n_pre, PATHS)):
        weekly = seasonal * (steps[-7] - phi * steps[-8])
        steps.append(named["intercept"] + phi * steps[-1] + weekly + shock)
    later = np.array(steps[9 - differenced :])
    return (explained[9:] + (levels[-1] + later.cumsum(axis=0) if differenced else later)).T
