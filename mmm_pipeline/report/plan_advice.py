"""The budget plan in sentences, and whether it counts as advice at all.

A plan is for dated weeks, against the same weeks a year before. One that was stored in format 1 has
no `media_plan`: it rescales the data's latest weeks, and is compared with those.
"""

import math
from typing import Any

import numpy as np
import pandas as pd

from .inputs import ReportInputs, span_of
from .wording import chance, interval, listed, number, percent

WORTH_MOVING = 0.67
"""The least chance of a gain at which moving the same budget is advised."""
SMALL_MOVE = 0.02
MOST_MOVES = 3
MUCH_TIMING = 0.25


def plan_weeks(inputs: ReportInputs) -> str:
    if inputs.has("media_plan"):
        return span_of(inputs["media_plan"]["week"])
    return span_of(inputs.weeks[-_summary(inputs)["weeks"] :])


def plan_baseline(inputs: ReportInputs) -> str:
    """What the plan is compared with, as in "spend a year before"."""
    return "a year before" if inputs.has("media_plan") else "as it was"


def moved_from(lines: pd.DataFrame) -> str:
    """The column of `budget_plan` that moves are measured from: the usual spend, if that differs."""
    usual, before = lines.get("spend_usual", lines["spend_today"]), lines["spend_today"]
    return "spend_today" if np.allclose(usual, before) else "spend_usual"


def plan_is_advised(inputs: ReportInputs) -> bool:
    """Whether the budget plan may be shown as advice."""
    planned = inputs.has("budget_plan", "budget_summary")
    return planned and inputs.verdict != "fail" and not _reason_to_stay(inputs)


def leans_on_timing(summary: Any) -> bool:
    """Whether, in this row of `budget_summary`, much of the gain needs spend to change weeks."""
    timing = summary.get("gain_from_timing_mean", 0)
    return timing > 0 and timing > MUCH_TIMING * summary["gain_from_moving_mean"]


def budget_advice(inputs: ReportInputs) -> str:
    if not inputs.has("budget_plan", "budget_summary"):
        return inputs.skipped.get("budget_plan", "")
    told = _summary(inputs).get("note"), _advice(inputs), rough_forecasts(inputs)
    return " ".join(part for part in told if isinstance(part, str))


def rough_forecasts(inputs: ReportInputs) -> str | None:
    """What it means for a forecast or a plan, if the check `mape` objects."""
    if not inputs.has("scorecard"):
        return None
    rows = inputs["scorecard"].query("check == 'mape' and status in ('review', 'fail')")
    if rows.empty:
        return None
    return (
        f"The model missed held-out weeks by {percent(rows['value'].iloc[0])}, so do not count on "
        f"the level that {inputs.units.the_kpi} comes to. The difference between two plans depends "
        "on it less, but make a large move in steps."
    )


def _advice(inputs: ReportInputs) -> str:
    if reason := _reason_to_stay(inputs):
        return f"Keep today's plan: {reason}."
    units, summary = inputs.units, _summary(inputs)
    before, after = (units.money(summary[total]) for total in ("spend_today", "spend_planned"))
    total = f"stays at {before}" if _same_total(summary) else f"goes from {before} to {after}"
    told = [
        f"Over {plan_weeks(inputs)}, {_moves(inputs)}.",
        f"Against spend {plan_baseline(inputs)}, the total {total}, and {units.the_kpi} should "
        f"change by {_with_range(units.of_kpi(summary['gain_mean'], True), summary, 'gain')}.",
    ]
    if _same_total(summary):
        told.append(f"The chance of a gain is {chance(summary['chance_of_gain'])}.")
    from_moving = summary.get("gain_from_moving_mean", summary["gain_mean"])
    if not math.isclose(from_moving, summary["gain_mean"], rel_tol=0.05):
        moving = _with_range(units.of_kpi(from_moving, True), summary, "gain_from_moving")
        others = "any change in the total, and what has changed since a year before"
        told.append(f"Of that, {moving} comes from moving money. The rest is from {others}.")
    if leans_on_timing(summary):
        timing = units.of_kpi(summary["gain_from_timing_mean"], True)
        told.append(
            f"The choice of weeks alone brings {_with_range(timing, summary, 'gain_from_timing')}, "
            "so the channels' totals are not enough: follow the plan by week, or set "
            "`timing: last_year` to keep the usual weeks."
        )
    repeats_the_gain = _same_total(summary) and summary.get("unit_worth") == 1
    if pd.notna(net := summary.get("net_gain_mean")) and not repeats_the_gain:
        worth = _with_range(units.money(net, True), summary, "net_gain")
        told.append(f"After the cost of media, {summary['unit']} changes by {worth}.")
    if pd.notna(target := summary.get("target_kpi")):
        reach = chance(summary["chance_of_target"])
        told.append(f"The chance of reaching the target of {number(target)} is {reach}.")
    return " ".join(told)


def _summary(inputs: ReportInputs) -> pd.Series:
    return inputs["budget_summary"].iloc[0]


def _same_total(summary: pd.Series) -> bool:
    return math.isclose(summary["spend_planned"], summary["spend_today"], rel_tol=1e-4)


def _with_range(amount: str, summary: pd.Series, name: str) -> str:
    return f"{amount} (90% range {interval(summary, name, signed=True)})"


def _reason_to_stay(inputs: ReportInputs) -> str | None:
    """Why not to follow the plan. One for a KPI target is always shown, with its chance."""
    summary, lines = _summary(inputs), inputs["budget_plan"]
    if pd.notna(summary.get("target_kpi")):
        return None
    planned, before = lines["spend_planned"], lines["spend_today"]
    if inputs.has("media_plan"):
        weeks = inputs["media_plan"]
        planned, before = weeks["spend"], weeks.get("spend_usual", weeks["spend_year_before"])
    if ((planned - before).abs() <= SMALL_MOVE * before + 1e-9 * before.sum()).all():
        return "no move within the bounds is expected to do better"
    likely = summary.get("chance_from_moving", summary["chance_of_gain"])
    if math.isclose(planned.sum(), before.sum(), rel_tol=1e-4) and likely < WORTH_MOVING:
        return f"the chance that the best move does better is only {chance(likely)}"
    return None


def _moves(inputs: ReportInputs) -> str:
    """The largest changes by channel, as an instruction."""
    lines, start = inputs["budget_plan"], moved_from(inputs["budget_plan"])
    spend = lines.groupby("channel")[[start, "spend_planned"]].sum()
    change = spend["spend_planned"] - spend[start]
    change = change[change.abs() > SMALL_MOVE * spend[start]]
    change, moves = change.sort_values(key=abs, ascending=False), []
    for side, amounts in (("more", change[change > 0]), ("less", change[change < 0])):
        named = [f"{name} ({inputs.units.money(by, True)})" for name, by in amounts.items()]
        moves += [f"{side} on {listed(named, MOST_MOVES)}"] if named else []
    if moves:
        usual = f", than in the usual pattern of {inputs.units.money(spend[start].sum())}"
        return f"spend {', and '.join(moves)}{usual * (start == 'spend_usual')}"
    return "keep each channel's total, and change when or where it is spent"
