"""Why the KPI changed on a year before, as parts that add up to the actual change."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.model.data import MixData
from mmm_pipeline.model.posterior import Posterior

from .calendar import a_year_before, week_shares
from .periods import carried

KEYS = ["grain", "period", "period_start"]
TREND_WEEKS = 13
"""The baseline also follows passing shocks. What is quicker than about this counts as unexplained."""


def split_change(contribution: Floats, volume: Floats) -> tuple[Floats, Floats]:
    """A change in contribution as the parts due to volume and to the return on each unit of it.

    Both arguments are [before, now] along their first axis. The change in volume is valued at the
    two periods' pooled return, so a channel that starts or stops is put down to volume alone.
    """
    both = volume.sum(axis=0)
    pooled = np.divide(contribution.sum(axis=0), both, out=np.zeros(both.shape), where=both > 0)
    change = contribution[1] - contribution[0]
    by_volume = np.where(volume.all(axis=0), (volume[1] - volume[0]) * pooled, change)
    return by_volume, change - by_volume


def trend(weekly: Floats) -> Floats:
    """The slow part of each row: a local linear regression, which keeps its slope at the ends."""
    distance = np.arange(weeks := weekly.shape[-1]) - np.arange(weeks)[:, None]
    near = np.exp(-0.5 * (distance / TREND_WEEKS) ** 2)
    first, second = ((near * distance**power).sum(axis=1, keepdims=True) for power in (1, 2))
    weights = near * (second - distance * first)
    return weekly @ (weights / weights.sum(axis=1, keepdims=True)).T


def due_to(
    posterior: Posterior, contributions: pd.DataFrame, kpi: Floats, periods: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """The tables `due_to` and, with geos, `due_to_by_geo`. `kpi` is series × weeks as in the files.

    A period is left out unless the KPI is known on all its days, and on those a year before.
    """
    data, blank = posterior.data, np.isnan(kpi).any(axis=0)
    earlier = a_year_before(periods)
    shares = np.array([week_shares(side, data.weeks) for side in (earlier, periods)])
    known = (earlier["first_day"] >= data.weeks[0]) & ~shares[:, blank].any(axis=(0, 1))
    if not known.any():
        return {}
    daily = _by_day(data, kpi)
    actual = np.array([_totals(daily, side[known], data.weeks[0]) for side in (earlier, periods)])
    periods, shares = periods.loc[known, KEYS], shares[..., known.to_numpy()]

    parts = dict(_changes(posterior, contributions, shares))
    parts["unexplained", "unexplained", None] = actual[1] - actual[0] - sum(parts.values())
    names = pd.DataFrame(list(parts), columns=["kind", "component", "cause"])
    changes = np.stack(list(parts.values()), axis=-1)

    def table(keys: pd.DataFrame, before: Floats, change: Floats) -> pd.DataFrame:
        rows = keys.assign(kpi_before=before.ravel()).merge(names, "cross")
        return rows.assign(change=change.ravel())

    tables = {"due_to": table(periods, actual[0].sum(axis=0), changes.sum(axis=0))}
    if data.by_geo:
        keys = pd.DataFrame({"geo": data.geos}).merge(periods, "cross")
        tables["due_to_by_geo"] = table(keys, actual[0], changes)
    return tables


def _by_day(data: MixData, kpi: Floats) -> Floats:
    """Series × days of the KPI. A month keeps its own total, which a week that it shares would blur."""
    daily = np.repeat(kpi / 7, 7, axis=1)
    for at in np.flatnonzero(data.weeks_per_period > 1):
        days, first = 7 * data.weeks_per_period[at], np.flatnonzero(data.periods[at])[0]
        start = round(7 * (first + 1) - days * data.periods[at, first])
        daily[:, start : start + round(days)] = data.observed[:, [at]] / 7
    return daily


def _totals(daily: Floats, periods: pd.DataFrame, origin: pd.Timestamp) -> Floats:
    """Series × periods, from series × the days since `origin`."""
    first, last = ((periods[end] - origin).dt.days for end in ("first_day", "last_day"))
    return np.column_stack(
        [daily[:, a : b + 1].sum(axis=1) for a, b in zip(first, last, strict=True)]
    )


def _changes(
    posterior: Posterior, contributions: pd.DataFrame, shares: Floats
) -> Iterator[tuple[tuple[str, str, str | None], Floats]]:
    """Series × periods of the change in each of the model's parts, by kind, component and cause."""
    data, lag_weights = posterior.data, posterior["adstock_weights"].mean(axis=0)
    series, amounts = "outcome" if data.by_outcome else "geo", data.media.amounts
    for (kind, name), rows in contributions.groupby(["kind", "component"], sort=False):
        weekly = rows.pivot(index=series, columns="week", values="contribution")
        weekly = weekly.loc[list(data.series)].to_numpy()
        both = (trend(weekly) if kind == "baseline" else weekly) @ shares
        if kind not in ("paid", "organic"):
            yield (kind, "trend" if kind == "baseline" else name, None), both[1] - both[0]
            continue
        # Spend counts in the weeks in which it acts, as its contribution does.
        at = data.channels.index(name)
        acting = carried(data.per_series(amounts[:, at]), lag_weights[[at]])[0]
        by_volume, by_return = split_change(both, acting @ shares)
        yield (kind, name, "spend" if kind == "paid" else "activity"), by_volume
        yield (kind, name, "effectiveness"), by_return
