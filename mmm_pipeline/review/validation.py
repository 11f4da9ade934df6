"""How well a model predicts weeks that it has not seen, and how well it fits those that it has."""

import numpy as np
import pandas as pd
from scipy import special, stats

from mmm_pipeline.arrays import Floats, summary
from mmm_pipeline.errors import NotApplicable
from mmm_pipeline.model.data import YEAR
from mmm_pipeline.model.fitting import LARGE, QUICK, fit
from mmm_pipeline.model.from_panel import MIN_WEEKS
from mmm_pipeline.model.posterior import Fit
from mmm_pipeline.model.problem import Problem
from mmm_pipeline.model.residuals import unexplained
from mmm_pipeline.reweighting import MAX_PARETO_K, smoothed_weights
from mmm_pipeline.spec.mix import ReviewSpec


def mape(actual: Floats, predicted: Floats) -> float:
    """A week counts as at least a tenth of the average, so that a zero cannot dominate."""
    floor = 0.1 * np.abs(actual).mean() or 1.0
    return float((np.abs(predicted - actual) / np.maximum(np.abs(actual), floor)).mean())


def crps(actual: Floats, draws: Floats) -> Floats:
    """The continuous ranked probability score of each week, from draws × weeks."""
    ranks = 2 * np.arange(len(draws)) + 1 - len(draws)
    return np.abs(draws - actual).mean(axis=0) - ranks @ np.sort(draws, axis=0) / len(draws) ** 2


def held_out(problem: Problem, spec: ReviewSpec) -> pd.DataFrame:
    """Forecasts of the national KPI from rolling origins, each by a model of earlier weeks alone."""
    data, weeks = problem.data, len(problem.data.weeks)
    horizon = spec.holdout_weeks or int(np.clip(weeks // 10, 4, 13))
    actual, parts = data.kpi.sum(axis=0), []
    for number in range(spec.folds):
        origin = weeks - (number + 1) * horizon
        if (
            origin < max(MIN_WEEKS - 4, weeks // 2)
            or (data.kpi[:, :origin].mean(axis=1) <= 0).any()
        ):
            break
        past, ahead = problem.head(origin), slice(origin, origin + horizon)
        if not len(past.data.paid):
            break
        channels = [data.channels.index(name) for name in past.data.channels]
        rng = np.random.default_rng(problem.seed)
        draws = fit(past, QUICK).predict(
            data.exposure[:, channels, ahead], data.controls[..., ahead], rng
        )
        draws = draws.sum(axis=1)
        earlier = np.arange(origin, origin + horizon) - YEAR
        columns = {
            "fold": f"fold_{number + 1}" if number else "holdout",
            "week": data.weeks[ahead],
            "observed": actual[ahead],
            **summary("kpi", draws),
            "crps": crps(actual[ahead], draws),
            "naive": actual[np.where(earlier >= 0, earlier, origin - 1)],
        }
        parts.append(pd.DataFrame(columns))
    if not parts:
        raise NotApplicable(f"Too few weeks would be left after holding out {horizon}.")
    return pd.concat(parts, ignore_index=True)


def scores(weeks: pd.DataFrame) -> dict[str, float]:
    """The measures that apply to any table of observed and predicted weeks."""
    actual, error = weeks["observed"].to_numpy(), (weeks["observed"] - weeks["kpi_mean"]).to_numpy()
    found = {
        "mape": mape(actual, actual - error),
        "coverage_90": weeks["observed"].between(weeks["kpi_q05"], weeks["kpi_q95"]).mean(),
        "rmse": np.sqrt((error**2).mean()),
        "r2": 1 - (error**2).mean() / actual.var() if actual.var() else np.nan,
        "durbin_watson": (np.diff(error) ** 2).sum() / (error**2).sum(),
    }
    if "naive" in weeks:
        found |= {
            "crps": weeks["crps"].mean(),
            "naive_mape": mape(actual, weeks["naive"].to_numpy()),
        }
    return found


def leave_one_out(problem: Problem, posterior: Fit) -> dict[str, float]:
    """PSIS-LOO over the KPI's cells. Given the media, each cell's prediction is exact."""
    baseline, logs = problem.baseline(posterior.tuning), []
    for chunk in posterior.thinned(1_000 if problem.data.kpi.size < LARGE else 400).chunks():
        pull, precision = baseline.solve(*unexplained(problem, chunk, baseline))
        logs.append(stats.norm.logpdf(pull / precision, scale=precision**-0.5) - np.log(chunk.unit))
    kept = np.ones(problem.data.kpi.shape, bool)
    kept[tuple(posterior.tuning.free_cells[:, :2].T.astype(int))] = False
    pointwise = np.concatenate(logs)[:, kept].T
    weights, pareto_k = smoothed_weights(-pointwise)
    elpd = special.logsumexp(pointwise, b=weights, axis=1)
    return {
        "elpd_loo": elpd.sum(),
        "elpd_loo_se": np.sqrt(len(elpd) * elpd.var()),
        "loo_unreliable_share": (pareto_k > MAX_PARETO_K).mean(),
    }


def validate(
    problem: Problem, posterior: Fit, fitted: pd.DataFrame, spec: ReviewSpec
) -> dict[str, pd.DataFrame]:
    """The tables `validation` and, if there are weeks to spare, `holdout`."""
    measures = {"in_sample": scores(fitted) | leave_one_out(problem, posterior)}
    try:
        weeks = held_out(problem, spec)
    except NotApplicable:
        tables = {}
    else:
        tables = {"holdout": weeks}
        measures |= {str(name): scores(own) for name, own in weeks.groupby("fold", sort=False)}
        measures["all_folds"] = scores(weeks.sort_values("week"))
    rows = [(fold, name, value) for fold, own in measures.items() for name, value in own.items()]
    return tables | {"validation": pd.DataFrame(rows, columns=["fold", "metric", "value"])}
