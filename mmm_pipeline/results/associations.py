"""How other series move with the KPI: intermediate measures, and one result with another.

The fit gives each channel's total effect. For each of its draws, the regressions here use that
draw's response curves and the same kind of baseline, and draw their own coefficients exactly.
"""

import numpy as np
import pandas as pd
from scipy import linalg, special

from mmm_pipeline.arrays import Floats, summary
from mmm_pipeline.errors import InputError

from .baseline import Baseline
from .posterior import Fit
from .problem import Problem

WANDER_RATIOS = np.r_[0, np.geomspace(0.01, 100, 9)]
SPARE_WEEKS = 8


def regress(
    target: Floats, terms: Floats, baseline: Baseline, seen: Floats, rng: np.random.Generator
) -> Floats:
    """A draw of the coefficients of draws × terms × weeks, for each draw's target.

    Only the `seen` weeks count. The wander's size is averaged over by restricted likelihood.
    """
    centred = linalg.helmert(seen.sum())
    wander, noise = (
        centred @ matrix[np.ix_(seen, seen)] @ centred.T
        for matrix in (baseline.wander_covariance, baseline.noise_covariance)
    )
    spectrum, vectors = linalg.eigh(wander, noise)
    rotated = np.concatenate([terms, target[:, None]], axis=1)[..., seen] @ (centred.T @ vectors)
    freedom = len(spectrum) - terms.shape[1]
    # With the target last, a Cholesky factor of the Gram matrix holds the whole regression.
    variances = 1 + WANDER_RATIOS[:, None] * spectrum.clip(0)
    grams = np.stack([(rotated / variance) @ rotated.swapaxes(1, 2) for variance in variances], 1)
    roots = np.linalg.cholesky(grams * (1 + 1e-10 * np.eye(grams.shape[2])))
    logs = np.log(np.diagonal(roots, axis1=2, axis2=3))
    evidence = (
        -0.5 * np.log(variances).sum(axis=1) - logs[..., :-1].sum(2) - freedom * logs[..., -1]
    )
    choice = (special.softmax(evidence, axis=1).cumsum(axis=1) < rng.random((len(roots), 1))).sum(1)
    root = roots[np.arange(len(roots)), choice.clip(max=len(variances) - 1)]
    scale = root[:, -1, -1:] / np.sqrt(rng.chisquare(freedom, (len(root), 1)))
    shifted = root[:, -1, :-1] + scale * rng.standard_normal((len(root), terms.shape[1]))
    return np.linalg.solve(root[:, :-1, :-1].swapaxes(1, 2), shifted[..., None])[..., 0]


def mediation(problem: Problem, fit: Fit, measures: pd.DataFrame) -> pd.DataFrame:
    """Each paid channel's total effect, split into the direct one and one through each measure.

    A measure's own ups and downs, apart from media, show how much it moves the KPI. Times the
    channel's effect on the measure, that is the indirect effect.
    """
    fit, rng, data = fit.thinned(1_000), np.random.default_rng(problem.seed), fit.data
    baseline = problem.baseline(fit.tuning)
    media = np.concatenate(
        [fit.response.weekly(c, x) for c, x in enumerate(data.exposure.swapaxes(0, 1))], 1
    )
    values, count = measures.to_numpy().T, len(data.channels)
    seen = ~np.isnan(values).any(axis=0)
    if (
        seen.sum() < (needed := count + len(values) + SPARE_WEEKS)
        or not np.ptp(values[:, seen], axis=1).all()
    ):
        raise InputError(
            f"{' and '.join(measures)} must vary and be measured in at least {needed} of the same "
            f"weeks, but there are {seen.sum()}. Add weeks, or use fewer measures."
        )
    series = np.broadcast_to(np.nan_to_num(values), (len(fit), *values.shape))
    by_media = np.stack(
        [
            regress(series[:, m], media, baseline, ~np.isnan(values[m]), rng)
            for m in range(len(values))
        ],
        1,
    )
    kpi = np.broadcast_to(data.kpi[0], (len(fit), len(data.weeks)))
    by_measure = regress(kpi, np.concatenate([series, media], axis=1), baseline, seen, rng)[
        :, : len(values)
    ]

    total = fit.contribution
    through = by_measure[..., None] * by_media * total[:, None]
    paths = [("total", None, total), ("direct", None, total - through.sum(axis=1))]
    paths.append(("indirect", None, through.sum(axis=1)))
    paths += [("through", name, through[:, m]) for m, name in enumerate(measures)]
    spend = data.channel_spend[data.paid]
    return pd.concat(
        pd.DataFrame(
            {"channel": data.paid_names, "effect": effect, "mediator": name}
            | summary("contribution", draws[:, data.paid])
            | summary("roi", draws[:, data.paid] / spend)
        )
        for effect, name, draws in paths
    )


def cross_effects(problem: Problem, fit: Fit) -> pd.DataFrame:
    """How much one result rises when another is a unit above what media and baseline explain."""
    fit, rng, data = fit.thinned(1_000), np.random.default_rng(problem.seed), fit.data
    surprise, everywhere = data.kpi - fit.media(data.exposure), np.ones(len(data.weeks), bool)
    baseline, rows = problem.baseline(fit.tuning), []
    for pair in problem.model.cross_effects:
        cause, other = (surprise[:, data.geos.index(name)] for name in (pair.cause, pair.to))
        slope = regress(other, cause[:, None], baseline, everywhere, rng)[:, 0]
        names = {"from_outcome": pair.cause, "to_outcome": pair.to}
        rows.append(names | {"kind": "association", **summary("slope", slope)})
    return pd.DataFrame(rows)
