"""Other forms of the model, ranked out of sample, and whether they give the same advice."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from mmm_pipeline.model.fitting import QUICK, fit
from mmm_pipeline.model.problem import Problem
from mmm_pipeline.planning import advised_changes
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
    controls = [name for name in data.control_names if name not in data.levers]
    dropped = {f"without {name}": [name] for name in controls if 1 < len(controls) <= MAX_DROPPED}
    for label, names in (dropped | ({"without controls": controls} if controls else {})).items():
        keep = [at for at, name in enumerate(data.control_names) if name not in names]
        fewer = replace(
            data,
            control_names=tuple(data.control_names[at] for at in keep),
            controls=data.controls[:, keep],
        )
        yield label, replace(problem, data=fewer)


def sweep_structure(problem: Problem, spec: MixSpec) -> pd.DataFrame:
    """A row per variant and channel. A variant is plausible within two standard errors of the best."""
    weekly, parts = {}, []
    for name, variant in _variants(problem):
        weekly[name] = held_out(variant, spec.review)["crps"]
        posterior = fit(variant, replace(QUICK, draws=600))
        change = advised_changes(posterior, spec)
        roi = pd.Series(posterior.roi.mean(axis=0), problem.data.paid_names)
        columns = {"variant": name, "roi_mean": roi, "change_pct": change}
        parts.append(pd.DataFrame(columns).reset_index(names="channel"))
    scores = pd.DataFrame(weekly)
    excess = scores.sub(scores[scores.mean().idxmin()], axis=0)
    ranking = {"crps": scores.mean(), "rank": scores.mean().rank(method="first").astype(int)}
    # A single held-out period has no standard error, and so rules nothing out.
    ranking["plausible"] = excess.mean() <= 2 * excess.sem().fillna(np.inf)
    table = pd.concat(parts).join(pd.DataFrame(ranking), on="variant")
    table["advice"] = np.select(
        [table["change_pct"] > HOLD, table["change_pct"] < -HOLD], ["more", "less"], "hold"
    )
    advice = table[table["plausible"]].groupby("channel")["advice"].agg(set)
    table["agreed"] = table["channel"].map(advice.map(lambda given: not {"more", "less"} <= given))
    return table.sort_values(["rank", "channel"], ignore_index=True)
