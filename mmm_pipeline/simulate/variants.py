"""Simulated businesses for the templates beyond the plain mix model."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .worlds import World, smooth, world


def funnel(
    seed: int, weeks: int = 156, channels: int = 3, every: int = 1
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A table with `visits` between spend and the KPI, and each channel's true ROI by path.

    Visits are measured in one week of `every`.
    """
    base, rng = world(seed, weeks, channels=channels, noise=0.012), np.random.default_rng([seed, 1])
    through = rng.uniform(0.1, 0.9, channels)
    worth, level = 4.0, base.rest.mean()
    own = 0.03 * level * smooth(rng, 0.3, weeks)
    visits = (0.4 * level + own + through @ base.contributions()[:, 0]) / worth
    table = replace(base, rest=base.rest + own).frame()
    table["visits"] = np.where(np.arange(weeks) % every == 0, visits, np.nan)
    truth = {"total": base.roi, "direct": base.roi * (1 - through), "indirect": base.roi * through}
    return table, pd.DataFrame(truth)


def two_products(
    seed: int, weeks: int = 156, channels: int = 3
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A table with the results `standard` and `premium`, and each channel's true ROI for each."""
    base, rng = world(seed, weeks, channels=channels), np.random.default_rng([seed, 2])
    other: World = world(seed + 10_000, weeks, channels=channels)
    split = rng.uniform(0.15, 0.85, channels)
    effects = base.contributions()[:, 0]
    # One product's good week is partly the other's loss.
    switched = 0.008 * base.rest.mean() * rng.standard_normal(weeks)
    table = base.frame().drop(columns="kpi")
    table["standard"] = 0.6 * base.rest[0] + split @ effects + switched
    premium = other.rest[0] + 0.6e6 * (other.price[0] - base.price[0]) / 20
    table["premium"] = 0.4 * premium + (1 - split) @ effects - switched
    return table, pd.DataFrame({"standard": base.roi * split, "premium": base.roi * (1 - split)})


def lead_account(
    seed: int, days: int = 98, change_at: int = 77, effect: float = -4.0
) -> pd.DataFrame:
    """Daily cost and leads of an account whose cost per lead drifts, then shifts by `effect`."""
    rng, day = np.random.default_rng(seed), np.arange(days)
    price = (
        30
        + 0.06 * day
        + 1.5 * (day % 7 > 4)
        + 0.7 * smooth(rng, 0.6, days)
        + effect * (day >= change_at)
    )
    leads = rng.poisson(60, days)
    dates = pd.date_range("2025-03-03", periods=days)
    return pd.DataFrame({"date": dates, "cost": price * leads, "leads": leads})
