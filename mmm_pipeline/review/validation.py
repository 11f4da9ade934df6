"""How well a model predicts periods that it has not seen, and how well it fits those that it has."""

from dataclasses import replace

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from scipy import stats

from mmm_pipeline.arrays import Floats, summary
from mmm_pipeline.errors import NotApplicable
from mmm_pipeline.inference.reweighting import MAX_PARETO_K
from mmm_pipeline.model.data import MixData
from mmm_pipeline.model.fitting import QUICK, ROUGH, fit
from mmm_pipeline.model.media_plan import MediaPlan
from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.model.problem import Problem
from mmm_pipeline.model.requirements import MIN_PERIODS
from mmm_pipeline.planning import forecast_draws
from mmm_pipeline.runtime import in_threads, one_thread
from mmm_pipeline.spec.mix import ReviewSpec
from mmm_pipeline.timeseries.kernels import YEAR

FOLD_R_HAT = 1.1
"""A fold whose chains disagree by more than this is fitted again, for longer."""


def relative_error(actual: Floats, predicted: Floats) -> float:
    """Absolute errors over the actual total: a MAPE with each period weighted by its size."""
    return float(np.abs(predicted - actual).sum() / (np.abs(actual).sum() or 1.0))


def crps(actual: Floats, draws: Floats) -> Floats:
    """The continuous ranked probability score of each period, from draws × periods."""
    ranks = 2 * np.arange(len(draws)) + 1 - len(draws)
    return np.abs(draws - actual).mean(axis=0) - ranks @ np.sort(draws, axis=0) / len(draws) ** 2


def own_noise(data: MixData) -> float:
    """The mean relative miss that the KPI's jumps would force on any forecast, judged on its last two years.

    It needs no model: a period differs from the mean of its neighbours by √1.5 times its noise.
    """
    recent = data.observed.sum(axis=0)[data.periods[:, -2 * YEAR :].any(axis=1)]
    return relative_error(recent[1:-1], (recent[2:] + recent[:-2]) / 2) / np.sqrt(1.5)


@one_thread()
def held_out(problem: Problem, spec: ReviewSpec) -> pd.DataFrame:
    """Forecasts of the national KPI from rolling origins, at its own grain.

    Each is the forecast that a user would have got from the earlier weeks, given the media that then ran.
    """
    data, folds = problem.data, []
    weeks = spec.holdout_weeks or int(np.clip(len(data.weeks) // 10, 4, 13))
    count = max(round(weeks / data.weeks_per_period.mean()), 1)
    for number in range(spec.folds):
        first = len(data.periods) - (number + 1) * count
        if first < max(MIN_PERIODS - 4, len(data.periods) // 2):
            break
        past = problem.head(np.flatnonzero(data.periods[first - 1])[-1] + 1)
        if not len(past.data.paid) or (past.data.kpi.mean(axis=1) <= 0).any():
            break
        folds.append((past, slice(first, first + count)))
    if not folds:
        raise NotApplicable(f"Too little history would be left after holding out {weeks} weeks.")
    tables = in_threads(lambda fold: _forecast(fold[0], data, fold[1]), folds)
    return pd.concat(
        (table.assign(fold=f"fold_{n + 1}" if n else "holdout") for n, table in enumerate(tables)),
        ignore_index=True,
    )


def _forecast(past: Problem, data: MixData, ahead: slice) -> pd.DataFrame:
    """The totals of some of the data's periods, as forecast by a fit of the problem before them."""
    for effort in (ROUGH, replace(QUICK, tune=400, draws=1_000)):
        posterior = fit(past, effort)
        assert posterior.diagnostics
        if (r_hat := posterior.diagnostics.worst("r_hat", "roi")[0]) <= FOLD_R_HAT:
            break
    periods, length, origin = (
        data.periods[ahead],
        data.weeks_per_period[ahead],
        len(past.data.weeks),
    )
    stop, index = np.flatnonzero(periods[-1])[-1] + 1, np.arange(len(data.weeks))
    media = data.media.during(slice(stop))
    weekly = (
        forecast_draws(posterior, media).sum(axis=1) + _new_channels(posterior, media)[:, origin:]
    )
    # A week that a month shares with the last one fitted is not forecast, so its other weeks stand for it.
    weights = periods[:, origin:stop] / periods[:, origin:stop].sum(axis=1, keepdims=True)
    draws, actual = length * (weekly @ weights.T), length * data.observed[:, ahead].sum(axis=0)
    last_year = data.kpi.sum(axis=0)[np.where(index >= YEAR, index - YEAR, origin - 1)]
    columns = {
        "week": data.weeks[(periods > 0).argmax(axis=1)],
        "weeks": length,
        "observed": actual,
    }
    columns |= {
        **summary("kpi", draws),
        "crps": crps(actual, draws),
        "naive": length * (periods @ last_year),
    }
    return pd.DataFrame(columns | {"r_hat": r_hat})


def _new_channels(posterior: Posterior, media: MediaPlan) -> Floats:
    """Draws × weeks: what channels that the fit never saw would add, with ROIs like those that it did."""
    data, rng = posterior.data, np.random.default_rng(posterior.problem.seed)
    spend = media.spend.sum(axis=0)[~np.isin(media.channels, data.channels)]
    shown = (posterior.contribution * np.exp(posterior["log_inflation"]))[:, data.paid]
    typical, spread = shown.sum(axis=1) / data.channel_spend.sum(), posterior["roi_spread"][:, None]
    return (
        typical[:, None]
        * rng.lognormal(-(spread**2) / 2, spread, (len(posterior), len(spend)))
        @ spend
    )


def scores(periods: pd.DataFrame) -> dict[str, float]:
    """The measures that apply to any table of observed and predicted periods."""
    actual, error = (
        periods["observed"].to_numpy(),
        (periods["observed"] - periods["kpi_mean"]).to_numpy(),
    )
    found = {
        "mape": relative_error(actual, actual - error),
        "coverage_90": periods["observed"].between(periods["kpi_q05"], periods["kpi_q95"]).mean(),
        "rmse": np.sqrt((error**2).mean()),
        "r2": 1 - (error**2).mean() / actual.var() if actual.var() else np.nan,
        "durbin_watson": (np.diff(error) ** 2).sum() / (error**2).sum(),
    }
    if "naive" in periods:
        found["naive_mape"] = relative_error(actual, periods["naive"].to_numpy())
        found |= {"crps": periods["crps"].mean(), "r_hat": periods["r_hat"].max()}
    return found


def leave_one_out(posterior: Posterior) -> dict[str, float]:
    """PSIS-LOO over the KPI's values. Given the media, each one's prediction is exact."""
    sample, scales = posterior.thinned(posterior.enough // 2), posterior.problem.scales
    pull, precision = sample.baseline.solve(sample.baseline.residual)
    slope = sample.baseline.box_cox.slope(
        sample["demand"], scales.period_log_size, scales.relative_kpi
    )
    logs = stats.norm.logpdf(pull / precision, scale=precision**-0.5) + np.log(slope / scales.unit)
    with np.errstate(all="ignore"):
        elpd, pareto_k, _ = array_stats.loo(logs[:, ~posterior.setup.tuning.set_aside].T[:, None])
    return {
        "elpd_loo": elpd.sum(),
        "elpd_loo_se": np.sqrt(len(elpd) * elpd.var()),
        "loo_unreliable_share": (pareto_k > MAX_PARETO_K).mean(),
    }


def validate(
    posterior: Posterior, fitted: pd.DataFrame, spec: ReviewSpec
) -> dict[str, pd.DataFrame]:
    """The tables `validation` and, if there is history to spare, `holdout`."""
    data, learnt = posterior.data, ~posterior.setup.tuning.set_aside.all(axis=0)
    by_period = data.periods[learnt] @ fitted[["kpi_mean", "kpi_q05", "kpi_q95"]]
    in_sample = by_period.assign(observed=data.observed.sum(axis=0)[learnt])
    measures = {"in_sample": scores(in_sample) | leave_one_out(posterior)}
    if not data.is_weekly:  # A month's range is not the mean of its weeks' ranges.
        del measures["in_sample"]["coverage_90"]
    try:
        periods = held_out(posterior.problem, spec)
    except NotApplicable:
        tables = {}
    else:
        tables = {"holdout": periods.drop(columns="r_hat")}
        measures |= {str(name): scores(own) for name, own in periods.groupby("fold", sort=False)}
        measures["all_folds"] = scores(periods.sort_values("week")) | {
            "noise_mape": own_noise(data)
        }
    rows = [(fold, name, value) for fold, own in measures.items() for name, value in own.items()]
    return tables | {"validation": pd.DataFrame(rows, columns=["fold", "metric", "value"])}
