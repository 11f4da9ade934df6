"""What the priors say before any fitting, in business units."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats, summary
from mmm_pipeline.model.observations import baseline_share
from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.model.prior_draws import draw_prior, with_curves
from mmm_pipeline.model.problem import Problem

FORMAT_VERSION = 1


def preview(problem: Problem) -> tuple[dict[str, pd.DataFrame], dict[str, Any]]:
    """The tables `priors` and `prior_fan`, and the content of priors.json."""
    data, beliefs = problem.data, problem.beliefs
    draws, rng = draw_prior(problem), np.random.default_rng(problem.seed)
    predictive = with_curves(draws.thinned(draws.enough // 3), rng)
    names = {name: [name] for name in data.paid_names} | problem.campaigns
    summed = data.summing(names.values())
    share, roi = draws.share @ summed, draws.contribution @ summed / (data.channel_spend @ summed)
    table = pd.DataFrame({"channel": list(names), **_spread("roi", roi), **_spread("share", share)})
    pooled = {"source": "pooled", "mu": np.log(roi).mean(axis=0), "sigma": np.log(roi).std(axis=0)}
    table = table.assign(low=np.nan, high=np.nan, credibility=np.nan, coverage=np.nan, **pooled)
    for name, stated in beliefs.roi.items():
        table.loc[table["channel"] == name, list(asdict(stated))] = list(asdict(stated).values())

    issues = list(beliefs.issues)
    for measured in problem.tests:
        test = measured.test
        if measured.contrast and test.channel in beliefs.roi:
            implied = predictive.increment(*measured.contrast)
            noise = rng.normal(0, test.standard_error, len(implied))
            low, high = np.quantile(implied + noise, [0.05, 0.95])
            if not low <= test.kpi_delta <= high:
                issues.append(
                    f"Lift test {test.id} disagrees with the belief about {test.channel}: it "
                    f"measured {test.kpi_delta:,.0f}, and the belief expects {low:,.0f} to {high:,.0f}."
                )
    record = priors_record("warning", issues) | {
        "roi": {name: asdict(stated) for name, stated in beliefs.roi.items()},
        "baseline_share": beliefs.baseline and asdict(beliefs.baseline),
        "baseline_preview": summary(
            "share", rng.normal(*baseline_share.prior(problem), len(draws))
        ),
    }
    fan = {"week": data.weeks, "observed": data.kpi.sum(axis=0), **_spread("kpi", _kpi(predictive))}
    return {"priors": table, "prior_fan": pd.DataFrame(fan)}, record


def priors_record(severity: str, issues: list[str]) -> dict[str, Any]:
    listed = [{"severity": severity, "message": message} for message in issues]
    return {"format_version": FORMAT_VERSION, "issues": listed}


def _kpi(prior: Posterior) -> Floats:
    """Draws × weeks of the national KPI."""
    data, scales = prior.data, prior.problem.scales
    base = prior.baseline.box_cox.baseline(prior.weekly_demand, scales.log_size)
    return (scales.unit * base + prior.apparent(data.media)).sum(axis=1)


def _spread(name: str, draws: np.ndarray) -> dict[str, np.ndarray]:
    """Quantiles alone, because a wide prior's mean lies far out in its tail."""
    values = np.quantile(draws, [0.05, 0.5, 0.95], axis=0)
    return dict(zip((f"{name}_q05", f"{name}_median", f"{name}_q95"), values, strict=True))
