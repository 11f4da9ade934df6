"""Each channel's contribution as its spend is scaled, draw by draw."""

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.model.posterior import Fit

DRAWS = 500
MULTIPLIERS = np.r_[np.arange(21) / 10, 2.5, 3.0]
MAX_GEO_ROWS = 2_000_000


def representative(fit: Fit) -> Fit:
    """Up to DRAWS draws: of many random picks, the one whose mean contributions are nearest the fit's."""
    rng, count = np.random.default_rng(0), min(DRAWS, len(fit))
    picks = np.sort([rng.choice(len(fit), count, replace=False) for _ in range(200)])
    gaps = np.abs(fit.share[picks].mean(axis=1) / fit.share.mean(axis=0) - 1).max(axis=1)
    return fit.select(picks[gaps.argmin()])


def beyond_observed(spend: Floats, multipliers: Floats) -> Floats:
    """Whether over a tenth of a series' active weeks would exceed the most that it ever spent."""
    active = spend[spend > 0]
    return multipliers * np.quantile(active, 0.9) > active.max() if len(active) else multipliers > 1


def response_grid(fit: Fit) -> dict[str, pd.DataFrame]:
    """The table `response_grid` and, for a geo model under the size cap, `response_grid_by_geo`."""
    fit, data = representative(fit), fit.data
    baseline = np.concatenate([chunk.base().sum(axis=2) for chunk in fit.chunks()])
    spend = data.spend[:, data.paid].swapaxes(0, 1)
    effects = np.array(
        [fit.response.totals(c, data.exposure[:, c], MULTIPLIERS) for c in data.paid]
    )

    def table(effects: Floats, spend: Floats, baseline: Floats) -> pd.DataFrame:
        channel, draw, geo, step = np.indices(effects.shape, np.int32).reshape(4, -1)
        beyond = np.array([[beyond_observed(row, MULTIPLIERS) for row in own] for own in spend])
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
