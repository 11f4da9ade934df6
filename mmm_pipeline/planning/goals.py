"""The plan that meets the spec's goal, and the best plans for other budgets."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import optimize

from mmm_pipeline.arrays import Floats, evenly
from mmm_pipeline.errors import InputError
from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.spec.budget import BudgetSpec
from mmm_pipeline.spec.sources import PanelSpec

from .feasible import Feasible, NoPlan
from .horizon import WHERE, Horizon
from .money import Worth
from .optimise import QUICK, THOROUGH, Effort, best_spend, expected_gain, steadied
from .returns import Returns
from .rules import Rules

CHOOSING_CELLS = 500_000
"""Draws × cells of spend for each step of the search, which takes from 20 to 100 draws."""
FRONTIER = (0.5, 0.7, 0.85, 1.15, 1.3, 1.5)
"""The other budgets that are planned, as multiples of the advised one."""


def hurdle(posterior: Posterior, spec: BudgetSpec) -> float | None:
    """The KPI that the last unit of spend must bring, if the goal says."""
    worth = Worth.of(posterior.problem)
    if spec.goal and worth.unit != "profit":
        lacking = "" if worth.is_money else "`model.value_per_unit` (or `kpi_unit: money`) and "
        raise InputError(
            f"{WHERE}: the goal of profit needs {lacking}`model.margin`, the share of revenue that "
            "is profit before media. Give 1 if the KPI's value is profit already, and run again."
        )
    target = 1.0 if spec.goal else spec.target_marginal_roi
    return target and target / worth.per_unit


@dataclass(frozen=True)
class Planner:
    """Plans are chosen on some draws and scored on others, so that none is scored on its luck."""

    rules: Rules
    choosing: Returns
    scoring: Returns
    roi: float
    """The KPI that a unit of usual spend brings."""
    price: float | None
    """The `hurdle`."""

    @classmethod
    def of(cls, posterior: Posterior, spec: BudgetSpec, panel: PanelSpec) -> Self:
        horizon, price = Horizon(posterior.problem, spec), hurdle(posterior, spec)
        returns, typical = Returns.of(posterior, horizon), horizon.typical + 0 * horizon.usual
        count = np.clip(CHOOSING_CELLS // typical.size, 20, 100) * (2 if spec.risk_aversion else 1)
        few = evenly(len(returns), min(count, len(returns) // 2))
        # The few draws are rescaled to the mean effects of all, which removes most of their noise.
        caused = returns.caused(typical)
        means = caused.mean(axis=0), caused[few].mean(axis=0)
        factors = np.divide(*means, out=np.ones(means[0].shape), where=means[1] != 0)
        return cls(
            Rules(horizon, panel, horizon.total),
            returns.select(few, factors),
            returns.select(np.setdiff1d(np.arange(len(returns)), few)),
            abs(means[0].sum()) / typical.sum(),
            price,
        )

    @property
    def horizon(self) -> Horizon:
        return self.rules.horizon

    def advised(self) -> Floats:
        spec = self.horizon.spec
        if spec.target_kpi:
            return self._for_kpi(spec.target_kpi)
        if spec.target_roi:
            return self._for_roi(spec.target_roi)
        return self._best(self.rules, None if self.price else self.horizon.total)

    def frontier(self, advised: Floats) -> list[Floats]:
        """The plans for other totals, where the rules allow them, and the advised one, by spend.

        Limits move with the total, except over the range from which the goal chose its own.
        """
        plans, (least, most) = [advised], map(np.sum, self.rules.line_bounds)
        for factor in FRONTIER if advised.any() else ():
            total = factor * advised.sum()
            was_open = self.horizon.spec.aim != "total" and least <= total <= most
            rules = self.rules if was_open else replace(self.rules, centre=total)
            with contextlib.suppress(NoPlan):
                plans.append(self._best(rules, total, [factor * advised], QUICK))
        return sorted(plans, key=np.sum)

    def _best(
        self, rules: Rules, total: float | None, starts: Sequence[Floats] = (),
        effort: Effort = THOROUGH,
    ) -> Floats:  # fmt: skip
        usual, spec = self.horizon.usual_at(total or rules.centre), self.horizon.spec
        even = usual.mean(axis=2, keepdims=True) + 0 * usual
        objective = expected_gain(self.choosing, usual, self.price or 0, spec.risk_aversion)
        feasible = Feasible.of(rules, total)
        if spec.timing == "observed":
            weekly = even[..., :1] * ~self.horizon.untimed[:, None]
            objective = steadied(objective, weekly, self.roi)
        # With a free total, a long first step down can overshoot an S-shaped curve's best point.
        starts = starts or ([usual, even] if total else [usual, even, even / 2])
        return best_spend(objective, feasible, starts, self.roi, effort)

    def _by_total(self) -> tuple[Callable[[float], Floats], float, float]:
        """The best plan as a function of its total, and the least and most that the rules allow."""
        free, usual = Feasible.of(self.rules, None), self.horizon.usual
        ends = (free.nearest(own) for own in (free.low, np.full(len(free.low), 1e3 * usual.sum())))
        least, most = (free.spend(choices).sum() for choices in ends)
        margin = 1e-6 * (most - least)

        @functools.cache
        def plan(total: float) -> Floats:
            return self._best(self.rules, total, [self.horizon.usual_at(total)])

        return plan, least + margin, most - margin

    def _for_kpi(self, target: float) -> Floats:
        """The cheapest plan that meets the target, or else the one that comes nearest."""
        plan, least, most = self._by_total()

        def surplus(total: float) -> float:
            reached = self.scoring.kpi(plan(total))
            return np.quantile(reached, 1 - self.horizon.spec.target_chance) - target

        if surplus(most) <= 0 or surplus(least) >= 0:
            return plan(most if surplus(most) <= 0 else least)
        return plan(optimize.brentq(surplus, least, most, xtol=1e-3 * most))

    def _for_roi(self, target: float) -> Floats:
        """The largest plan whose ROI is high enough. With S-shaped curves a small one may fall short."""
        (plan, least, most), worth = self._by_total(), Worth.of(self.horizon.problem)

        def surplus(total: float) -> float:
            caused = self.scoring.caused(plan(total)).sum(axis=(1, 2)).mean()
            return worth.per_unit * caused / total - target

        totals = np.linspace(most, max(least, 1e-3 * most), 4)
        for above, total in zip([None, *totals], totals, strict=False):
            if surplus(total) >= 0:
                root = above and optimize.brentq(surplus, total, above, xtol=1e-3 * most)
                return plan(root or total)
        best = target + max(map(surplus, totals))
        raise NoPlan(
            f"{WHERE}: no plan within the bounds reaches `target_roi`. The best returns {best:.3g} "
            f"of {worth.unit.replace('kpi', 'the KPI')} per unit of spend. Lower the target, or "
            "raise `max_change`."
        )
