"""A problem together with what a pilot fit settles before sampling."""

import functools
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mmm_pipeline.arrays import Floats

from .design import Basis, Design
from .priors import Priors
from .problem import Problem


@dataclass(frozen=True)
class Tuning:
    """Apart from the outliers, these choose coordinates and units rather than the model."""

    noise: float
    variances: Floats
    """By kernel, relative to the noise's."""
    set_aside: Floats
    """Series × periods: whether the KPI is treated as missing."""
    demand: Floats
    """Series × periods: the log of the baseline relative to its typical size."""
    share_unit: Floats
    """By channel: its share of the KPI is sampled in logs below this, and as itself above."""
    centring: Floats
    """Series × channels × (effect, half-saturation): 0 samples a z-score, and 1 the value itself."""


@dataclass(frozen=True)
class Setup:
    problem: Problem
    tuning: Tuning
    design: Design

    @classmethod
    def untuned(cls, problem: Problem) -> Self:
        """The setup before any look at the KPI's single weeks."""
        data, design = problem.data, Design(problem, problem.data.timeline)
        cells = len(data.series), len(data.periods)
        tuning = Tuning(
            noise=0.3 * problem.scales.kpi_sd,
            variances=np.full(len(design.kernels), 0.3),
            set_aside=np.zeros(cells, bool),
            demand=np.zeros(cells),
            share_unit=np.full(len(data.channels), 0.1 / len(data.channels)),
            centring=np.zeros((len(data.series), len(data.channels), 2)),
        )
        return cls(problem, tuning, design)

    @functools.cached_property
    def basis(self) -> Basis:
        return self.design.basis(self.tuning.noise, self.tuning.variances)

    @property
    def feature_variance(self) -> Floats:
        """By coordinate of the basis: the prior variance of the common features' effects."""
        return self.tuning.noise**2 * (1 - self.basis.white).clip(0)

    def tuned(self, **changes: Floats | float) -> Self:
        return replace(self, tuning=replace(self.tuning, **changes))  # type: ignore[arg-type]

    def with_priors(self, priors: Priors) -> Self:
        """The same coordinates under other priors, so that draws can be reweighted."""
        problem = replace(self.problem, priors=priors)
        vars(problem)["scales"] = self.problem.scales
        if priors.control != self.problem.priors.control:
            return replace(self, problem=problem, design=Design(problem, self.design.timeline))
        other = replace(self, problem=problem)
        vars(other)["basis"] = self.basis
        return other
