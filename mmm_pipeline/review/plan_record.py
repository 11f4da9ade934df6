"""How far the plans that were published earlier were followed, and whether their gain still holds."""

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats, summary
from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.panel.roles import NATIONAL
from mmm_pipeline.planning.usual import year_before

KEPT = pd.DateOffset(years=2)
"""How long after its start a plan is still scored."""
DRAWS = 300
LEAST_MOVE = 0.01
"""A plan that moves less of the budget than this between channels has no move to follow."""


def plan_as_published(version: str, media_plan: pd.DataFrame, totals: pd.Series) -> pd.DataFrame:
    """A version's `media_plan` and its row of `budget_summary`, as rows of `published_plans`."""
    promised = {f"promised_{part}": totals[f"gain_{part}"] for part in ("mean", "q05", "q95")}
    rows = media_plan.filter(regex="^(week|geo|channel|spend.*)$")
    return rows.assign(made_by=version, first_week=rows["week"].min(), **promised)


def score_plans(plans: pd.DataFrame, posterior: Posterior) -> dict[str, pd.DataFrame]:
    """The tables `published_plans` and `plan_record`, for the first plan to start in each month."""
    weeks, starts = posterior.data.weeks, plans["first_week"]
    first_of_month = starts.groupby([starts.dt.year, starts.dt.month]).transform("min")
    plans = plans[(starts == first_of_month) & (starts > weeks[-1] - KEPT)]
    # A plan that was stored without its usual spend started from that of a year before.
    usual = plans.reindex(columns=["spend_usual"])["spend_usual"].fillna(plans["spend_year_before"])
    plans, sample = plans.assign(spend_usual=usual), posterior.thinned(DRAWS)
    scores = [
        _score(plan, sample) | {"made_by": version}
        for version, plan in plans.groupby("made_by", sort=False)
        if plan["first_week"].iloc[0] in weeks
    ]
    return {"published_plans": plans} | ({"plan_record": pd.DataFrame(scores)} if scores else {})


def _score(plan: pd.DataFrame, posterior: Posterior) -> dict[str, object]:
    data = posterior.data
    so_far, happened = plan[plan["week"].isin(data.weeks)], data.weeks.isin(plan["week"])
    by_channel = so_far.groupby("channel")[["spend", "spend_usual"]].sum()
    actual = pd.Series(data.media.spend[..., happened].sum(axis=(0, 2)), data.channels)
    by_channel["actual"] = actual.reindex(by_channel.index, fill_value=0)
    return {
        **plan.iloc[0].filter(regex="^(first_week|promised_)"),
        "weeks": happened.sum(),
        "plan_weeks": plan["week"].nunique(),
        "spend_planned": by_channel["spend"].sum(),
        "spend_actual": actual.sum(),
        "followed_share": _followed(by_channel),
        **summary("gain", _gain(plan, posterior)),
    }


def _followed(by_channel: pd.DataFrame) -> float:
    """How far the channels' shares of spend went from the usual ones towards the plan's, from -1 to 1.

    In shares, spending more or less on everything is no move.
    """
    shares = by_channel / by_channel.sum()
    advised, made = (shares[own] - shares["spend_usual"] for own in ("spend", "actual"))
    if advised.abs().sum() / 2 < LEAST_MOVE:
        return np.nan
    return np.clip(made @ advised / (advised @ advised), -1, 1)


def _gain(plan: pd.DataFrame, posterior: Posterior) -> Floats:
    """By draw, what the whole plan causes beyond the spend of a year before, carry-over included.

    Its weeks so far would not do, since a plan also moves money between early and late weeks. It is
    NaN if the plan changes a channel or a geo that the model no longer has.
    """
    data, rows = posterior.data, plan[plan["spend"] != plan["spend_year_before"]]
    geo = pd.Index(data.geos if data.by_geo else [NATIONAL]).get_indexer(rows["geo"])
    channel = pd.Index(data.channels).get_indexer(rows["channel"])
    if (geo < 0).any() or (channel < 0).any():
        return np.full(1, np.nan)
    ahead = (plan["week"].max() - data.weeks[-1]).days // 7 + posterior.draws.sizes["lag"]
    media = data.media.followed_by(year_before(posterior.problem, max(ahead, 1)))
    sides = []
    for column in ("spend", "spend_year_before"):
        spend = media.spend.copy()
        spend[geo, channel, media.weeks.get_indexer(rows["week"])] = rows[column]
        sides.append(media.with_spend(spend))
    return posterior.increment(*sides)
