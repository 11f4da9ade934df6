"""Candidate tests ranked by what they would teach and what that is worth."""

from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import pandas as pd
from scipy import interpolate

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import NotApplicable
from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.runtime import one_thread
from mmm_pipeline.spec import MixSpec
from mmm_pipeline.spec.budget import BudgetSpec

from .candidates import Candidates, Proposal
from .channels import paid_channels
from .goals import hurdle
from .horizon import Horizon
from .money import Worth
from .outlook import affordable
from .preposterior import Update, narrowing, simulate_test
from .ready_test import geo_lift_spec, plan_with_test
from .returns import Returns

DRAWS = 2_000
FACTORS = np.linspace(0, 2, 9)
"""What a channel's spend may be multiplied by, once a test has spoken."""
BETWEEN = interpolate.CubicSpline(FACTORS, np.eye(len(FACTORS)))(np.linspace(0, 2, 41)).T
"""Turns payoffs at FACTORS into those at steps of 5%, so that small moves count too."""
MATERIAL = 0.0005
"""A test pays if it is worth this share of what paid media brings. Less is simulation noise."""


@dataclass(frozen=True)
class Decision:
    """What a test informs: how much to spend on each channel for a year, in total as well as in shares.

    Doubt that channels share, as when spend follows demand, would not change how a fixed total is
    split, but it does change the right total.
    """

    payoffs: Floats
    """Draws × channels × FACTORS: the KPI that each amount brings, less what its money is worth."""
    price: float
    """The KPI that a unit of money brings elsewhere."""
    at_stake: float
    """The KPI from a year's usual spend."""

    @classmethod
    def of(cls, posterior: Posterior, budget: BudgetSpec) -> Self:
        year = Horizon(posterior.problem, BudgetSpec())
        returns, usual = Returns.of(posterior, year), year.usual
        kpi = np.stack([returns.caused(factor * usual).sum(axis=1) for factor in FACTORS], axis=2)
        curve, worth = kpi.mean(axis=0).sum(axis=0), Worth.of(posterior.problem)
        # Without a stated hurdle, money is worth what the last of it brings today, or else itself.
        marginal = np.interp(1, FACTORS, np.gradient(curve, FACTORS)) / usual.sum()
        price = hurdle(posterior, budget) or max(marginal, worth.is_money / worth.per_unit)
        spend = np.outer(usual.sum(axis=(0, 2)), FACTORS)
        return cls(kpi - price * spend, price, abs(np.interp(1, FACTORS, curve)))

    def value(self, update: Update) -> float:
        """The KPI expected from choosing after the test's result, over choosing now."""
        after = update.mean(self.payoffs.reshape(len(self.payoffs), -1))
        after = after.reshape(len(after), *self.payoffs.shape[1:]) @ BETWEEN
        # Measured from each result's own mean for today's choice, which cancels sampling error.
        today = (self.payoffs.mean(axis=0) @ BETWEEN).argmax(axis=1)
        gain = after.max(axis=2) - after[:, np.arange(len(today)), today]
        return float(update.by_result(gain.sum(axis=1, keepdims=True)).mean())

    def value_of_halving(self, roi: Floats, seed: int) -> float:
        """The `value` of any test that is precise enough to halve the spread of these draws of ROI."""
        return self.value(simulate_test(roi, roi.std() / np.sqrt(3), seed))


@one_thread()
def rank_tests(
    posterior: Posterior,
    spec: MixSpec,
    power: pd.DataFrame | None,
    sizes: pd.Series,
    plan: pd.DataFrame | None = None,
) -> dict[str, pd.DataFrame]:
    """The tables `lift_design` and `next_tests`, and `media_plan_with_test` if the best test pays.

    `power` is the table `tbr_power`, `sizes` the KPI of each of the panel's geos, and `plan` the
    table `media_plan`.
    """
    posterior = affordable(posterior, DRAWS)
    spec = _with_tests_ahead(spec, posterior.data.next_weeks(1)[0].date())
    if not (tests := Candidates(posterior, spec, sizes, plan).listed(power)):
        raise NotApplicable("No channel is planned to run.")
    decision, worth = Decision.of(posterior, spec.planning.budget), Worth.of(posterior.problem)
    # Every test then meets the same draws of demand, which are made once.
    reach = max(test.contrast.changed.weeks[-1] for test in tests) - posterior.data.weeks[0]
    posterior.media_scale(reach.days // 7 + 1)
    names, roi = _roi_with_totals(posterior)
    designs, rows, least = [], [], MATERIAL * decision.at_stake
    halved = {
        channel: decision.value_of_halving(roi[:, names.index(channel)], spec.seed)
        for channel in {test.channel for test in tests}
    }
    for test in tests:
        lift = posterior.increment(*test.contrast)
        update = simulate_test(lift, test.se, spec.seed)
        designs.append(table := narrowing(update, roi, names).assign(test=test.name))
        value, forgone = decision.value(update), decision.price * test.spend_delta - lift.mean()
        cost = max(forgone, 0) + decision.price * spec.planning.test_overhead
        measures = {
            "expected_lift": lift.mean(),
            "reduction_pct": table["reduction_pct"].iloc[names.index(test.channel)],
            "information_gain": update.information_gain,
            "decision_value": value,
            "cost": cost,
            "net_value": value - cost,
            "net_worth": worth.per_unit * (value - cost) if worth.is_money else np.nan,
            "pays": value - cost > least,
            "value_if_halved": halved[test.channel] if halved[test.channel] > least else np.nan,
        }
        rows.append(_described(test) | measures)
    # Among tests that do not pay, the least loss would be the one that changes and teaches nothing.
    ranking = pd.DataFrame(rows)
    ranking["merit"] = ranking["net_value"].where(ranking["pays"], ranking["information_gain"])
    ranking = ranking.sort_values(["pays", "merit"], ascending=False).drop(columns="merit")
    ranking["rank"] = np.arange(1, len(ranking) + 1)
    ranking["information_rank"] = ranking["information_gain"].rank(method="first", ascending=False)
    best = tests[ranking.index[0]]
    ranking["geo_lift_spec"] = [geo_lift_spec(best, spec), *[None] * (len(ranking) - 1)]
    tables = {"lift_design": pd.concat(designs, ignore_index=True), "next_tests": ranking}
    if plan is not None and ranking["pays"].iloc[0]:
        tables |= plan_with_test(plan, best, posterior.data)
    return tables


def _with_tests_ahead(spec: MixSpec, first: date) -> MixSpec:
    """Without the stated candidates that start before this day, since they can no longer be chosen."""
    stated = spec.planning.candidates
    ahead = {name: test for name, test in stated.items() if (test.start or first) >= first}
    return spec.model_copy(
        update={"planning": spec.planning.model_copy(update={"candidates": ahead})}
    )


def _roi_with_totals(posterior: Posterior) -> tuple[list[str], Floats]:
    """The names and draws of every ROI: of each channel, and of each campaign within one."""
    data = posterior.data
    groups = {name: [name] for name in data.paid_names} | paid_channels(posterior.problem)
    members = np.array([np.isin(data.channels, own) for own in groups.values()]).T
    return list(groups), posterior.contribution @ members / (data.channel_spend @ members)


def _described(test: Proposal) -> dict[str, object]:
    start, end, cooldown = test.dates or (None, None, 0)
    return {
        "test": test.name,
        "channel": test.channel,
        "geos": "|".join(test.geos) or None,
        "start": pd.to_datetime(start),
        "end": pd.to_datetime(end),
        "weeks": ((end - start).days + 1) / 7 if start and end else 1,
        "cooldown_weeks": cooldown / 7,
        "spend_delta": test.spend_delta,
        "se": test.se,
    }
