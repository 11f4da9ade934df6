"""What the KPI would have been with other spend or levers. Both sides use the same draws."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats, summary
from mmm_pipeline.model.data import MixData, Timeline
from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.runtime import one_thread
from mmm_pipeline.spec.planning import Scenario
from mmm_pipeline.spec.sources import PanelSpec

from .changes import changed, reach_of
from .grids import beyond_observed, representative
from .money import Worth


@one_thread()
def what_if(
    posterior: Posterior, scenarios: Mapping[str, Scenario], panel: PanelSpec
) -> dict[str, pd.DataFrame]:
    """The tables `scenarios`, of totals, and `scenario_weeks`."""
    posterior = representative(posterior)
    problem, data, worth = posterior.problem, posterior.data, Worth.of(posterior.problem)
    totals, weekly = [], []
    for name, scenario in scenarios.items():
        where = f"scenario {name}"
        reach = reach_of(scenario, problem, data.timeline, 0, panel, where)
        other = changed(scenario, problem, data.timeline, reach, where)
        change = np.concatenate([_change(chunk, other) for chunk in posterior.chunks()])
        total, in_period = change.sum(axis=1), (data.kpi * reach).sum()
        spend = (other.media.spend - data.media.spend).sum()
        # A price or a promotion also changes what a sale is worth, and the model does not know how.
        priced = total if np.array_equal(other.controls, data.controls) else np.nan * total
        totals.append(
            {
                "scenario": name,
                "spend_change": spend,
                "actual_mean": data.kpi.sum(),
                "actual_in_period": in_period,
                **summary("kpi", data.kpi.sum() + total),
                **summary("change", total),
                **summary("change_share", total / (in_period or np.nan)),
                "unit": worth.unit,
                **worth.net("net_change", priced, spend),
                "beyond_observed": _extrapolates(data, other),
            }
        )
        weekly.append(
            pd.DataFrame({"scenario": name, "week": data.weeks} | summary("change", change))
        )
    return {
        "scenarios": pd.DataFrame(totals),
        "scenario_weeks": pd.concat(weekly, ignore_index=True),
    }


def _change(posterior: Posterior, other: Timeline) -> Floats:
    """Draws × weeks: the KPI on the other timeline, less the KPI as it was."""
    data = posterior.data
    change = np.zeros((len(posterior), len(data.weeks)))
    for c in np.flatnonzero((other.media.exposure != data.media.exposure).any(axis=(0, 2))):
        name = data.channels[c]
        change += (posterior.weekly(other.media, name) - posterior.weekly(data.media, name)).sum(1)
    if not np.array_equal(other.controls, data.controls):
        change += posterior.controls_increment(other.controls, other.media).sum(axis=1)
    return change


def _extrapolates(data: MixData, other: Timeline) -> bool:
    """Whether a channel or a lever leaves the range that the data has seen."""
    seen, asked = data.media.exposure.sum(axis=0), other.media.exposure.sum(axis=0)
    media = any(
        beyond_observed(past, now[now != past]) for past, now in zip(seen, asked, strict=True)
    )
    low, high = (pick(data.controls, axis=(0, 2), keepdims=True) for pick in (np.min, np.max))
    outside = ((other.controls < low) | (other.controls > high))[other.controls != data.controls]
    return media or bool(outside.size and outside.mean() > 0.1)
