"""What a fit says about the window: ROI, contributions and the lift tests."""

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats, summary
from mmm_pipeline.panel.roles import NATIONAL
from mmm_pipeline.spec import MixSpec

from .associations import cross_effects, mediation
from .from_panel import mediators, value_per_unit
from .lift import Measured
from .posterior import Fit
from .problem import Problem

STEP = 0.01


def result_tables(
    problem: Problem, fit: Fit, panel: pd.DataFrame, spec: MixSpec
) -> dict[str, pd.DataFrame]:
    """Every table about the window that applies to the model."""
    tables = {"roi": roi_table(fit, value_per_unit(panel, spec))} | decomposition(fit)
    if len(fit.data.geos) > 1:
        tables["roi_by_outcome" if fit.data.by_outcome else "roi_by_geo"] = roi_by_series(fit)
    if problem.tests:
        tables["lift_tests"] = lift_table(fit, problem.tests)
    if spec.template == "mediated_mmm":
        tables["mediation"] = mediation(problem, fit, mediators(panel, fit.data.weeks))
    if spec.model.cross_effects:
        tables["cross_effects"] = cross_effects(problem, fit)
    return tables


def roi_table(fit: Fit, unit_value: float | None = None) -> pd.DataFrame:
    """One row per paid channel."""
    data, paid, sample = fit.data, fit.data.paid, fit.thinned(1_000).response
    spend = data.channel_spend[paid]
    ends = [sample.totals(c, data.exposure[:, c], [1 - STEP, 1 + STEP]).sum(axis=1) for c in paid]
    marginal = np.diff(ends, axis=2)[..., 0].T / (2 * STEP * spend)
    # The mean of 1 / ROI is ruled by the draws nearest zero, so cost is given by its median.
    cost = np.quantile(1 / fit.roi, [0.5, 0.05, 0.95], axis=0)
    return pd.DataFrame(
        {
            "channel": data.paid_names,
            "spend": spend,
            "contribution": fit.contribution[:, paid].mean(axis=0),
            "contribution_share": fit.share[:, paid].mean(axis=0),
            **summary("roi", fit.roi),
            "roi_sd": fit.roi.std(axis=0),
            **summary("marginal_roi", marginal),
            **{
                f"cost_per_outcome_{n}": row
                for n, row in zip(("median", "q05", "q95"), cost, strict=True)
            },
            **summary("value_roi", fit.roi * (unit_value or np.nan)),
            "ess_bulk": np.array(fit.diagnostics["roi_ess"])[paid],
            "r_hat": np.array(fit.diagnostics["roi_r_hat"])[paid],
        }
    )


def roi_by_series(fit: Fit) -> pd.DataFrame:
    """ROI by geo over that geo's spend, or by result over all spend."""
    data, parts = fit.data, []
    for c in data.paid:
        effect = fit.response.totals(c, data.exposure[:, c], [1])[..., 0]
        spend = data.spend[:, c].sum(axis=1) * data.copies
        ratio = effect / np.where(spend > 0, spend, np.nan)
        columns = {"spend": spend, "contribution": effect.mean(axis=0), **summary("roi", ratio)}
        keys = {"channel": data.channels[c], "outcome" if data.by_outcome else "geo": data.geos}
        parts.append(pd.DataFrame(keys | columns))
    return pd.concat(parts, ignore_index=True)


def decomposition(fit: Fit) -> dict[str, pd.DataFrame]:
    """The tables `contributions` and `fitted`. The first adds up to the second's mean."""
    data, base, rng = fit.data, fit.baseline, np.random.default_rng(0)
    media, fitted, baseline = np.zeros(data.exposure.shape), [], []
    for chunk in fit.chunks():
        kpi = chunk.base()
        baseline.append(kpi.sum(axis=1))
        for c in range(len(data.channels)):
            weekly = chunk.response.weekly(c, data.exposure[:, c])
            media[:, c] += weekly.sum(axis=0) / len(fit)
            kpi += weekly
        fitted.append([kpi.sum(axis=1), chunk.with_noise(kpi, rng).sum(axis=1)])
    expected, predicted = np.concatenate(fitted, axis=1)

    # Controls and seasonality are shown about their means, which belong to the baseline.
    controls = base.control.mean(axis=0)[..., None] * data.controls
    season = base.mean().seasonality(data.weeks)[0][:, None]
    around = np.concatenate([season, controls], axis=1) * fit.unit[..., None]
    level = (base.intercept.mean(axis=0)[:, None] + base.level.mean(axis=0, dtype=float)) * fit.unit
    level += around.mean(axis=2, keepdims=True).sum(axis=1)
    parts = np.concatenate(
        [level[:, None], around - around.mean(axis=2, keepdims=True), media], axis=1
    )
    kinds = ["baseline", "seasonality", *["control"] * len(data.control_names)]
    kinds += ["paid" if spend else "organic" for spend in data.channel_spend]
    names = ["baseline", "seasonality", *data.control_names, *data.channels]
    geo, part, week = np.indices(parts.shape).reshape(3, -1)
    series = np.array(data.geos)[geo]
    contributions = {
        "week": data.weeks[week],
        "geo": NATIONAL if data.by_outcome else series,
        "outcome": series if data.by_outcome else None,
        "kind": np.array(kinds)[part],
        "component": np.array(names)[part],
        "contribution": parts.ravel(),
    }
    weekly_fit = {"week": data.weeks, "observed": data.kpi.sum(axis=0), **summary("kpi", predicted)}
    weekly_fit |= {
        "kpi_mean": expected.mean(axis=0),
        **summary("baseline", np.concatenate(baseline)),
    }
    return {"contributions": pd.DataFrame(contributions), "fitted": pd.DataFrame(weekly_fit)}


def lift_table(fit: Fit, tests: tuple[Measured, ...]) -> pd.DataFrame:
    """Each test, whether it was used, and the lift that the fitted model implies for it."""
    rows = []
    for measured in tests:
        test, contrast = measured.test, measured.contrast
        implied: Floats = contrast.lift(fit.response) if contrast else np.full(1, np.nan)
        rows.append(
            {
                **test.model_dump(include={"id", "channel", "start", "end", "kpi_delta"}),
                "spend_delta": measured.spend_delta,
                "se": test.standard_error,
                "status": "used" if contrast else "skipped",
                "reason": measured.reason,
                **summary("implied", implied),
            }
        )
    return pd.DataFrame(rows)
