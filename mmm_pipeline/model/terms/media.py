"""Paid and organic media: each channel's curve, at the height that gives the channel its share."""

from typing import TYPE_CHECKING, Any

import numpy as np

from mmm_pipeline.model.curves import response_op
from mmm_pipeline.model.equation import Equation, Inputs

if TYPE_CHECKING:
    from mmm_pipeline.model.setup import Setup

LEAST_BASELINE = 0.04
"""The typical baseline bends to stay positive as its share of the KPI nears this."""


def inputs(setup: "Setup") -> Inputs:
    data, scales = setup.problem.data, setup.problem.scales
    exposure = data.per_series(data.media.exposure / scales.exposure_unit)
    series, channel = np.indices(exposure.shape[:2]).reshape(2, -1)
    totals = data.kpi.sum(axis=1)
    return {
        "exposure": (("row", "week"), exposure.reshape(len(series), -1)),
        "row_series": (("row",), series),
        "row_channel": (("row",), channel),
        "usual_demand": (("series", "week"), setup.tuning.demand[:, data.period_of_week]),
        "unit_over_total": (("series",), scales.unit[:, 0] / totals),
        "series_weight": (("series",), totals / totals.sum()),
    }


def curves(equation: Equation, exposure: Any, series: Any, channel: Any) -> Any:
    """The curve, from 0 to 1, of rows × weeks of scaled exposure in these series and channels."""
    from pytensor.xtensor import as_xtensor

    shapes = (
        "adstock_weights",
        "log_half_saturation",
        "saturation_slope",
        "log_stretch",
        "log_quality",
        "log_gain",
    )
    by_channel = "quality_slot", "gain_slot", "is_logistic"
    arguments = (
        *(equation[name] for name in shapes),
        exposure,
        series,
        channel,
        *(equation[name] for name in by_channel),
    )
    values = response_op(*(x.values for x in arguments))
    return as_xtensor(values, dims=exposure.dims)


def add(equation: Equation) -> None:
    from pytensor.xtensor import as_xtensor

    pmd, math = equation.libraries
    rows = curves(equation, equation["exposure"], equation["row_series"], equation["row_channel"])
    dims = "series", "channel", "week"
    curve = as_xtensor(
        rows.values.reshape([equation.model.dim_lengths[d] for d in dims]), dims=dims
    )

    # Demand is as the pilot saw it. That makes `apparent_share` the real share to a percent or two.
    scale = math.exp(equation["log_stretch"] + equation["demand_power"] * equation["usual_demand"])
    share_at_one = equation["unit_over_total"] * (curve * scale).sum("week")
    relative = equation["relative_effect"]
    national = (equation["series_weight"] * relative * share_at_one).sum("series")
    apparent = relative * equation["apparent_share"] / national
    causal = apparent * math.exp(-equation["log_inflation"])
    pmd.Deterministic("ceiling", causal, dims=("series", "channel"))

    rest = 1 - (apparent * share_at_one).sum("channel")
    rest = (rest + math.sqrt(rest**2 + 4 * LEAST_BASELINE**2)) / 2
    steady = pmd.Deterministic("steady_baseline", equation["steady_share"] * rest)
    pmd.Deterministic("typical_baseline", rest - steady)
    equation["media"] = math.exp(equation["log_stretch"]) * (
        steady + (apparent * curve).sum("channel")
    )
