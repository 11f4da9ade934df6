"""Candidate tests ranked by what they would teach and what that is worth."""

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import NotApplicable
from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.spec import MixSpec

from .candidates import from_spec, proposed
from .curves import budget_lines
from .optimise import best_spend, interpolate
from .preposterior import narrowing, simulate_test

TAILS = (0.1, 0.3)
MATERIAL = 0.0005
"""A test pays if it is worth this share of what paid media brings. Less is simulation noise."""


def rank_tests(
    fit: Posterior, spec: MixSpec, power: pd.DataFrame | None, sizes: pd.Series
) -> dict[str, pd.DataFrame]:
    """The tables `lift_design` and `next_tests`. `sizes` is the KPI of each of the panel's geos."""
    fit, planning = fit.thinned(2_000), spec.planning
    tests = [
        from_spec(name, c, fit.data, sizes, spec.panel) for name, c in planning.candidates.items()
    ]
    if not (tests := tests or list(proposed(fit, power, sizes, spec.panel))):
        raise NotApplicable("No channel has spent in the last year.")
    payoffs, price = _payoffs(fit, spec)
    designs, rows = [], []
    for test in tests:
        lift = fit.increment(*test.contrast)
        update = simulate_test(lift, test.se, spec.seed)
        table = narrowing(update, fit.roi, fit.data.paid_names).assign(test=test.name)
        designs.append(table)
        # Measured from each result's own mean for today's best plan, which cancels sampling error.
        after = update.by_result(update.moments(payoffs)[0])
        value = (after.max(axis=1) - after[:, payoffs.mean(axis=0).argmax()]).mean()
        cost = max(price * test.spend_delta - lift.mean(), 0) + price * planning.test_overhead
        channel = test.contrast.channels[0]
        rows.append(
            {
                "test": test.name,
                "channel": channel,
                "geos": "|".join(test.geos) or None,
                "weeks": test.weeks,
                "cooldown_weeks": test.cooldown_weeks,
                "spend_delta": test.spend_delta,
                "se": test.se,
                "expected_lift": lift.mean(),
                "reduction_pct": table.set_index("channel").loc[channel, "reduction_pct"],
                "information_gain": update.information_gain,
                "decision_value": value,
                "cost": cost,
                "net_value": value - cost,
            }
        )
    ranking = pd.DataFrame(rows).sort_values(["net_value", "information_gain"], ascending=False)
    ranking["pays"] = ranking["net_value"] > MATERIAL * abs(payoffs.mean())
    ranking["rank"] = np.arange(1, len(ranking) + 1)
    ranking["information_rank"] = ranking["information_gain"].rank(method="first", ascending=False)
    return {"lift_design": pd.concat(designs, ignore_index=True), "next_tests": ranking}


def _payoffs(fit: Posterior, spec: MixSpec) -> tuple[Floats, float]:
    """The KPI of plans that a test could lead to, as draws × plans, and the KPI that money is worth.

    The plans are today's best, and the best if each channel turns out low or high.
    """
    budget = spec.planning.budget.model_copy(
        update={"by_geo": False, "geos": {}, "target_roi": None}
    )
    lines = budget_lines(fit, budget, spec.panel)
    returns = lines.returns(fit, lines.knots)
    plans = [best_spend(lines, returns.mean(axis=0), budget)]
    for order in np.argsort(returns[..., -1] - returns[..., 0], axis=0).T:
        for tail in TAILS:
            count = int(tail * len(order))
            plans += [
                best_spend(lines, returns[d].mean(axis=0), budget, gap=0.01)
                for d in (order[:count], order[-count:])
            ]
    floor = budget.target_marginal_roi or 0
    payoffs = np.column_stack(
        [interpolate(lines, returns, p)[0].sum(axis=1) - floor * p.sum() for p in plans]
    )
    slopes = np.diff(lines.returns(fit.thinned(200), np.outer(lines.today, [0.99, 1.01])))[..., 0]
    return payoffs, floor or float(slopes.mean(axis=0).sum() / (0.02 * lines.today.sum()))
