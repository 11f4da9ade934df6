"""The table `contributions` holds means. pymc-marketing's summaries and plots need draws of them."""

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.model.design import Design
from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.model.terms import levers
from mmm_pipeline.timeseries.kernels import SEASONAL


def baseline_parts(
    posterior: Posterior, contributions: pd.DataFrame, media: Floats
) -> tuple[Floats, Floats, Floats]:
    """The rest of the KPI, seasons with events, and each control, by draw and with the table's means.

    `media` and the controls are draws × series × channels or controls × weeks, and the others are
    draws × series × weeks. Each draw's parts add up to the fitted KPI.
    """
    data, baseline, scales = posterior.data, posterior.baseline, posterior.problem.scales
    features, values = posterior.setup.design.features, _from_reference(posterior)
    demand = posterior.weekly_demand
    slope = scales.unit * baseline.box_cox.baseline_by_process(demand, scales.log_size).mean(axis=0)
    coefficients = baseline.split.coefficients

    def around(chosen: pd.Series, process: Floats) -> Floats:
        """The table's rows, and about them each draw's part of the baseline's process."""
        return _total(posterior, contributions[chosen]) + slope * (process - process.mean(axis=0))

    def effect(chosen: list[bool]) -> Floats:
        return (coefficients[..., chosen].swapaxes(0, 1) @ values[:, chosen]).swapaxes(0, 1)

    kind, component = contributions["kind"], contributions["component"]
    is_control = kind.isin(["control", "lever"]) & component.isin(data.control_names)
    controls = np.empty((*media.shape[:2], len(data.control_names), len(data.weeks)))
    for at, name in enumerate(data.control_names):
        own = [one.name == name and one.kind in ("control", "lever") for one in features]
        controls[:, :, at] = around(is_control & (component == name), effect(own))
    # Format 1 filed public holidays as controls.
    is_season = kind.isin(["seasonality", "event", "control"]) & ~is_control
    recurring = effect([one.kind in ("seasonality", "event") for one in features])
    seasons = around(is_season, recurring + baseline.wander(SEASONAL))
    rest = _total(posterior, contributions) - seasons - controls.sum(axis=2) - media.sum(axis=2)
    return rest, seasons, controls


def _from_reference(posterior: Posterior) -> Floats:
    """Series × features × weeks, with each lever measured from its reference."""
    problem, data, design = posterior.problem, posterior.data, posterior.setup.design
    controls = data.controls.copy()
    for name in data.levers:
        controls[:, data.control_names.index(name)] = levers.reference(problem, name)
    reference = Design(problem, data.timeline._replace(controls=controls)).values
    return design.values - reference * [[one.kind == "lever"] for one in design.features]


def _total(posterior: Posterior, rows: pd.DataFrame) -> Floats:
    """Rows of the table, summed into series × weeks."""
    data = posterior.data
    series = rows["outcome" if data.by_outcome else "geo"]
    cells = pd.Index(data.series).get_indexer(series), data.weeks.get_indexer(rows["week"])
    total = np.zeros(data.kpi.shape)
    np.add.at(total, cells, rows["contribution"].to_numpy())
    return total
