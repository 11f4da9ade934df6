"""The KPI by week as a sum of parts, and how closely their sum follows it."""

from collections import defaultdict

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats, summary
from mmm_pipeline.model.grain import left_out_weeks
from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.panel.roles import NATIONAL
from mmm_pipeline.timeseries.kernels import PEAKS, SEASONAL

from .effects import lever_effect

type Parts = dict[tuple[str, str], Floats]
"""Series × weeks of posterior means, by kind and component."""


def decomposition(posterior: Posterior, reported: Floats) -> dict[str, pd.DataFrame]:
    """The tables `contributions` and `fitted`. The first adds up to the second's mean.

    `reported` is series × weeks of the KPI in the files.
    """
    data, sample = posterior.data, posterior.thinned(posterior.enough)
    box_cox, scales = sample.baseline.box_cox, posterior.problem.scales
    process = sample.baseline.smooth()
    base = scales.unit * box_cox.baseline(box_cox.demand(process, scales.log_size), scales.log_size)

    media: Parts = {}
    followed = np.zeros(base.shape)
    for at, name in enumerate(data.channels):
        weekly = sample.weekly(data.media, name)
        followed += np.expm1(sample["log_inflation"][:, at, None, None]) * weekly
        mean, kind = weekly.mean(axis=0), "paid" if data.channel_spend[at] else "organic"
        media[kind, name] = mean * posterior.contribution[:, at].mean() / mean.sum()
    expected = (base + followed).mean(axis=0) + sum(media.values())
    # Where the causal effect may exceed what the KPI shows, the baseline gives way but stays positive.
    without_media = np.where(
        followed > 0, base + followed, base * np.exp((followed / base).clip(-30, 0))
    )

    parts = _baseline_parts(sample, process)
    parts |= {("lever", name): lever_effect(sample, name).mean(axis=0) for name in data.levers}
    unfitted = _unfitted(posterior, reported - expected)
    rest = expected - sum(parts.values()) - sum(media.values())
    parts = {("baseline", "baseline"): rest} | parts | unfitted | media

    shift = sum(unfitted.values(), np.zeros(expected.shape)).sum(axis=0)
    aside = posterior.setup.tuning.set_aside[:, data.period_of_week].any(
        axis=0
    ) | ~data.periods.any(axis=0)
    fitted = {"week": data.weeks, "observed": reported.sum(axis=0), "set_aside": aside}
    fitted |= summary("kpi", _predicted(sample, process) + shift) | {
        "kpi_mean": expected.sum(axis=0) + shift
    }
    fitted |= summary("baseline", without_media.sum(axis=1))
    return {"contributions": _long(posterior, parts), "fitted": pd.DataFrame(fitted)}


def _baseline_parts(sample: Posterior, process: Floats) -> Parts:
    """Seasons, events and controls, in the KPI's units.

    They add up on the baseline's transformed scale, so each gets its share of their joint effect.
    """
    design, baseline, scales = sample.setup.design, sample.baseline, sample.problem.scales
    coefficients, zero = baseline.split.coefficients.mean(axis=0), np.zeros(process.shape[1:])
    parts: Parts = defaultdict(zero.copy, {("seasonality", "seasonality"): zero.copy()})
    for at, feature in enumerate(design.features):
        if feature.kind not in ("baseline", "lever"):
            parts[feature.kind, feature.name] += coefficients[:, at, None] * design.values[:, at]
    for kernel, wander in baseline.mean_wander().items():
        if kernel in SEASONAL:
            parts["seasonality", "recurring peaks" if kernel in PEAKS else "seasonality"] += wander
    half_way = baseline.box_cox.demand(process - sum(parts.values()) / 2, scales.log_size)
    slope = scales.unit * baseline.box_cox.baseline_by_process(half_way, scales.log_size).mean(
        axis=0
    )
    return {key: slope * part for key, part in parts.items()}


def _unfitted(posterior: Posterior, miss: Floats) -> Parts:
    """What the model leaves unexplained in the weeks that it did not learn from."""
    data = posterior.data
    weeks = {
        "outliers": posterior.setup.tuning.set_aside[:, data.period_of_week]
        & data.periods.any(axis=0),
        "weeks left out": left_out_weeks(data.weeks, posterior.problem.model.leave_out),
    }
    return {
        ("set_aside", name): np.nan_to_num(miss) * own for name, own in weeks.items() if own.any()
    }


def _predicted(sample: Posterior, process: Floats) -> Floats:
    """Draws × weeks of the national KPI with fresh noise."""
    data, baseline, scales = sample.data, sample.baseline, sample.problem.scales
    noise = baseline.noise(len(data.weeks), np.random.default_rng(0))
    demand = baseline.box_cox.demand(process + noise, scales.log_size)
    media = sample.apparent(data.media, baseline.box_cox.media_scale(demand, scales.log_size))
    return (scales.unit * baseline.box_cox.baseline(demand, scales.log_size) + media).sum(axis=1)


def _long(posterior: Posterior, parts: Parts) -> pd.DataFrame:
    data, values = posterior.data, np.stack(list(parts.values()), axis=1)
    series, part, week = np.indices(values.shape).reshape(3, -1)
    names, (kinds, components) = np.array(data.series)[series], np.array(list(parts)).T
    return pd.DataFrame(
        {
            "week": data.weeks[week],
            "geo": NATIONAL if data.by_outcome else names,
            "outcome": names if data.by_outcome else None,
            "kind": kinds[part],
            "component": components[part],
            "contribution": values.ravel(),
        }
    )
