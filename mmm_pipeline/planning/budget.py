"""The plan for the weeks ahead, as tables, against the same weeks a year before."""

from typing import Any

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats, summary
from mmm_pipeline.errors import InputError, NotApplicable
from mmm_pipeline.model.grain import share_of_weeks
from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.runtime import one_thread
from mmm_pipeline.spec import MixSpec
from mmm_pipeline.spec.budget import BudgetSpec
from mmm_pipeline.spec.sources import PanelSpec

from .feasible import NoPlan
from .goals import Planner
from .grids import beyond_observed
from .horizon import Horizon, weeks_asked
from .money import Worth
from .outlook import affordable
from .remaining import remaining
from .supplied import on_weeks
from .usual import new_levels

DRAWS = 1_000


@one_thread()
def plan_budget(
    posterior: Posterior,
    spec: BudgetSpec,
    panel: PanelSpec,
    planned: pd.DataFrame | None = None,
    changes: dict[str, Any] | None = None,
) -> dict[str, pd.DataFrame]:
    """The tables `media_plan`, `media_plan_by_month`, `budget_plan`, `budget_summary` and `budget_frontier`.

    `planned` is the user's own plan, as `read_plan` returns it. It adds `plan_comparison`, and the
    column `spend_yours` to `budget_plan`. `changes` are a question's settings, which overrule `spec`.
    """
    budget, note, has_begun = remaining(posterior.problem, spec, panel, changes or {})
    planner = Planner.of(affordable(posterior, DRAWS), budget, panel)
    horizon = planner.horizon
    yours = None if planned is None else _own_spend(planned, horizon, panel)
    try:
        spend, score = planner.advised(), _Scores(planner)
    except NoPlan as conflict:
        if not has_begun:
            raise
        # What was spent has made the rules impossible, which is no reason to withhold the model.
        raise NotApplicable(f"{note} But no plan for it meets every rule. {conflict}") from None
    note = " ".join(filter(None, [note, _new_levels(horizon)]))
    frontier = [score(own) | {"advised": own is spend} for own in planner.frontier(spend)]
    tables = {
        "media_plan": _weekly_table(horizon, spend),
        "media_plan_by_month": _monthly_table(horizon, spend),
        "budget_plan": _lines(planner, spend, yours),
        "budget_summary": pd.DataFrame([_summary(planner, spend, score) | {"note": note or None}]),
        "budget_frontier": pd.DataFrame(frontier),
    }
    if yours is not None:
        plans = {"year_before": horizon.year_before, "yours": yours, "advised": spend}
        rows = [
            {"plan": name} | score(own) | score.moving(own) | score.behind(own, spend)
            for name, own in plans.items()
        ]
        tables["plan_comparison"] = pd.DataFrame(rows)
    return tables


@one_thread()
def advised_changes(posterior: Posterior, spec: MixSpec) -> pd.Series:
    """By paid channel or campaign: the advised change from its usual share of the budget, in percent."""
    budget = spec.planning.budget
    asked = weeks_asked(posterior.problem, budget)
    # The end of a period that has begun says little about where a budget belongs.
    budget = budget if asked and asked.start >= 0 else budget.undated()
    planner = Planner.of(affordable(posterior, DRAWS // 2), budget, spec.panel)
    horizon = planner.horizon
    advised, usual = (
        pd.Series(own.sum(axis=(0, 2)), horizon.channels)
        for own in (planner.advised(), horizon.usual_at(horizon.total))
    )
    return (100 * (advised / usual.where(usual > 0) - 1)).fillna(0)[posterior.data.paid_names]


class _Scores:
    """What any spend would bring, against the year before."""

    def __init__(self, planner: Planner) -> None:
        self.returns, self.horizon = planner.scoring, planner.horizon
        self.worth = Worth.of(self.horizon.problem)
        self.before = self.caused(self.horizon.year_before)

    def caused(self, spend: Floats) -> Floats:
        return self.returns.caused(spend).sum(axis=(1, 2))

    def __call__(self, spend: Floats) -> dict[str, Any]:
        caused, total = self.caused(spend), spend.sum()
        gain = caused - self.before
        return {
            "spend": total,
            "roi": caused.mean() / (total or np.nan),
            **summary("kpi", self.returns.kpi(spend)),
            **summary("gain", gain),
            "chance_of_gain": (gain > 0).mean(),
            **self.worth.net("net_gain", gain, total - self.horizon.year_before.sum()),
        }

    def moving(self, spend: Floats) -> dict[str, Any]:
        """Against the usual pattern at the same total, so that new money counts for nothing."""
        gain = self.caused(spend) - self.caused(self.horizon.usual_at(spend.sum()))
        return summary("gain_from_moving", gain) | {"chance_from_moving": (gain > 0).mean()}

    def timing(self, spend: Floats) -> dict[str, Any]:
        """Against the same amounts by geo and channel, each in its usual weeks if it has any."""
        usual, totals = self.horizon.usual, spend.sum(axis=2, keepdims=True)
        sums = usual.sum(axis=2, keepdims=True)
        as_usual = np.divide(usual * totals, sums, out=spend.copy(), where=sums > 0)
        return summary("gain_from_timing", self.caused(spend) - self.caused(as_usual))

    def behind(self, spend: Floats, advised: Floats) -> dict[str, Any]:
        return summary("against_advised", self.caused(spend) - self.caused(advised))


def _new_levels(horizon: Horizon) -> str | None:
    """Which channels the usual pattern takes at another level than a year before."""
    levels, names = new_levels(horizon.problem), horizon.problem.data.channels
    moved = [f"{names[c]} (×{levels[c][0]:,.2f})" for c in levels if c in horizon.sources]
    if not moved:
        return None
    return (
        f"Spend has moved far from a year before on {', '.join(moved)}, so the usual pattern is "
        "taken at today's level."
    )


def _summary(planner: Planner, spend: Floats, score: _Scores) -> dict[str, Any]:
    horizon, target, own = planner.horizon, planner.horizon.spec.target_kpi, score(spend)
    return {
        "goal": horizon.spec.aim,
        "start": horizon.weeks[0],
        "end": pd.Timestamp(horizon.last_day),
        "weeks": len(horizon.weeks),
        "unit": score.worth.unit,
        "unit_worth": score.worth.per_unit,
        "spend_today": horizon.year_before.sum(),
        "spend_planned": own.pop("spend"),
        "contribution_today": score.before.mean(),
        "roi_planned": own.pop("roi"),
        **own,
        **score.moving(spend),
        **score.timing(spend),
        "target_kpi": target or np.nan,
        "chance_of_target": (planner.scoring.kpi(spend) >= target).mean() if target else np.nan,
    }


def _lines(planner: Planner, spend: Floats, yours: Floats | None) -> pd.DataFrame:
    """A row per channel, or per channel and geo, with campaigns rolled up."""
    horizon, rules, data = planner.horizon, planner.rules, planner.horizon.problem.data
    before, after, more = map(planner.scoring.caused, (horizon.year_before, spend, 1.01 * spend))
    seen, rows = data.media.spend[:, horizon.sources], []
    mine = 0 * spend if yours is None else yours
    for channel in dict.fromkeys(horizon.parents):
        members = np.array(horizon.parents) == channel
        for place, geo in enumerate(data.geos if rules.by_geo else [None]):
            geos = slice(place, place + 1) if geo else slice(None)
            today, usual, advised, own, past = (
                amounts[geos, members].sum(axis=(0, 1))
                for amounts in (horizon.year_before, horizon.usual, spend, mine, seen)
            )
            if not (np.any([today, usual, advised, own]) or horizon.is_new[members].any()):
                continue
            gain, rise = (
                x[:, geos, members].sum(axis=(1, 2)) for x in (after - before, more - after)
            )
            total, (low, high) = advised.sum(), (x[place, members].sum() for x in rules.line_bounds)
            ends = {"stopped": 0.0} if horizon.stopped[members].all() else {}
            ends |= {"min": low, "max": high}
            row = {
                "channel": channel,
                "geo": geo,
                "spend_today": today.sum(),
                "spend_usual": usual.sum(),
                "spend_planned": total,
                "change_pct": 100 * (total / (today.sum() or np.nan) - 1),
                **summary("gain", gain),
                "marginal_roi": rise.mean() / (0.01 * total or np.nan),
                "at_bound": next(
                    (k for k, end in ends.items() if np.isclose(total, end, 5e-3)), None
                ),
                "beyond_observed": beyond_observed(past, advised),
            }
            rows.append(row if yours is None else row | {"spend_yours": own.sum()})
    return pd.DataFrame(rows)


def _weekly_table(horizon: Horizon, spend: Floats) -> pd.DataFrame:
    geo, channel, week = np.indices(spend.shape).reshape(3, -1)
    part_of = [horizon.problem.model.channel(name).part_of for name in horizon.channels]
    columns = {
        "week": horizon.weeks[week],
        "geo": np.array(horizon.problem.data.geos)[geo],
        "channel": np.array(horizon.channels)[channel],
        "part_of": pd.array(part_of, "str")[channel],
        "spend": spend.ravel(),
        "spend_year_before": horizon.year_before.ravel(),
        "spend_usual": horizon.usual.ravel(),
    }
    return pd.DataFrame(columns)


def _monthly_table(horizon: Horizon, spend: Floats) -> pd.DataFrame:
    shares = np.array(list(horizon.months.values())).T
    geo, channel, month = np.indices((spend @ shares).shape).reshape(3, -1)
    columns = {
        "month": pd.to_datetime(list(horizon.months))[month],
        "geo": np.array(horizon.problem.data.geos)[geo],
        "channel": np.array(horizon.parents)[channel],
        "spend": (spend @ shares).ravel(),
        "spend_year_before": (horizon.year_before @ shares).ravel(),
    }
    return pd.DataFrame(columns).groupby(["month", "geo", "channel"], as_index=False).sum()


def _own_spend(planned: pd.DataFrame, horizon: Horizon, panel: PanelSpec) -> Floats:
    """The user's plan as spend. It must speak of every week, and a channel that it omits gets none."""
    data, weeks = horizon.problem.data, horizon.weeks
    new = {name: curve for name, curve in horizon.curves.items() if name != curve}
    supplied = on_weeks(planned, horizon.problem, weeks, panel, new)
    spans = planned[["start", "end"]].drop_duplicates().itertuples(index=False)
    covered = np.any([share_of_weeks(weeks, a.date(), b.date()) for a, b in spans], axis=0)
    if not covered.all():
        raise InputError(
            f"Your plan has nothing for {(~covered).sum()} of the weeks from {weeks[0]:%Y-%m-%d} to "
            f"{horizon.last_day}, first that of {weeks[~covered][0]:%Y-%m-%d}. Add them, with 0 if "
            "nothing runs, or set the plan's `start` and `end` to its dates."
        )
    # Months seldom begin and end with a week, so the first and last weeks go on at their own rate.
    dates = planned["start"].min().date(), planned["end"].max().date()
    values = supplied.over(np.where(share_of_weeks(weeks, *dates) < 1, np.nan, 0))
    return np.nan_to_num(values[:, [*data.paid, *len(data.channels) + np.arange(len(new))]])
