"""Effects beyond a channel's total: how it changed, the frequency that suits it, and the levers'."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats, summary
from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.model.terms import frequency, levers
from mmm_pipeline.model.terms.changing_effect import changing_channels

FREQUENCIES = 41
NUDGE = 1.01


def effect_over_time(posterior: Posterior) -> pd.DataFrame:
    """What the same exposure achieves in each week, relative to the channel's first week of it."""
    data, parts = posterior.data, []
    for name in changing_channels(posterior.problem):
        gain, first = posterior.gain(name), data.media.only(name).exposure.any(axis=(0, 1)).argmax()
        assert gain is not None
        relative = gain[:, first:] / gain[:, [first]]
        parts.append(
            pd.DataFrame(
                {"week": data.weeks[first:], "channel": name, **summary("effect", relative)}
            )
        )
    return pd.concat(parts, ignore_index=True)


def frequency_table(posterior: Posterior) -> pd.DataFrame:
    """ROI if the same spend had bought one frequency throughout, within the range that was tried."""
    data, sample, parts = posterior.data, posterior.thinned(posterior.enough // 2), []
    for name, seen in data.frequency.items():
        at, usual = data.channels.index(name), frequency.usual_frequency(data, name)
        least, most = np.quantile(seen[seen > 0], [0.01, 0.99])
        grid = np.unique(np.geomspace(least, most, FREQUENCIES))
        response, exposure = (
            sample.response(name, data.weeks),
            data.per_series(data.media.exposure[:, at]),
        )
        per_unit, everywhere = (
            1 / data.per_series(posterior.problem.scales.exposure_unit[:, at]),
            np.ones(exposure.shape),
        )
        totals = [
            replace(response, efficiency=per_unit * sample.quality(name, np.log(value / usual)))
            .totals(exposure, [1.0], everywhere)
            .sum(axis=(1, 2))
            for value in grid
        ]
        roi = np.transpose(totals) / data.channel_spend[at]
        columns = {
            "channel": name,
            "frequency": grid,
            "usual_frequency": usual,
            **summary("roi", roi),
        }
        chance = np.bincount(roi.argmax(axis=1), minlength=len(grid)) / len(roi)
        best = np.arange(len(grid)) == roi.mean(axis=0).argmax()
        parts.append(pd.DataFrame(columns | {"chance_best": chance, "is_best": best}))
    return pd.concat(parts, ignore_index=True)


def lever_effect(posterior: Posterior, lever: str) -> Floats:
    """Draws × series × weeks: the KPI beyond what it would have been with the lever at its reference."""
    return -posterior.controls_increment(
        _with(posterior, lever, levers.reference(posterior.problem, lever))
    )


def lever_table(posterior: Posterior) -> pd.DataFrame:
    """Each lever's contribution, and its elasticity: the percent change in the KPI for 1% more of it."""
    data, sample, rows = posterior.data, posterior.thinned(posterior.enough), []
    for name in data.levers:
        values, total = levers.history(data, name), data.kpi.sum()
        effect = lever_effect(sample, name).sum(axis=(1, 2))
        nudged = sample.controls_increment(_with(posterior, name, NUDGE * values)).sum(axis=(1, 2))
        low, high = np.quantile(effect, [0.05, 0.95])
        rows.append(
            {
                "lever": name,
                "average": values.mean(),
                "reference": levers.reference(posterior.problem, name).mean(),
            }
            | {"contribution": effect.mean(), "contribution_q05": low, "contribution_q95": high}
            | {"contribution_share": effect.mean() / total}
            | summary("elasticity", np.log1p(nudged / total) / np.log(NUDGE))
        )
    return pd.DataFrame(rows)


def _with(posterior: Posterior, lever: str, values: Floats) -> Floats:
    controls = posterior.data.controls.copy()
    controls[:, posterior.data.control_names.index(lever)] = values
    return controls
