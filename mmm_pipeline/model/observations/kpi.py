"""The KPI in each period that it was observed in, with the baseline integrated out.

Given media, the KPI determines the baseline, by the equation in `terms/business_size.py`. So the
KPI's density is that of the transformed baseline under its Gaussian process, times the Jacobian of
the transform. In a period that is set aside, the baseline is a free parameter instead.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from mmm_pipeline.arrays import Floats
from mmm_pipeline.inference import simd
from mmm_pipeline.inference.jit import inner
from mmm_pipeline.model.equation import Equation, Inputs

if TYPE_CHECKING:
    from mmm_pipeline.model.setup import Setup

NEWTON_STEPS = 4


@inner
def solve_demand(kpi: Floats, baseline: Floats, media: Floats, power: Floats) -> Floats:
    """Series × periods of the d for which `kpi = baseline × exp(d) + media × exp(power × d)`.

    The log of the right side is convex in d, so Newton's method converges from above.
    """
    kpi, media = np.ascontiguousarray(kpi), np.ascontiguousarray(media)
    demand, eta = np.empty(kpi.shape), power.item()
    for series in range(len(kpi)):
        own, effect, seen, rest = demand[series], media[series], kpi[series], baseline[series]
        for t in range(len(own)):
            own[t] = min(simd.log(seen[t] / rest), simd.log(seen[t] / (effect[t] + 1e-100)) / eta)
        for _ in range(NEWTON_STEPS):
            for t in range(len(own)):
                plain, lifted = rest * simd.exp(own[t]), effect[t] * simd.exp(eta * own[t])
                own[t] -= (
                    simd.log((plain + lifted) / seen[t]) * (plain + lifted) / (plain + eta * lifted)
                )
    return demand


def inputs(setup: "Setup") -> Inputs:
    data, scales, aside = setup.problem.data, setup.problem.scales, setup.tuning.set_aside
    weeks = np.argsort(-data.periods, axis=1, kind="stable")[
        :, : (data.periods > 0).sum(axis=1).max()
    ]
    weights = np.take_along_axis(data.periods, weeks, axis=1)
    cell = "series", "period"
    return {
        "relative_kpi": (cell, scales.relative_kpi),
        "period_log_size": (cell, scales.period_log_size),
        "period_weeks": (("slot", "period"), weeks.T),
        "week_weight": (
            ("series", "slot", "period"),
            weights.T / np.exp(scales.period_log_size)[:, None],
        ),
        "is_observed": (cell, 1.0 - aside),
        "gap_series": (("gap",), aside.nonzero()[0]),
        "gap_period": (("gap",), aside.nonzero()[1]),
        "gap_centre": (("gap",), setup.tuning.demand[aside]),
        "rotation": (("coordinate", "period"), setup.basis.rotation),
        "white": (("coordinate",), setup.basis.white),
        "feature_variance": (("coordinate",), setup.feature_variance),
        "spectrum": (("kernel", "coordinate"), setup.basis.spectrum),
    }


def add(equation: Equation) -> None:
    pmd, math = equation.libraries
    kpi, typical, eta = (
        equation["relative_kpi"],
        equation["typical_baseline"],
        equation["demand_power"],
    )
    weekly = equation["media"].isel(week=equation["period_weeks"])
    media = (equation["week_weight"] * weekly).sum("slot").transpose(*kpi.dims)
    solved, baseline = _solved(kpi, typical, media, eta)
    free = equation["gap_centre"] + equation["kpi_sd"] * pmd.Flat("gap_demand", dims="gap")
    demand = solved.isel(series=equation["gap_series"], period=equation["gap_period"]).set(free)
    pmd.Deterministic("log_demand", demand, dims=kpi.dims)

    # This factor keeps the process in units of the KPI, whatever share media has.
    factor, power = eta + (1 - eta) * typical, equation["box_cox"]
    exponent = power * (equation["period_log_size"] + demand)
    process = factor * (math.exp(exponent) - 1) / power - equation["explained"]
    kpi_by_demand = eta * kpi + (1 - eta) * baseline
    jacobian = exponent + math.log(factor) - equation["is_observed"] * math.log(kpi_by_demand)
    rotated = equation.project(process.transpose(*kpi.dims), equation["rotation"])
    pmd.Potential("kpi", jacobian.sum() + _gaussian(rotated, equation))


def _solved(kpi: Any, typical: Any, media: Any, eta: Any) -> tuple[Any, Any]:
    """Log demand, and the baseline relative to the business's size.

    The root is found outside the graph. One more Newton step inside it has the root's value, and by
    the implicit function theorem its exact derivative too.
    """
    from pytensor.gradient import disconnected_grad
    from pytensor.xtensor import as_xtensor, math

    from mmm_pipeline.inference.ops import Loop

    def fixed(x: Any) -> Any:
        return as_xtensor(disconnected_grad(x.values), dims=x.dims)

    arguments = (fixed(x).values for x in (kpi, typical, media, eta))
    root = as_xtensor(Loop(solve_demand, (2,))(*arguments), dims=kpi.dims)
    plain, lifted = typical * math.exp(root), media * math.exp(eta * root)
    step = (kpi - plain - lifted) / fixed(plain + eta * lifted)
    return root + step, plain * (1 + step)


def _gaussian(rotated: Any, equation: Equation) -> Any:
    """The log density of independent coordinates.

    Across series, each one's covariance is diagonal plus one shared factor, which the
    Sherman-Morrison formula inverts.
    """
    from pytensor.xtensor import math

    def variance(noise: str, wander: str) -> Any:
        wandering = (equation[wander] ** 2 * equation["spectrum"]).sum("kernel")
        return equation[noise] ** 2 * equation["white"] + wandering

    own = variance("noise", "wander") + equation["feature_variance"]
    shared = variance("shared_noise", "shared_wander")
    loading = equation["loading"]
    damping = 1 + shared * (loading**2 / own).sum("series")
    signal = (loading * rotated / own).sum("series")
    together = (math.log(damping) - shared * signal**2 / damping).sum()
    return -0.5 * ((math.log(own) + rotated**2 / own).sum() + together)
