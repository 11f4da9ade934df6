"""Other forms of the model, ranked out of sample, and whether they give the same advice."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from mmm_pipeline.model.fitting import QUICK, fit
from mmm_pipeline.model.problem import Problem
from mmm_pipeline.planning.budget import plan_budget
from mmm_pipeline.spec import MixSpec

from .validation import held_out

HOLD = 5
"""A change within this many percent is advice to hold."""
ALTERNATIVES = {
    "carryover": ("flexible", "geometric", "weibull"),
    "saturation": ("hill", "logistic"),
    "max_lag": (6, 13, 26),
    "seasonality": (0, 2, 6),
}
MAX_DROPPED = 4


def _variants(problem: Problem) -> Iterator[tuple[str, Problem]]:
    yield "as specified", problem
    model, data = problem.model, problem.data
    current = model.response("").model_dump() | {"seasonality": model.seasonality}
    for key, values in ALTERNATIVES.items():
        for value in values:
            if value != current[key]:
                yield (
                    f"{key}: {value}",
                    replace(problem, model=model.model_copy(update={key: value})),
                )
    names = np.array(data.control_names)
    kept = {f"without {name}": names != name for name in names if 1 < len(names) <= MAX_DROPPED}
    for label, keep in (kept | {"without controls": np.zeros(len(names), bool)}).items():
        if len(names):
            fewer = replace(data, control_names=tuple(names[keep]), controls=data.controls[:, keep])
            yield label, replace(problem, data=fewer)


def sweep_structure(problem: Problem, spec: MixSpec) -> pd.DataFrame:
    """A row per variant and channel. A variant is plausible within two standard errors of the best."""
    weekly, parts = {}, []
    for name, variant in _variants(problem):
        weekly[name] = held_out(variant, spec.review)["crps"]
        posterior = fit(variant, replace(QUICK, draws=600))
        plan = plan_budget(posterior, spec.planning.budget, spec.panel)["budget_plan"]
        spend = plan.groupby("channel")[["spend_today", "spend_planned"]].sum()
        change = (100 * (spend["spend_planned"] / spend["spend_today"] - 1)).fillna(0)
        roi = pd.Series(posterior.roi.mean(axis=0), problem.data.paid_names)
        columns = {"variant": name, "roi_mean": roi, "change_pct": change}
        parts.append(pd.DataFrame(columns).reset_index(names="channel"))
    scores = pd.DataFrame(weekly)
    excess = scores.sub(scores[scores.mean().idxmin()], axis=0)
    ranking = {"crps": scores.mean(), "rank": scores.mean().rank(method="first").astype(int)}
    ranking["plausible"] = excess.mean() <= 2 * excess.sem()
    table = pd.concat(parts).join(pd.DataFrame(ranking), on="variant")
    table["advice"] = np.select(
        [table["change_pct"] > HOLD, table["change_pct"] < -HOLD], ["more", "less"], "hold"
    )
    advice = table[table["plausible"]].groupby("channel")["advice"].agg(set)
    table["agreed"] = table["channel"].map(advice.map(lambda given: not {"more", "less"} <= given))
    return table.sort_values(["rank", "channel"], ignore_index=True)
