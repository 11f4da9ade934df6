"""What is believed about the share of the KPI that needs no media: a normal on 1 less media's shares."""

from typing import TYPE_CHECKING

from mmm_pipeline.model.equation import Equation, Inputs, scalars
from mmm_pipeline.model.problem import Problem

if TYPE_CHECKING:
    from mmm_pipeline.model.setup import Setup


def prior(problem: Problem) -> tuple[float, float]:
    """Its mean and standard deviation."""
    belief = problem.beliefs.baseline
    mean, sd = (belief.mu, belief.sigma) if belief else problem.priors.baseline_share
    return mean + problem.priors.baseline_shift * sd, sd


def inputs(setup: "Setup") -> Inputs:
    mean, sd = prior(setup.problem)
    return scalars(baseline_share_mean=mean, baseline_share_precision=sd**-2)


def add(equation: Equation) -> None:
    pmd, math = equation.libraries
    causal = equation["apparent_share"] * math.exp(-equation["log_inflation"])
    gap = 1 - causal.sum("channel") - equation["baseline_share_mean"]
    pmd.Potential("baseline_share_belief", -0.5 * equation["baseline_share_precision"] * gap**2)
