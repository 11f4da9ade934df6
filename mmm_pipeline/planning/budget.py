"""The budget plan, and what it gains over today's."""

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import summary
from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.spec import MixSpec
from mmm_pipeline.spec.planning import BudgetSpec
from mmm_pipeline.spec.sources import PanelSpec

from .curves import budget_lines
from .grids import beyond_observed
from .optimise import best_spend, cautious_spend


def plan_budget(fit: Posterior, spec: BudgetSpec, panel: PanelSpec) -> dict[str, pd.DataFrame]:
    """The tables `budget_plan` and `budget_summary`."""
    # The plan is chosen on some draws and scored on others, so that it is not scored on its luck.
    fit, lines = fit.thinned(2_000), budget_lines(fit, spec, panel)
    choosing, scoring = fit.select(slice(0, None, 2)), fit.select(slice(1, None, 2))
    returns = lines.returns(choosing, lines.knots)
    spend = best_spend(lines, returns.mean(axis=0), spec)
    if spec.risk_aversion:
        current = lines.returns(choosing, lines.today[:, None]).sum(axis=(1, 2))
        spend = cautious_spend(lines, returns, current, spec, spend)

    step = 0.01 * lines.today
    today, planned, more = lines.returns(
        scoring, np.c_[lines.today, spend, spend + step]
    ).T.swapaxes(1, 2)
    ends = np.isclose(spend[:, None], lines.knots[:, [0, -1]], rtol=1e-6)
    weekly = [
        fit.data.media.spend[:, c].sum(axis=0) if g < 0 else fit.data.media.spend[g, c]
        for c, g in lines.table[["c", "g"]].to_numpy()
    ]
    plan = lines.table[["channel", "geo", "spend_today"]].assign(
        spend_planned=spend,
        change_pct=100 * (spend / lines.today - 1),
        **summary("gain", planned - today),
        marginal_roi=((more - planned) / step).mean(axis=0),
        at_bound=[("min" if low else "max" if high else None) for low, high in ends],
        beyond_observed=[
            beyond_observed(w, m * w) for w, m in zip(weekly, spend / lines.today, strict=True)
        ],
    )
    gain = (planned - today).sum(axis=1)
    goal = next((g for g in ("target_roi", "target_marginal_roi") if getattr(spec, g)), "total")
    overall = {
        "goal": goal,
        "weeks": lines.weeks,
        "spend_today": lines.today.sum(),
        "spend_planned": spend.sum(),
        "contribution_today": today.sum(axis=1).mean(),
        "roi_planned": planned.sum(axis=1).mean() / spend.sum(),
        **summary("gain", gain),
        "chance_of_gain": (gain > 0).mean(),
    }
    return {"budget_plan": plan, "budget_summary": pd.DataFrame([overall])}


def advised_changes(posterior: Posterior, spec: MixSpec) -> pd.Series:
    """By paid channel or campaign: the advised change in its spend, in percent."""
    plan = plan_budget(posterior, spec.planning.budget, spec.panel)["budget_plan"]
    spend = plan.groupby("channel")[["spend_today", "spend_planned"]].sum()
    change = 100 * (spend["spend_planned"] / spend["spend_today"] - 1)
    return change.reindex(posterior.data.paid_names).fillna(0)
