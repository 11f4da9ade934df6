"""The business has a scale: noise, seasons and media's effect all grow with it.

    KPI = B + size^γ × (B / typical B)^η × (steady + Σ channels' curves at exposure / size^γ)

B is the baseline that moves with demand, and a Box-Cox transform of it with power λ is a Gaussian
process. With γ = η = 0 and λ = 1 the model is the usual additive one, and with γ = η = 1 and λ = 0
it is multiplicative. The three powers are sampled, so the results average over those forms and all
between.

`steady` is a part of the baseline that behaves as a saturated channel would. Without it, a KPI whose
ups and downs are lopsided is fitted best by calling some channel large and always saturated.
"""

from typing import TYPE_CHECKING

from mmm_pipeline.model.equation import Equation, Inputs

if TYPE_CHECKING:
    from mmm_pipeline.model.setup import Setup

LEAST = {"size_power": 0.0, "demand_power": 0.1, "box_cox": 0.02, "steady_share": 0.0}
"""Each runs from here to 1. Some dependence on demand is what keeps the baseline positive."""


def inputs(setup: "Setup") -> Inputs:
    problem = setup.problem
    priors = {f"{name}_prior": (("beta_shape",), getattr(problem.priors, name)) for name in LEAST}
    return {"log_size": (("series", "week"), problem.scales.log_size), **priors}


def add(equation: Equation) -> None:
    pmd, _ = equation.libraries
    for name, least in LEAST.items():
        shapes = (equation[f"{name}_prior"].isel(beta_shape=n) for n in range(2))
        pmd.Deterministic(name, least + (1 - least) * pmd.Beta(f"{name}_fraction", *shapes))
    equation["log_stretch"] = equation["size_power"] * equation["log_size"]
