"""Each channel's contribution as its spend is scaled, draw by draw."""

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.model.posterior import Posterior

DRAWS = 500
MULTIPLIERS = np.r_[np.arange(21) / 10, 2.5, 3.0]
MAX_GEO_ROWS = 2_000_000


def representative(posterior: Posterior) -> Posterior:
    """Up to DRAWS draws: of many random picks, the one whose mean contributions are nearest the fit's."""
    rng, count = np.random.default_rng(0), min(DRAWS, len(posterior))
    picks = np.sort([rng.choice(len(posterior), count, replace=False) for _ in range(200)])
    ratios = posterior.share[picks].mean(axis=1) / posterior.share.mean(axis=0)
    gaps = np.abs(ratios - 1).max(axis=1)
    return posterior.select(picks[gaps.argmin()])


def beyond_observed(seen: Floats, asked: Floats) -> bool:
    """Whether over a tenth of the active weeks `asked` about exceed the most `seen` in any week."""
    return bool((asked > seen.max() * (1 + 1e-6)).sum() > 0.1 * (asked > 0).sum())


def response_grid(posterior: Posterior) -> dict[str, pd.DataFrame]:
    """The table `response_grid` and, for a geo model under the size cap, `response_grid_by_geo`."""
    posterior, data = representative(posterior), posterior.data
    every = np.array([posterior.totals(data.media, name, MULTIPLIERS) for name in data.channels])
    baseline = data.kpi.sum(axis=1) - every[..., MULTIPLIERS.tolist().index(1)].sum(axis=0)
    effects, spend = every[data.paid], data.media.spend[:, data.paid].swapaxes(0, 1)

    def table(effects: Floats, spend: Floats, baseline: Floats) -> pd.DataFrame:
        channel, draw, geo, step = np.indices(effects.shape, np.int32).reshape(4, -1)
        beyond = np.array(
            [[[beyond_observed(row, m * row) for m in MULTIPLIERS] for row in own] for own in spend]
        )
        columns = {
            "channel": pd.Categorical.from_codes(channel, data.paid_names),
            "geo": pd.Categorical.from_codes(geo, data.geos),
            "multiplier": MULTIPLIERS[step],
            "draw": draw,
            "spend": spend.sum(axis=2)[channel, geo] * MULTIPLIERS[step],
            "contribution": effects.ravel(),
            "baseline": baseline[draw, geo],
            "beyond_observed": beyond[channel, geo, step],
        }
        return pd.DataFrame(columns)

    totals = (
        effects.sum(2, keepdims=True),
        spend.sum(1, keepdims=True),
        baseline.sum(1, keepdims=True),
    )
    tables = {"response_grid": table(*totals).drop(columns="geo")}
    if data.by_geo and effects.size <= MAX_GEO_ROWS:
        tables["response_grid_by_geo"] = table(effects, spend, baseline)
    return tables
