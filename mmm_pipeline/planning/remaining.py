"""What is left of a budget whose dates the data has reached, so that a weekly refresh goes on."""

from typing import Any, NamedTuple

import numpy as np

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError, NotApplicable
from mmm_pipeline.model.problem import Problem
from mmm_pipeline.panel.geos import locate_geos
from mmm_pipeline.spec.budget import Bounds, BudgetSpec
from mmm_pipeline.spec.sources import PanelSpec

from .horizon import WHERE, Horizon, month_shares, weeks_asked

PASSED = (
    f"The dates in `{WHERE}` have passed, so they and the amounts that were set for them are not "
    "used. Give it the next period's dates and budget."
)
NO_START = (
    f"`{WHERE}` has no `start`, so its whole `total` goes on the weeks between the data and its "
    "`end`. Give it one, and what has been spent since then is taken off."
)


class Remaining(NamedTuple):
    """A budget for weeks after the data, and how it differs from the one that was asked for."""

    budget: BudgetSpec
    note: str | None = None
    has_begun: bool = False


def remaining(
    problem: Problem, stated: BudgetSpec, panel: PanelSpec, changes: dict[str, Any]
) -> Remaining:
    """The spec's budget with a question's `changes`, for those of its weeks that lie ahead."""
    has_passed = _has_passed(problem, stated)
    budget = (stated.undated() if has_passed else stated).but(**changes)
    if _has_passed(problem, budget):
        raise InputError(
            f"The plan's dates have passed. Ask for {problem.data.next_weeks(1)[0]:%Y-%m-%d} or "
            "later, or use a what-if for the past."
        )
    if weeks_asked(problem, budget).start < 0:
        return _after_spending(problem, budget, panel)
    if has_passed:
        return Remaining(budget, None if "start" in changes else PASSED)
    is_squeezed = stated.end and stated.total and not stated.start and not changes
    return Remaining(budget, NO_START if is_squeezed else None)


def _has_passed(problem: Problem, budget: BudgetSpec) -> bool:
    weeks = weeks_asked(problem, budget)
    return weeks.stop <= 0 and (weeks.start < 0 or not budget.start)


def _after_spending(problem: Problem, budget: BudgetSpec, panel: PanelSpec) -> Remaining:
    """Every amount that covers the whole period or a month, less what the data shows of it."""
    data, asked = problem.data, weeks_asked(problem, budget)
    past, first = data.weeks[asked.start :], data.next_weeks(1)[0].date()
    ahead = budget.model_copy(update={"start": first, "end": None, "weeks": asked.stop})
    horizon, months = Horizon(problem, ahead), month_shares(past)
    spent = data.media.spend[:, horizon.sources, asked.start :] * ~horizon.is_new[:, None]

    def on(*channels: str, where: str) -> Floats:
        return spent[:, horizon.members(*channels, where=f"{WHERE}.{where}")].sum(axis=(0, 1))

    def by_month(bounds: dict[str, Bounds], weekly: Floats) -> dict[str, Bounds]:
        return {m: _less(own, (weekly * months.get(m, 0)).sum()) for m, own in bounds.items()}

    left: dict[str, Any] = {"channels": {}, "groups": {}, "geos": {}}
    left["months"] = by_month(budget.months, spent.sum(axis=(0, 1)))
    for name, rules in budget.channels.items():
        weekly = on(name, where="channels")
        monthly = {"months": by_month(rules.months, weekly)}
        left["channels"][name] = _less(rules, weekly.sum()).model_copy(update=monthly)
    for name, group in budget.groups.items():
        left["groups"][name] = _less(group, on(*group.channels, where=f"groups.{name}").sum())
    for name, bounds in budget.geos.items():
        # A national model cannot plan by geo, and the plan's rules say so.
        geos = locate_geos((name,) * data.by_geo, list(data.geos), panel, WHERE)
        left["geos"][name] = _less(bounds, spent[geos].sum())

    note = (
        f"The budget's period began on {past[0]:%Y-%m-%d}, and the data covers {len(past)} of its "
        f"{len(asked)} weeks."
    )
    so_far = {"total": spent.sum(), "target_kpi": np.nansum(data.kpi[:, asked.start :])}
    for key, verb in (("total", "spent"), ("target_kpi", "reached")):
        if amount := getattr(budget, key):
            note += f" So far {so_far[key]:,.0f} of its `{key}` of {amount:,.0f} is {verb}."
            left[key] = float(amount - so_far[key])
            if left[key] <= 0:
                raise NotApplicable(
                    f"{note} So nothing is left to plan: raise it, or move the dates."
                )
    note += " The plan is for what remains, and the spend so far counts towards any bounds."
    return Remaining(ahead.model_copy(update=left), note, has_begun=True)


def _less[B: Bounds](bounds: B, spent: float) -> B:
    ends = {"min": bounds.min, "max": bounds.max}
    left = {end: max(float(own - spent), 0) for end, own in ends.items() if own is not None}
    return bounds.model_copy(update=left)
