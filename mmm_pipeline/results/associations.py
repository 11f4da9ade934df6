"""How other series move with the KPI: intermediate measures, and one result with another.

The fit gives each channel's total effect. For each of its draws, the regressions here use that
draw's response curves and the same kind of baseline, and draw their own coefficients exactly.
"""

import numpy as np
import pandas as pd
from scipy import linalg, special

from mmm_pipeline.arrays import Floats, summary
from mmm_pipeline.errors import InputError
from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.model.setup import Setup

WANDER_RATIOS = np.r_[0, np.geomspace(0.01, 100, 9)]
SPARE_WEEKS = 8
FAINT = 0.05
"""A channel counts as off while its effect is below this share of its greatest."""


def regress(
    target: Floats, terms: Floats, setup: Setup, seen: Floats, rng: np.random.Generator
) -> Floats:
    """A draw of the coefficients of draws × terms × periods, for each draw's target.

    Only the `seen` periods count. The wander's size is averaged over by restricted likelihood.
    """
    centred, design, variances = linalg.helmert(seen.sum()), setup.design, setup.tuning.variances
    kernel = np.tensordot(variances / variances.sum(), design.observed_kernels, 1)
    wander, noise = (
        centred @ matrix[np.ix_(seen, seen)] @ centred.T
        for matrix in (kernel, design.noise_covariance(setup.tuning.noise))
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


def _media(sample: Posterior) -> Floats:
    """Draws × series × channels × periods of media's effect, were each week's demand its usual."""
    data, scale = sample.data, sample.usual_media_scale
    return (
        np.stack([sample.weekly(data.media, name, scale) for name in data.channels], 2)
        @ data.periods.T
    )


def mediation(posterior: Posterior, measures: pd.DataFrame) -> pd.DataFrame:
    """Each paid channel's total effect, split into the direct one and one through each measure.

    A measure's own ups and downs, apart from media, show how much it moves the KPI. Times the
    channel's effect on the measure, that is the indirect effect. A channel that was off whenever
    the measures were taken has its total alone.
    """
    fit, data, setup = posterior.thinned(1_000), posterior.data, posterior.setup
    media, rng = _media(fit)[:, 0], np.random.default_rng(posterior.problem.seed)
    weekly, count = measures.to_numpy().T, len(data.channels)
    unusable = (np.isnan(weekly) @ data.periods.T > 0) | setup.tuning.set_aside
    values = np.where(unusable, np.nan, np.nan_to_num(weekly) @ data.periods.T)
    seen = np.isfinite(values.sum(axis=0))
    if (
        seen.sum() < (needed := count + len(values) + SPARE_WEEKS)
        or not np.ptp(values[:, seen], axis=1).all()
    ):
        raise InputError(
            f"{' and '.join(measures)} must vary and be measured in at least {needed} of the same "
            f"weeks, but there are {seen.sum()}. Add weeks, or use fewer measures."
        )
    effects = media.mean(axis=0)
    ran = effects[:, seen].max(axis=1) > FAINT * effects.max(axis=1)
    if not ran[data.paid].any():
        raise InputError(
            f"No paid channel ran in the weeks that have {' and '.join(measures)}. Add weeks in "
            "which one did, or choose the template mmm."
        )
    media = media[:, ran]
    series = np.broadcast_to(np.nan_to_num(values), (len(fit), *values.shape))
    by_media = np.stack(
        [
            regress(series[:, m], media, setup, ~np.isnan(values[m]), rng)
            for m in range(len(values))
        ],
        1,
    )
    kpi = np.broadcast_to(data.observed[0], (len(fit), len(data.periods)))
    by_measure = regress(kpi, np.concatenate([series, media], axis=1), setup, seen, rng)[
        :, : len(values)
    ]

    total, through = fit.contribution, np.full((len(fit), len(values), count), np.nan)
    through[..., ran] = by_measure[..., None] * by_media * total[:, None, ran]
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
    ).dropna(subset="roi_mean")


def cross_effects(posterior: Posterior) -> pd.DataFrame:
    """How much one result rises when another is a unit above what media and baseline explain."""
    sample, data, rows = posterior.thinned(1_000), posterior.data, []
    inflation = np.exp(sample["log_inflation"])[:, None, :, None]
    surprise = data.observed - (inflation * _media(sample)).sum(axis=2)
    seen = posterior.setup.tuning.set_aside.sum(axis=0) == 0
    rng = np.random.default_rng(posterior.problem.seed)
    for pair in posterior.problem.model.cross_effects:
        cause, other = (surprise[:, data.outcomes.index(name)] for name in (pair.cause, pair.to))
        slope = regress(other, cause[:, None], posterior.setup, seen, rng)[:, 0]
        names = {"from_outcome": pair.cause, "to_outcome": pair.to}
        rows.append(names | {"kind": "association", **summary("slope", slope)})
    return pd.DataFrame(rows)
