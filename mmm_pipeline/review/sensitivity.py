"""How far ROI depends on the priors."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats, evenly
from mmm_pipeline.inference.density import Density
from mmm_pipeline.inference.reweighting import MAX_PARETO_K, effective_draws, smoothed_weights
from mmm_pipeline.model.build import density_of, model_inputs
from mmm_pipeline.model.fitting import ROUGH, sample_from
from mmm_pipeline.model.observations import baseline_share
from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.model.terms.business_size import LEAST
from mmm_pipeline.runtime import in_threads, one_thread

from .alternative_priors import ALTERNATIVES

MIN_EFFECTIVE_DRAWS = 40


@one_thread()
def sweep_priors(posterior: Posterior) -> pd.DataFrame:
    """ROI under each configuration: by reweighting the draws, or by a refit where that fails."""
    assert posterior.chains
    problem, data = posterior.problem, posterior.data
    kept = evenly(len(posterior), min(posterior.enough, 800))
    points, roi = posterior.chains.flat[kept].astype(float), posterior.roi[kept]

    def evaluated(density: Density) -> tuple[Floats, Floats]:
        """The points' log density, and the shares of the KPI that they stand for under its priors."""
        values = density.values(points, ["log_density", "apparent_share", "log_inflation"])
        share = values["apparent_share"] * np.exp(-values["log_inflation"])
        return values["log_density"].values, share.values[:, data.paid]

    def rows(draws: Floats, weights: Floats | None = None, **labels: Any) -> pd.DataFrame:
        mean = np.average(draws, axis=0, weights=weights)
        sd = np.sqrt(np.average((draws - mean) ** 2, axis=0, weights=weights))
        return pd.DataFrame(labels | {"channel": data.paid_names, "roi_mean": mean, "roi_sd": sd})

    height, share = evaluated(density_of(model_inputs(posterior.setup)))

    def under(configuration: tuple[str, str]) -> pd.DataFrame:
        name, parameter = configuration
        priors = replace(problem.priors, **ALTERNATIVES[parameter].changes[name])
        setup = posterior.setup.with_priors(priors)
        own_height, own_share = evaluated(density := density_of(model_inputs(setup)))
        weights, k = smoothed_weights(ratios := own_height - height)
        labels = {"configuration": name, "parameter": parameter, "pareto_k": float(k)}
        is_stable = k < MAX_PARETO_K or np.ptp(ratios) < 2
        if is_stable and effective_draws(weights) > MIN_EFFECTIVE_DRAWS:
            return rows(roi * own_share / share, weights, method="reweighted", **labels)
        refit = sample_from(setup, density, weights @ points, ROUGH)
        return rows(refit.roi, None, method="refitted", **labels)

    configurations = [
        (name, parameter)
        for parameter, own in ALTERNATIVES.items()
        if own.applies(problem)
        for name in own.changes
    ]
    fitted = rows(roi, configuration="default", parameter=None, method="fitted", pareto_k=np.nan)
    return pd.concat([fitted, *in_threads(under, configurations)], ignore_index=True)


def summarise(runs: pd.DataFrame, posterior: Posterior, prior: Posterior) -> pd.DataFrame:
    """CV%, the prior sensitivity index and contraction: overall, by family and by parameter."""
    varied = list(runs["parameter"].dropna().unique())
    contraction = _contraction(posterior, prior).reindex(columns=varied)
    scopes = {("overall", "all"): varied}
    for parameter in varied:
        scopes.setdefault(("family", ALTERNATIVES[parameter].family), []).append(parameter)
    scopes |= {("parameter", parameter): [parameter] for parameter in varied}
    parts = []
    for (level, name), parameters in scopes.items():
        own = runs[runs["parameter"].isin(parameters) | runs["parameter"].isna()]
        by_channel = own.assign(variance=own["roi_sd"] ** 2).groupby("channel")
        means = by_channel["roi_mean"]
        table = pd.DataFrame(
            {
                "cv_pct": 100 * means.std(ddof=0) / means.mean(),
                "psi": means.var(ddof=0) / by_channel["variance"].mean(),
                "contraction": contraction[
                    ["effect_size"] if level == "overall" else parameters
                ].mean(axis=1),
            }
        )
        average = table.mean().to_frame().T.assign(channel=None)
        parts.append(
            pd.concat([table.reset_index(names="channel"), average]).assign(level=level, name=name)
        )
    return pd.concat(parts, ignore_index=True)


def _contraction(posterior: Posterior, prior: Posterior) -> pd.DataFrame:
    """Paid channels × parameters: 1 - posterior variance / prior variance, in logs for scales."""
    data, problem = posterior.data, posterior.problem
    shape = problem.shapes[1][data.paid]

    def shrunk(name: str, transform: Any = np.log) -> Floats:
        return 1 - transform(posterior[name]).var(axis=0) / transform(prior[name]).var(axis=0)

    columns = {
        "carryover": shrunk("adstock_decay", np.asarray)[shape],
        "saturation": shrunk("saturation_half")[shape],
        "business_size": np.mean([shrunk(name, np.asarray) for name in LEAST]),
        "effect_size": shrunk("contribution")[data.paid],
        "pooling": shrunk("roi_spread"),
        "intercept": 1 - posterior.share.sum(axis=1).var() / baseline_share.prior(problem)[1] ** 2,
        "noise": shrunk("noise").mean(),
    }
    design = posterior.setup.design
    if (controls := np.array([feature.kind == "control" for feature in design.features])).any():
        effects = posterior.thinned(200).baseline.split.coefficients[..., controls]
        columns["controls"] = 1 - (effects / design.feature_sd[controls]).var(axis=0).mean()
    return pd.DataFrame(columns, index=data.paid_names)
