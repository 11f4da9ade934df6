"""Whether chains have converged: rank-normalised R-hat, and bulk and tail effective sample sizes.

The measures and their limits are those of Vehtari et al. (2021), Bayesian Analysis 16(2).
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats

MAX_DIVERGENCES = 0.005


@dataclass(frozen=True)
class Target:
    """What a group of quantities must reach."""

    r_hat: float
    ess_bulk: float
    ess_tail: float


def diagnose(groups: Mapping[str, pd.DataFrame], chains: int) -> pd.DataFrame:
    """A row per quantity: its `group`, `name`, `r_hat`, `ess_bulk` and `ess_tail`.

    Each group has a column per quantity, with the chains' draws one after another.
    """
    # Importing it takes most of a second, which a program that only reads draws is spared.
    from arviz_stats.base import array_stats

    parts = []
    for group, draws in groups.items():
        if draws.empty:
            continue
        values: Floats = draws.to_numpy().reshape(chains, -1, draws.shape[1])
        axes = {"chain_axis": 0, "draw_axis": 1}
        columns = {
            "group": group,
            "name": draws.columns,
            "r_hat": array_stats.rhat(values, **axes),
            "ess_bulk": array_stats.ess(values, **axes),
            "ess_tail": array_stats.ess(values, method="tail", prob=(0.05, 0.95), **axes),
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)


def shortfalls(
    table: pd.DataFrame, targets: Mapping[str, Target], divergence_rate: float
) -> list[str]:
    """In words, the worst quantity of each group by each measure on which it misses its target."""
    found = []
    for group, rows in table.fillna({"r_hat": np.inf, "ess_bulk": 0, "ess_tail": 0}).groupby(
        "group", sort=False
    ):
        target, own = targets[str(group)], rows.set_index("name")
        if (r_hat := own["r_hat"].max()) > target.r_hat:
            found.append(f"the chains disagree on {own['r_hat'].idxmax()} (R-hat {r_hat:.3f})")
        for measure, where in (("ess_bulk", ""), ("ess_tail", " in its tails")):
            if (ess := own[measure].min()) < getattr(target, measure):
                found.append(f"{own[measure].idxmin()} has only {ess:.0f} effective draws{where}")
    if divergence_rate > MAX_DIVERGENCES:
        found.append(f"{divergence_rate:.1%} of draws diverge")
    return found
