"""The baseline's features and kernels, gathered from the terms, and the basis that makes them simple.

On its transformed scale the baseline is a Gaussian process: a level, linear effects, a wander and
noise. All of it is integrated out. One generalised eigendecomposition gives coordinates in which
those parts are independent.
"""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from mmm_pipeline.arrays import Floats
from mmm_pipeline.timeseries.kernels import standardised

from .data import Timeline
from .equation import Feature
from .problem import Problem
from .terms import TERMS


def hooks(name: str) -> Iterator[Callable[..., Any]]:
    """The function of this name in each term that has one."""
    return (getattr(term, name) for term in TERMS if hasattr(term, name))


@dataclass(frozen=True)
class Design:
    """Over a timeline that starts with the problem's weeks, and may go on."""

    problem: Problem
    timeline: Timeline

    @functools.cached_property
    def periods(self) -> Floats:
        """Periods × the timeline's weeks."""
        periods = self.problem.data.periods
        return np.pad(periods, ((0, 0), (0, len(self.timeline.weeks) - periods.shape[1])))

    @functools.cached_property
    def features(self) -> list[Feature]:
        return [one for hook in hooks("features") for one in hook(self.problem, self.timeline)]

    @functools.cached_property
    def values(self) -> Floats:
        """Series × features × weeks."""
        shape = len(self.problem.data.series), len(self.timeline.weeks)
        return np.stack([np.broadcast_to(one.values, shape) for one in self.features], axis=1)

    @functools.cached_property
    def centred(self) -> Floats:
        """`values` about their means over the observed periods."""
        return self.values - (self.values @ self.periods.mean(axis=0))[..., None]

    @functools.cached_property
    def is_common(self) -> Floats:
        """Which features were the same in every series. The others' coefficients are sampled."""
        fitted = self.centred[..., : len(self.problem.data.weeks)]
        return np.isclose(fitted, fitted[0]).all(axis=(0, 2))

    @property
    def feature_sd(self) -> Floats:
        return np.array([one.sd for one in self.features]) * self.problem.scales.kpi_sd

    @functools.cached_property
    def kernels(self) -> dict[str, Floats]:
        """Weeks × weeks, each with a mean variance of 1 over the observed periods."""
        raw = (hook(self.problem, self.timeline) for hook in hooks("kernels"))
        return {name: standardised(k, self.periods) for own in raw for name, k in own.items()}

    @functools.cached_property
    def observed_features(self) -> Floats:
        """The common features × periods."""
        return self.centred[0, self.is_common] @ self.periods.T

    @functools.cached_property
    def observed_kernels(self) -> Floats:
        """Kernels × periods × periods."""
        return np.array([self.periods @ k @ self.periods.T for k in self.kernels.values()])

    def noise_covariance(self, noise: float) -> Floats:
        """Periods × periods, of white noise and the common features together, per unit of noise."""
        scaled = self.observed_features * (self.feature_sd[self.is_common] / noise)[:, None]
        return np.eye(len(self.periods)) + scaled.T @ scaled

    def basis(self, noise: float, variances: Floats) -> "Basis":
        """Exact for a wander whose kernels have `variances` in these proportions."""
        contrasts, covariance = linalg.helmert(len(self.periods)), self.noise_covariance(noise)
        wander = np.tensordot(variances, self.observed_kernels, 1)
        _, vectors = linalg.eigh(*(contrasts @ x @ contrasts.T for x in (wander, covariance)))
        rotation = vectors.T @ contrasts
        spectrum = ((rotation @ self.observed_kernels) * rotation).sum(axis=2).clip(0)
        return Basis(
            rotation,
            rotation @ covariance @ contrasts.T @ contrasts,
            spectrum,
            (rotation**2).sum(axis=1),
        )


@dataclass(frozen=True)
class Basis:
    """Coordinates in which noise and features together have unit variance, and each part is taken to be diagonal.

    That holds exactly for the pilot's mix of them. Sampling then varies each one's size, and
    so averages over the kinds of wander at the cost of one rotation. There is one coordinate fewer
    than periods, since the level has a flat prior.
    """

    rotation: Floats
    """Coordinates × periods."""
    inverse: Floats
    """Coordinates × periods: turns coordinates back into periods, about their mean."""
    spectrum: Floats
    """Kernels × coordinates: each kernel's variance."""
    white: Floats
    """By coordinate: the variance of white noise of size 1. The rest, up to 1, is the features'."""
