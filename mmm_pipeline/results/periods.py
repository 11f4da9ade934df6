"""ROI and contribution by month, quarter and year, nationally and by geo, with ranges from draws."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import correlate1d

from mmm_pipeline.arrays import Floats, summary, times
from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.panel.roles import NATIONAL

from .calendar import week_shares

WINDOW = "window"


def carried(amounts: Floats, lag_weights: Floats) -> Floats:
    """Adstock: geos × weeks of `amounts` carried forward by draws × lags, as draws × geos × weeks."""
    padded = np.pad(amounts, ((0, 0), (lag_weights.shape[1] - 1, 0)))
    earlier = sliding_window_view(padded, lag_weights.shape[1], axis=1)[..., ::-1]
    return np.tensordot(lag_weights, earlier, (1, 2))


def earned(effect: Floats, exposure: Floats, lag_weights: Floats) -> Floats:
    """Each week's `effect` (draws × geos × weeks), handed back to the weeks whose media caused it.

    With adstock a[t] = Σ w[l] x[t - l], week s earns x[s] Σ w[l] effect[s + l] / a[s + l]. So the
    weeks' earnings add up to the same total as their effects.
    """
    adstock = carried(exposure, lag_weights)
    per_unit = np.divide(effect, adstock, out=np.zeros(effect.shape), where=adstock > 0)
    from_first_lag = -(lag_weights.shape[1] // 2)
    for draw, weights in enumerate(lag_weights):
        per_unit[draw] = correlate1d(
            per_unit[draw], weights, mode="constant", origin=from_first_lag
        )
    return exposure * per_unit


@dataclass(frozen=True)
class Returns:
    """One channel or a sum of channels. Arrays end in places × periods; the first place is national."""

    spend: Floats
    contribution: Floats
    """By draw, as is `earned`."""
    earned: Floats

    def __add__(self, other: Self) -> Self:
        return type(self)(*(vars(self)[name] + value for name, value in vars(other).items()))

    def columns(self) -> dict[str, Floats]:
        contribution = summary("contribution", self.contribution)
        return {
            "spend": self.spend.ravel(),
            "contribution": contribution.pop("contribution_mean"),
            **contribution,
            "earned": self.earned.mean(axis=0).ravel(),
            **summary("roi", self.earned / np.where(self.spend > 0, self.spend, np.nan)),
        }


def roi_by_period(posterior: Posterior, periods: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The tables `roi_by_period`, `roi_by_period_totals` and, with geos, `roi_by_period_and_geo`."""
    data, sample = posterior.data, posterior.thinned(posterior.enough)
    first, last = periods["first_day"].min(), periods["last_day"].max()
    window = {"grain": WINDOW, "period_start": first, "first_day": first, "last_day": last}
    periods = pd.concat([pd.DataFrame([window | {"complete": True}]), periods], ignore_index=True)
    shares = week_shares(periods, data.weeks)
    keys = pd.DataFrame({"geo": [NATIONAL, *data.geos * data.by_geo]}).merge(periods, "cross")

    def by_place(weekly: Floats) -> Floats:
        by_geo = times(weekly, shares)
        national = by_geo.sum(axis=-2, keepdims=True)
        return np.concatenate([national, by_geo], axis=-2) if data.by_geo else national

    # The total of all paid media has no channel's name.
    summed = {None: data.paid_names} | posterior.problem.campaigns
    rows, sums = [], dict[str | None, Returns]()
    for at, name in enumerate(data.channels):
        effect = sample.weekly(data.media, name)
        # The mean is that of all draws, so that the periods add up to `roi`.
        effect *= posterior.contribution[:, at].mean() / effect.sum(axis=(1, 2)).mean()
        exposure = data.per_series(data.media.exposure[:, at])
        own = Returns(
            by_place(data.media.spend[:, at]),
            by_place(effect),
            by_place(earned(effect, exposure, sample["adstock_weights"][:, at])),
        )
        rows.append(keys.assign(channel=name, **own.columns()))
        for total, parts in summed.items():
            if name in parts:
                sums[total] = sums[total] + own if total in sums else own

    table = pd.concat(rows, ignore_index=True).query("grain != @WINDOW")
    national = table["geo"] == NATIONAL
    totals = [keys.assign(channel=name, **total.columns()) for name, total in sums.items()]
    return {
        "roi_by_period": table[national].drop(columns="geo"),
        "roi_by_period_totals": pd.concat(totals, ignore_index=True),
    } | ({"roi_by_period_and_geo": table[~national]} if data.by_geo else {})
