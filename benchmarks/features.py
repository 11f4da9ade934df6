"""Months, changing effects, reach, levers, weeks left out and campaigns, each on twenty fresh worlds."""

import functools
from collections.abc import Callable

import numpy as np
import pandas as pd

from mmm_pipeline.model import Posterior, fit
from mmm_pipeline.results import effects, roi
from mmm_pipeline.review.residuals import Residuals
from mmm_pipeline.simulate import cases
from mmm_pipeline.simulate.cases import Case

from .common import BRIEF, MMM, problem_of, project_of, score, show, timed

SEEDS = range(1_000, 1_020)
type Found = dict[str, float]


def covers(row: pd.Series, name: str, truth: float) -> bool:
    return bool(row[f"{name}_q05"] <= truth <= row[f"{name}_q95"])


def step(posterior: Posterior, _: Case) -> Found:
    today = effects.effect_over_time(posterior).iloc[-1]
    found = today["effect_mean"]
    return {
        "found": found,
        "found as 1.5 to 2.6": 1.5 <= found <= 2.6,
        "covered": covers(today, "effect", 2),
    }


def noticed(posterior: Posterior, _: Case) -> Found:
    return {"asks for a review": Residuals(posterior).unexplained_steps()["z"].abs().max() > 3.7}


def drift(posterior: Posterior, case: Case) -> Found:
    table = effects.effect_over_time(posterior)
    gain = case.truth["gain"][-len(table) :]
    return {"covered": covers(table.iloc[-1], "effect", gain[-1] / gain[0])}


def frequency(posterior: Posterior, case: Case) -> Found:
    miss = abs(
        effects.frequency_table(posterior).query("is_best")["frequency"].item() / case.truth["best"]
        - 1
    )
    return {"miss": miss, "within 30%": miss <= 0.3}


def levers(posterior: Posterior, case: Case) -> Found:
    price, promo = (row for _, row in effects.lever_table(posterior).iterrows())
    miss = abs(price["elasticity_mean"] - case.truth["elasticity"])
    found = {"miss": miss, "within 0.2": miss <= 0.2, "covered": covers(price, "elasticity", -1.5)}
    return found | {"promotion covered": covers(promo, "contribution", case.truth["promo"])}


def parents(posterior: Posterior, case: Case) -> Found:
    table = roi.roi_table(posterior, posterior.problem.campaigns).set_index("channel")
    return {
        "covered": np.mean(
            [covers(table.loc[n], "roi", v) for n, v in case.truth["by_parent"].items()]
        )
    }


FEATURES: dict[str, tuple[Callable[[int], Case], Callable[[Posterior, Case], Found]]] = {
    "monthly KPI": (cases.monthly, lambda *_: {}),
    "monthly spend": (functools.partial(cases.monthly, given="spend"), lambda *_: {}),
    "a doubled effect": (cases.changed, step),
    "a doubled effect, not stated": (functools.partial(cases.changed, stated=False), noticed),
    "a drifting effect": (cases.drifting, drift),
    "reach and frequency": (cases.with_reach, frequency),
    "price and promotions": (cases.with_levers, levers),
    "weeks left out": (cases.with_lockdown, noticed),
    "campaigns": (cases.with_campaigns, parents),
}


def main() -> None:
    for name, (make, measure) in FEATURES.items():
        rows = []
        for case in map(make, SEEDS):
            posterior = fit(problem_of(project_of(case))[0], BRIEF)
            rows.append(score(posterior, case.roi) | measure(posterior, case))
        show({name: pd.DataFrame(rows).astype(float).mean()})
    project = project_of(cases.with_campaigns(SEEDS[0], channels=6, campaigns=40))
    print(
        f"Forty campaigns in six channels refresh in {timed(MMM, 'run', cwd=project.root)[0]:.0f} s."
    )
