"""What the KPI would have been with other spend. Both sides use the same draws."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats, summary
from mmm_pipeline.errors import InputError, suggest
from mmm_pipeline.model.data import MixData
from mmm_pipeline.model.lift import share_of_weeks
from mmm_pipeline.model.posterior import Fit
from mmm_pipeline.panel.geos import locate_geos
from mmm_pipeline.spec.planning import Scenario
from mmm_pipeline.spec.sources import PanelSpec

from .grids import beyond_observed, representative


def channel_factors(multiply: Mapping[str, float], data: MixData, where: str) -> Floats:
    """A factor for each of the data's channels."""
    for name in multiply.keys() - {"all", *data.channels}:
        raise InputError(f'{where}: there is no channel "{name}". {suggest(name, data.channels)}')
    rest = np.where(data.channel_spend > 0, multiply.get("all", 1.0), 1.0)
    return np.array(
        [multiply.get(name, own) for name, own in zip(data.channels, rest, strict=True)]
    )


def what_if(
    fit: Fit, scenarios: Mapping[str, Scenario], panel: PanelSpec
) -> dict[str, pd.DataFrame]:
    """The tables `scenarios`, of totals over the window, and `scenario_weeks`."""
    fit, data = representative(fit), fit.data
    actual = np.concatenate(
        [(c.base() + c.media(data.exposure)).sum(axis=(1, 2)) for c in fit.chunks()]
    )
    totals, weekly = [], []
    for name, scenario in scenarios.items():
        where = f"scenario {name}"
        factors = channel_factors(scenario.multiply, data, where)
        if scenario.geo and not data.by_geo:
            raise InputError(f"{where}: the model is national, so it cannot change single geos.")
        dates = scenario.start or data.weeks[0].date(), scenario.end or data.next_weeks(1)[0].date()
        reach = np.outer(
            locate_geos(scenario.geo, list(data.geos), panel, where),
            share_of_weeks(data.weeks, *dates),
        ).clip(0)
        if not reach.any():
            raise InputError(f"{where}: its dates hold no day of the model's window.")
        change, spend, beyond = np.zeros((len(fit), len(data.weeks))), 0.0, False
        for c in np.flatnonzero(factors != 1).tolist():
            scaling, exposure = 1 + (factors[c] - 1) * reach, data.exposure[:, c]
            change += fit.response.weekly(c, exposure * scaling).sum(axis=1)
            change -= fit.response.weekly(c, exposure).sum(axis=1)
            spend += (data.spend[:, c] * (scaling - 1)).sum()
            beyond |= bool(beyond_observed(exposure.sum(axis=0), factors[c : c + 1])[0])
        total = change.sum(axis=1)
        totals.append(
            {"scenario": name, "spend_change": spend, "beyond_observed": beyond}
            | {"actual_mean": actual.mean(), **summary("kpi", actual + total)}
            | summary("change", total)
            | summary("change_share", total / actual)
        )
        weekly.append(
            pd.DataFrame({"scenario": name, "week": data.weeks} | summary("change", change))
        )
    return {
        "scenarios": pd.DataFrame(totals),
        "scenario_weeks": pd.concat(weekly, ignore_index=True),
    }
