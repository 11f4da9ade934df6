"""How far ROI depends on the priors."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats, evenly
from mmm_pipeline.model.compiled.density import log_densities
from mmm_pipeline.model.compiled.distributions import NORMAL
from mmm_pipeline.model.compiled.layout import Constants, positions
from mmm_pipeline.model.fitting import LARGE, resample
from mmm_pipeline.model.posterior import Fit
from mmm_pipeline.model.prior_draws import PriorDraws
from mmm_pipeline.model.problem import Problem
from mmm_pipeline.reweighting import MAX_PARETO_K, effective_draws, smoothed_weights

MIN_EFFECTIVE_SHARE = 0.05
FAMILIES = {
    "carryover": "transformation",
    "saturation": "transformation",
    "effect_size": "effect_size",
    "intercept": "baseline",
    "noise": "noise",
    "controls": "control",
}
IN_THE_BASELINE = ("intercept", "controls")
# With the default, fourteen configurations.
CONFIGURATIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "short_carryover": ("carryover", {"decay": (3, 7)}),
    "long_carryover": ("carryover", {"decay": (5, 2)}),
    "flat_carryover": ("carryover", {"decay": (1, 1)}),
    "early_saturation": ("saturation", {"half": (0.33, 0.6)}),
    "late_saturation": ("saturation", {"half": (0.75, 0.6)}),
    "small_effects": ("effect_size", {"media_share": (0.1, 0.6)}),
    "large_effects": ("effect_size", {"media_share": (0.5, 0.6)}),
    "low_intercept": ("intercept", {"intercept": (0.5, 0.25)}),
    "high_intercept": ("intercept", {"intercept": (0.9, 0.25)}),
    "tight_noise": ("noise", {"noise": (0.15, 0.7)}),
    "loose_noise": ("noise", {"noise": (0.6, 2.5)}),
    "tight_controls": ("controls", {"control": 0.5}),
    "loose_controls": ("controls", {"control": 2.0}),
}


def sweep_priors(problem: Problem, posterior: Fit) -> pd.DataFrame:
    """ROI under each configuration: by reweighting the draws, or by a refit where that fails."""
    data, tuning = problem.data, posterior.tuning
    everything = posterior.chains.points.reshape(len(posterior), -1)
    kept = evenly(len(posterior), 2_000 if data.kpi.size < LARGE else 600)
    baseline = problem.baseline(tuning)
    points, constants = everything[kept], problem.constants(tuning, baseline)
    density, at = log_densities(points, constants), positions(constants).share[data.paid]
    per_share = data.roi(constants.priors[positions(constants).share, 3])

    def rows(
        name: str, parameter: str | None, method: str, k: float, x: Floats, w: Any
    ) -> pd.DataFrame:
        roi = np.logaddexp(0, x[:, at]) * per_share
        mean = np.average(roi, axis=0, weights=w)
        sd = np.sqrt(np.average((roi - mean) ** 2, axis=0, weights=w))
        keys = {"configuration": name, "parameter": parameter, "method": method, "pareto_k": k}
        return pd.DataFrame(keys | {"channel": data.paid_names, "roi_mean": mean, "roi_sd": sd})

    parts = [rows("default", None, "fitted", np.nan, points, None)]
    for name, (parameter, change) in CONFIGURATIONS.items():
        other = replace(problem, priors=replace(problem.priors, **change))
        changed = other.constants(tuning, None if parameter in IN_THE_BASELINE else baseline)
        moved = _same_values(points, constants, changed)
        ratios = log_densities(moved, changed) - density
        weights, k = smoothed_weights(ratios)
        enough = effective_draws(weights) > MIN_EFFECTIVE_SHARE * len(weights)
        if enough and (k < MAX_PARETO_K or np.ptp(ratios) < 1):
            parts.append(rows(name, parameter, "reweighted", float(k), points, weights))
        else:
            refitted = resample(other, changed, weights @ moved)
            parts.append(rows(name, parameter, "refitted", float(k), refitted, None))
    return pd.concat(parts, ignore_index=True)


def _same_values(points: Floats, old: Constants, new: Constants) -> Floats:
    """A normal parameter is sampled as a z-score, which moves when its prior does."""
    moved, normal = points.copy(), old.priors[:, 0] == NORMAL
    (mean, sd), (new_mean, new_sd) = (k.priors[normal, 1:3].T for k in (old, new))
    moved[:, normal] = (mean + sd * points[:, normal] - new_mean) / new_sd
    return moved


def summarise(
    runs: pd.DataFrame, problem: Problem, posterior: Fit, prior: PriorDraws
) -> pd.DataFrame:
    """CV%, the prior sensitivity index and contraction: overall, by family and by parameter."""
    contraction = _contraction(problem, posterior, prior)
    scopes = {("overall", "all"): list(FAMILIES)}
    for parameter, family in FAMILIES.items():
        scopes.setdefault(("family", family), []).append(parameter)
    scopes |= {("parameter", parameter): [parameter] for parameter in FAMILIES}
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


def _contraction(problem: Problem, posterior: Fit, prior: PriorDraws) -> pd.DataFrame:
    """1 - posterior variance / prior variance, in logs for the parameters that are scales."""
    paid, sd = problem.data.paid, problem.control_scale[1]
    effects = (posterior.baseline.control * np.where(np.isinf(sd), 0, sd))[:, np.isfinite(sd)]
    baseline_share = 1 - posterior.share.sum(axis=1)

    def shrunk(after: Floats, before: Floats) -> Floats:
        return 1 - after.var(axis=0) / before.var(axis=0)

    shapes, noise = posterior.response.shapes[:, paid], posterior.baseline.noise
    columns = {
        "carryover": shrunk(shapes[..., 0], prior.shapes[:, paid, 0]),
        "saturation": shrunk(np.log(shapes[..., 2]), np.log(prior.shapes[:, paid, 2])),
        "effect_size": shrunk(np.log(posterior.share), np.log(prior.share))[paid],
        "intercept": shrunk(baseline_share, prior.baseline_share),
        "noise": shrunk(np.log(noise), np.log(prior.noise)).mean(),
        "controls": 1 - effects.var(axis=0).mean() / problem.kpi_sd**2 if effects.size else np.nan,
    }
    return pd.DataFrame(columns, index=problem.data.paid_names)
