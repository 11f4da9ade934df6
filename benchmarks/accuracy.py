"""ROI error and coverage on simulated worlds, and the share of the attainable gain that plans capture."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize

from mmm_pipeline.model import fit
from mmm_pipeline.model.posterior import Fit
from mmm_pipeline.planning import plan_budget
from mmm_pipeline.simulate import World, world
from mmm_pipeline.spec.planning import BudgetSpec
from mmm_pipeline.spec.sources import PanelSpec

from .common import problem_of, project_for, show
from .stock import stock_roi

SEEDS = range(1_000, 1_020)
KINDS: dict[str, dict[str, Any]] = {
    "usual": {},
    "media is 5% of the KPI": {"media_share": 0.05},
    "52 weeks": {"weeks": 52},
    "5 geos": {"geos": 5, "weeks": 104},
}


def score(draws: pd.DataFrame, truth: pd.Series) -> dict[str, float]:
    inside = truth.between(*(draws.quantile(q)[truth.index] for q in (0.05, 0.95)))
    return {"error": (draws.mean() / truth - 1).abs().mean(), "coverage": inside.mean()}


def fitted(frame: pd.DataFrame) -> tuple[Fit, pd.DataFrame]:
    """A fit with default settings, and its draws of ROI by channel."""
    posterior = fit(problem_of(project_for(frame))[0])
    return posterior, pd.DataFrame(posterior.roi, columns=posterior.data.paid_names)


def gains(business: World, posterior: Fit) -> dict[str, float]:
    """The true gain of the plan, and of the best plan within the same bounds."""
    today = business.spend[..., -52:].sum(axis=(1, 2))

    def gain(factors: np.ndarray) -> float:
        change = (
            business.contributions(business.spend * factors[:, None, None])
            - business.contributions()
        )
        return change[..., -52:].sum() / business.contributions()[..., -52:].sum()

    plan = plan_budget(posterior, BudgetSpec(), PanelSpec())["budget_plan"].set_index("channel")
    rules = {
        "bounds": [(0.7, 1.3)] * len(today),
        "constraints": optimize.LinearConstraint(today / today.sum(), 1, 1),
    }
    starts = np.random.default_rng(0).uniform(0.7, 1.3, (8, len(today)))
    best = max(
        -optimize.minimize(lambda x: -gain(x), start, tol=1e-9, **rules).fun for start in starts
    )
    return {
        "gain": gain(1 + plan["change_pct"].reindex(business.roi.index).fillna(0).to_numpy() / 100),
        "attainable": best,
    }


def main() -> None:
    rows = {}
    for kind, settings in KINDS.items():
        scores = []
        for business in (world(seed, **settings) for seed in SEEDS):
            posterior, draws = fitted(business.frame())
            scores.append(score(draws, business.roi) | gains(business, posterior))
        mean = pd.DataFrame(scores).mean()
        rows[kind] = {
            **mean[["error", "coverage"]],
            "gain captured": mean["gain"] / mean["attainable"],
        }
    peer = [score(stock_roi(w.frame()), w.roi) for w in map(world, SEEDS)]
    show(rows | {"usual, by stock pymc-marketing": dict(pd.DataFrame(peer).mean())})
