"""What each channel returned inside the window, and what the model implies for the lift tests."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats, summary
from mmm_pipeline.inference.convergence import diagnose
from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.model.terms.demand_led import suspicion

STEP = 0.01


def roi_table(
    posterior: Posterior, parents: Mapping[str, Sequence[str]] | None = None
) -> pd.DataFrame:
    """A row per channel, or with `parents`, per sum of campaigns. An organic channel has no ROI."""
    data, problem, sample = posterior.data, posterior.problem, posterior.thinned(posterior.enough)
    rows = parents or {name: [name] for name in data.channels}
    summed = data.summing(rows.values())
    spend, contribution = data.channel_spend @ summed, posterior.contribution @ summed
    per_spend = 1 / np.where(spend > 0, spend, np.nan)
    ends = [
        sample.totals(data.media, name, [1 - STEP, 1 + STEP]).sum(axis=1) for name in data.channels
    ]
    marginal = np.diff(ends, axis=2)[..., 0].T @ summed * per_spend / (2 * STEP)
    roi, (low, high) = contribution * per_spend, np.quantile(contribution, [0.05, 0.95], axis=0)
    # The mean of 1 / ROI is ruled by the draws nearest zero, so cost is given by its median.
    cost = np.quantile(1 / roi, [0.5, 0.05, 0.95], axis=0)
    chains = len(posterior.chains.points) if posterior.chains else 1
    mixing = diagnose({"roi": pd.DataFrame(contribution, columns=list(rows))}, chains)
    table = {
        "channel": list(rows),
        "kind": np.where(spend > 0, "paid", "organic"),
        "part_of": [None if parents else problem.parent_of(name) for name in rows],
        "spend": spend,
        "contribution": contribution.mean(axis=0),
        "contribution_q05": low,
        "contribution_q95": high,
        "contribution_share": contribution.mean(axis=0) / data.kpi.sum(),
        **summary("roi", roi),
        "roi_sd": roi.std(axis=0),
        **summary("marginal_roi", marginal),
        **{
            f"cost_per_outcome_{n}": row
            for n, row in zip(("median", "q05", "q95"), cost, strict=True)
        },
        **summary("value_roi", roi * (data.unit_value or np.nan)),
        "follows_demand": np.nan_to_num(
            (suspicion(problem) * data.channel_spend) @ summed * per_spend
        ),
        "ess_bulk": mixing["ess_bulk"],
        "r_hat": mixing["r_hat"],
    }
    return pd.DataFrame(table)


def roi_by_series(posterior: Posterior) -> pd.DataFrame:
    """ROI by geo over that geo's spend, or by result over all spend."""
    data, sample, parts = posterior.data, posterior.thinned(posterior.enough), []
    for at, name in zip(data.paid, data.paid_names, strict=True):
        effect = sample.totals(data.media, name, [1.0])[..., 0]
        effect *= posterior.contribution[:, at].mean() / effect.sum(axis=1).mean()
        spend = data.per_series(data.media.spend[:, at].sum(axis=1))
        ratio = effect / np.where(spend > 0, spend, np.nan)
        columns = {"spend": spend, "contribution": effect.mean(axis=0), **summary("roi", ratio)}
        keys = {"channel": name, "outcome" if data.by_outcome else "geo": data.series}
        parts.append(pd.DataFrame(keys | columns))
    return pd.concat(parts, ignore_index=True)


def lift_table(posterior: Posterior) -> pd.DataFrame:
    """Each test, whether it was used, and the lift that the fitted model implies for it."""
    rows = []
    for measured in posterior.problem.tests:
        test, contrast = measured.test, measured.contrast
        implied: Floats = posterior.increment(*contrast) if contrast else np.full(1, np.nan)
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
