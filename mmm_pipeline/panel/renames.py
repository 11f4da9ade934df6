"""Matching the rows of two downloads: by series and day, or by their amounts after a renaming.

Rows are frames with a `series`, a `scope`, a `start` and an `end` in days, and a `size`.
"""

import numpy as np
import pandas as pd

from mmm_pipeline.exports.arithmetic import PROOF, digits

RESTATED = 0.06
"""How far a renamed campaign's amounts may also have changed."""
EXACT = 0.005
MAX_PAIRED = 300
DAYS = 1 << 17


def meets(rows: pd.DataFrame, others: pd.DataFrame) -> pd.Series:
    """Which rows share a day with one of the `others` of their series."""
    codes = pd.factorize(np.concatenate([rows["series"], others["series"]]))[0] * DAYS
    own, theirs = codes[: len(rows)], codes[len(rows) :]
    starts = theirs + others["start"].to_numpy()
    order = np.argsort(starts)
    reached = np.r_[-1, np.maximum.accumulate((theirs + others["end"].to_numpy())[order])]
    latest = np.searchsorted(starts[order], own + rows["end"].to_numpy(), "right")
    return pd.Series(reached[latest] >= own + rows["start"].to_numpy(), rows.index)


def mismatch(one: pd.DataFrame, other: pd.DataFrame) -> float:
    """By what share two sets of rows differ, period by period."""
    before, after = _period_totals(one, other)
    return float((before - after).abs().sum() / max(before.sum(), after.sum(), 1e-9))


def period_ratios(one: pd.DataFrame, other: pd.DataFrame) -> pd.Series:
    """The `other` rows' total over the first's, in each period in which the first have an amount."""
    before, after = _period_totals(one, other)
    return (after / before)[before > 0]


def renamed_series(
    lost: pd.DataFrame, gained: pd.DataFrame, alike: bool, later: bool
) -> tuple[list[int], list[int]]:
    """The old series that go on under new names, and those names.

    If the files are `alike`, in that they share other rows, near amounts are enough. Otherwise, or
    between two accounts or geos, the amounts must be the same and the new file must reach `later`.
    """
    lost, gained = lost[lost["size"] > 0], gained[gained["size"] > 0]
    old_names: list[int] = []
    new_names: list[int] = []
    near = [
        rows[rows["scope"].isin(other["scope"])] for rows, other in ((lost, gained), (gained, lost))
    ]
    if alike and len(near[0]) and max(rows["series"].nunique() for rows in near) <= MAX_PAIRED:
        old, new = _by_period(*near)
        scopes = [rows.groupby("series")["scope"].first() for rows in near]
        for series in old.columns[old.any()]:
            free = new.loc[
                :,
                (scopes[1][new.columns] == scopes[0][series]).to_numpy()
                & ~new.columns.isin(new_names),
            ]
            distance = free.sub(old[series], axis=0).abs().sum() / old[series].sum()
            if distance.min() <= RESTATED:
                old_names.append(series)
                new_names.append(distance.idxmin())
    # Campaigns that were merged or divided, or an account with a new name, match only in their sum.
    for sides, close in ((near, alike), ((lost, gained), False)):
        one, other = (
            rows[~rows["series"].isin(done)]
            for rows, done in zip(sides, (old_names, new_names), strict=True)
        )
        if len(one) and len(other):
            gap, evidence = (
                mismatch(one, other),
                digits(one.groupby("start")["size"].sum().to_numpy()),
            )
            if (close and gap <= RESTATED) or (later and gap <= EXACT and evidence >= PROOF / 2):
                old_names += list(one["series"].unique())
                new_names += list(other["series"].unique())
    return old_names, new_names


def _period_totals(one: pd.DataFrame, other: pd.DataFrame) -> list[pd.Series]:
    return [side.sum(axis=1) for side in _by_period(one.assign(series=0), other.assign(series=0))]


def _by_period(one: pd.DataFrame, other: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both as periods × series, in the periods of the coarser. The two outer ones may be incomplete,
    and are left out if enough remain."""
    coarser = max(one, other, key=lambda rows: (rows["end"] - rows["start"]).max())
    starts = np.union1d(coarser["start"], [min(one["start"].min(), other["start"].min())])
    if (coarser["end"] == coarser["start"]).all():
        starts = np.union1d(one["start"], other["start"])
    inner = range(1, len(starts) - 1) if len(starts) > 3 else range(len(starts))
    first, second = (
        rows.groupby([np.searchsorted(starts, rows["start"], "right") - 1, "series"])["size"]
        .sum()
        .unstack(fill_value=0)
        .reindex(inner, fill_value=0)
        for rows in (one, other)
    )
    return first, second
