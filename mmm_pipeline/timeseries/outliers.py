"""The one rule for outliers: a period that all the others, seasons and peaks included, fail to predict."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg

from mmm_pipeline.arrays import Floats

from .kernels import demand_kernels, harmonics, standardised

OUTLIER_SDS = 3.5
ROUNDS, UPDATES = 4, 12
FEWEST_WEEKS = 13
LEAST_GAP = 0.02
"""In logs. A smaller miss is not worth an analyst's look, however regular the KPI."""
LEAST_VARIANCE = 1e-3
"""Relative to the noise's. A kernel that reached zero could never come back."""


class Screening(NamedTuple):
    outlier: Floats
    """Series × periods."""
    cleaned: Floats
    """The values, with each outlier replaced by what the other periods predict."""
    variances: Floats
    """Each kernel's variance, relative to the noise's."""


def screen(
    values: Floats, noise: Floats, kernels: Floats, known: Floats | bool = False
) -> Screening:
    """Fit a Gaussian process to series × periods, and find the periods that it cannot predict.

    The covariance is that of the `noise` plus the `kernels` (kernels × periods × periods), with
    sizes by restricted maximum likelihood. An outlier lies over OUTLIER_SDS robust standard
    deviations from its leave-one-out prediction. Cells marked `known` are outliers already.
    """
    parts = np.concatenate([noise[None], kernels])
    outlier, cleaned = np.broadcast_to(known, values.shape).copy(), values.copy()
    variances = np.r_[1.0, np.full(len(kernels), 0.3)]
    for _ in range(ROUNDS):
        precision = _precision(parts, variances)
        cleaned = _imputed(values, outlier, precision)
        for _ in range(UPDATES):
            variances = _updated(variances, parts, precision, cleaned)
            precision = _precision(parts, variances)
        cleaned = _imputed(values, outlier, precision)
        # The miss of a cell that is set aside is against its own value, not its replacement.
        score = np.abs(cleaned @ precision + (values - cleaned) * precision.diagonal())
        score /= np.sqrt(precision.diagonal())
        spread = np.maximum(1.4826 * np.median(score, axis=1), 0.5 * score.mean(axis=1))
        score /= spread[:, None] + 1e-300
        # An outlier also spoils the predictions of other periods, so the worst go first.
        worst = np.where(outlier, 0, score).max(axis=1, keepdims=True)
        found = (score > OUTLIER_SDS) & (outlier | (score >= 0.7 * worst)) | known
        if (found == outlier).all():
            break
        outlier = found
    return Screening(outlier, _imputed(values, outlier, precision), variances[1:])


def outlying_weeks(kpi: pd.Series) -> pd.Series:
    """The weeks of a KPI that `screen` finds from the KPI alone, and how far each is from its prediction."""
    known, weeks = kpi.notna().to_numpy(), pd.DatetimeIndex(kpi.index)
    if known.sum() < FEWEST_WEEKS or not kpi.max() > kpi.min() >= 0:
        return kpi.iloc[:0]
    # The offset lets a week of zero have a logarithm.
    offset = 0.1 * kpi.rolling(13, center=True, min_periods=1).mean()[known] + 1e-3 * kpi.mean()
    logs, seen = np.log(kpi[known] + offset).to_numpy(), np.eye(len(kpi))[known]
    waves = harmonics(weeks, np.arange(1, 3))
    kernels = [standardised(k, seen) for k in (*demand_kernels(weeks, 2).values(), waves.T @ waves)]
    # A trace of noise keeps the algebra sound when a KPI is exactly regular, as a typed-in one can be.
    jitter = 1e-3 * np.random.default_rng(0).standard_normal(len(logs))
    found = screen(
        (logs + jitter)[None], np.eye(len(logs)), np.array(kernels)[:, known][..., known]
    )
    large = np.abs(logs - found.cleaned[0]) > LEAST_GAP
    return (kpi[known] + offset - np.exp(found.cleaned[0]))[found.outlier[0] & large]


def _precision(parts: Floats, variances: Floats) -> Floats:
    """The inverse covariance, with a flat prior on the series' level."""
    inverse = linalg.inv(np.tensordot(variances, parts, 1), assume_a="pos", check_finite=False)
    level = inverse.sum(axis=0)
    return inverse - np.outer(level, level) / level.sum()


def _updated(variances: Floats, parts: Floats, precision: Floats, values: Floats) -> Floats:
    """One minorise-maximise step (Zhou et al. 2019), with each series on its own scale."""
    pull = values @ precision
    pull /= np.sqrt((pull * values).mean(axis=1, keepdims=True) + 1e-300)
    flat = parts.reshape(len(parts), -1)
    seen, expected = flat @ (pull.T @ pull).ravel() / len(pull), flat @ precision.ravel()
    variances = variances * (seen.clip(1e-12) / expected.clip(1e-12)) ** 0.8
    return (variances / variances[0]).clip(LEAST_VARIANCE, 1e4)


def _imputed(values: Floats, outlier: Floats, precision: Floats) -> Floats:
    cleaned = values.copy()
    for series in np.flatnonzero(outlier.any(axis=1)):
        own = outlier[series]
        pull = (values[series] @ precision)[own]
        cleaned[series, own] -= np.linalg.solve(precision[np.ix_(own, own)], pull)
    return cleaned
