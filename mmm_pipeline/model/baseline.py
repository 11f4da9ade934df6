"""The KPI without media: linear and Gaussian, so it is integrated out and drawn afterwards.

In units of a geo's mean KPI, the baseline is an intercept, fixed effects and a wander, the last two
with mean zero over the window. The fixed effects' prior scales with the noise, so one generalised
eigendecomposition makes the weeks independent for any noise and wander amplitude.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg

from mmm_pipeline.arrays import Floats

HARMONICS = 13
START_UP_DECAY = 0.6
SMOOTH_WEEKS = 10


class Mix(NamedTuple):
    """The wander's parts beside a random walk, as variances relative to a year of that walk."""

    seasonal: float
    smooth: float


MIXES = tuple(Mix(seasonal, smooth) for seasonal in (0.2, 1.0, 6.0, 36.0) for smooth in (0.0, 2.0))


class Amplitudes(NamedTuple):
    """Standard deviations, each with draws as its first axis."""

    noise: Floats  # by geo
    wander: Floats
    shared_noise: Floats
    shared_wander: Floats
    loading: Floats  # by geo


class Parts(NamedTuple):
    """Draws of the baseline, as draws × geos × the rest."""

    intercept: Floats
    fixed: Floats
    """Coefficients of the trend, the start-up and the shared controls."""
    fourier: Floats
    drift: Floats
    shock: Floats


def fourier_modes(weeks: pd.DatetimeIndex) -> Floats:
    """Sines and then cosines of the year, as modes × weeks, in pymc-marketing's order."""
    angle = np.arange(1, HARMONICS + 1)[:, None] * 2 * np.pi * weeks.day_of_year.to_numpy() / 365.25
    return np.vstack([np.sin(angle), np.cos(angle)])


def time_effects(fitted: int, weeks: int) -> Floats:
    """The trend, and a start-up that absorbs carry-over from before the data, as 2 × weeks."""
    t = np.arange(weeks)
    effects = np.array([t / t[:fitted].std(), START_UP_DECAY**t])
    return effects - effects[:, :fitted].mean(axis=1, keepdims=True)


def drift_kernel(mix: Mix, fitted: int, weeks: int) -> Floats:
    """The covariance of the wander that does not repeat, about its mean in the fitted weeks."""
    t = np.arange(weeks)
    kernel = np.minimum.outer(t, t) / 52
    kernel = kernel + mix.smooth * np.exp(-0.5 * (np.subtract.outer(t, t) / SMOOTH_WEEKS) ** 2)
    kernel -= kernel[:fitted].mean(axis=0)
    return kernel - kernel[:, :fitted].mean(axis=1, keepdims=True)


def root(covariance: Floats) -> Floats:
    """Rows whose standard normal combinations have this covariance."""
    values, vectors = linalg.eigh(covariance)
    return (vectors * np.sqrt(values.clip(0))).T


@dataclass(frozen=True)
class Baseline:
    weeks: pd.DatetimeIndex
    controls: Floats
    """Standardised controls that are the same in every geo, as controls × weeks."""
    seasonality: int
    mix: Mix
    fixed_sd: float
    """The prior spread of a fixed effect, in standard deviations of the noise."""
    control_sd: float
    intercept_sd: float

    @property
    def mode_means(self) -> Floats:
        return fourier_modes(self.weeks).mean(axis=1)

    @functools.cached_property
    def _modes(self) -> Floats:
        return fourier_modes(self.weeks) - self.mode_means[:, None]

    @functools.cached_property
    def fixed(self) -> tuple[Floats, Floats]:
        """The fixed effects as features × weeks, Fourier modes last, and their prior spreads."""
        count = len(self.weeks)
        order = np.tile(np.arange(1, HARMONICS + 1), 2)
        spreads = [[self.fixed_sd] * 2, [self.control_sd] * len(self.controls)]
        spreads.append(list(self.fixed_sd * (order <= self.seasonality)))
        features = np.vstack([time_effects(count, count), self.controls, self._modes])
        return features, np.concatenate(spreads)

    @functools.cached_property
    def _wander(self) -> tuple[Floats, Floats, float]:
        """The drift's covariance and the modes' spreads, scaled by the third to a variance of 1."""
        count = len(self.weeks)
        order = np.tile(np.arange(1, HARMONICS + 1), 2)
        spreads = (order > self.seasonality) * (self.seasonality > 0) / order
        spreads *= np.sqrt(2 * self.mix.seasonal / max((spreads**2).sum(), 1e-12))
        drift = drift_kernel(self.mix, count, count)
        variance = (np.trace(drift) + ((spreads[:, None] * self._modes) ** 2).sum()) / count
        return drift / variance, spreads / np.sqrt(variance), variance

    @property
    def wander_variance(self) -> float:
        """What `drift_kernel` is divided by."""
        return self._wander[2]

    @functools.cached_property
    def wander_covariance(self) -> Floats:
        drift, spreads, _ = self._wander
        return drift + (self._modes.T * spreads**2) @ self._modes

    @functools.cached_property
    def noise_covariance(self) -> Floats:
        features, spreads = self.fixed
        return np.eye(len(self.weeks)) + (features.T * spreads**2) @ features

    @functools.cached_property
    def basis(self) -> tuple[Floats, Floats, float]:
        """The rotation, the spectrum, and the log determinant of the rotation."""
        count = len(self.weeks)
        centred = linalg.helmert(count)
        wander, noise = (
            centred @ matrix @ centred.T
            for matrix in (self.wander_covariance, self.noise_covariance)
        )
        values, vectors = linalg.eigh(wander, noise)
        rotation = np.vstack([np.full(count, count**-0.5), vectors.T @ centred])
        spectrum = np.zeros((2, count))
        spectrum[0, 1:], spectrum[1, 0] = values.clip(0), count * self.intercept_sd**2
        return rotation, spectrum, -0.5 * np.linalg.slogdet(noise)[1]

    def solve(self, residual: Floats, a: Amplitudes) -> tuple[Floats, Floats]:
        """Precision × residual, and the precision's diagonal, both as draws × geos × weeks."""
        rotation, (wander, fixed), _ = self.basis
        load = a.loading[..., None]
        precision = 1 / (a.noise[..., None] ** 2 + a.wander[:, None, None] ** 2 * wander + fixed)
        shared = a.shared_noise[:, None, None] ** 2 + a.shared_wander[:, None, None] ** 2 * wander
        shared[..., 0] = 0
        gain = shared / (1 + shared * (load**2 * precision).sum(axis=1, keepdims=True))
        z = _times(residual, rotation.T)
        z = precision * (z - load * gain * (load * precision * z).sum(axis=1, keepdims=True))
        return _times(z, rotation), _times(precision - gain * (load * precision) ** 2, rotation**2)

    def simulate(self, a: Amplitudes, rng: np.random.Generator) -> tuple[Floats, ...]:
        """Prior draws of the intercept, fixed effects, modes, drift, shocks and the noisy sum."""
        (draws, geos), weeks = a.noise.shape, len(self.weeks)
        (features, fixed_sd), mode_sd, load = self.fixed, self._wander[1], a.loading[..., None]

        def prior(own: Floats, shared: Floats, size: int) -> Floats:
            local = own.reshape(draws, -1, 1) * rng.standard_normal((draws, geos, size))
            return local + load * shared[:, None, None] * rng.standard_normal((draws, 1, size))

        intercept = self.intercept_sd * rng.standard_normal((draws, geos))
        fixed = prior(a.noise, a.shared_noise, len(fixed_sd)) * fixed_sd
        modes = prior(a.wander, a.shared_wander, len(mode_sd)) * mode_sd
        walk = _times(prior(a.wander, a.shared_wander, weeks), self._drift_root)
        shock = a.shared_noise[:, None, None] * rng.standard_normal((draws, 1, weeks))
        shock -= shock.mean(axis=2, keepdims=True)
        total = intercept[..., None] + _times(fixed, features) + _times(modes, self._modes)
        total += walk + load * shock + a.noise[..., None] * rng.standard_normal(total.shape)
        return intercept, fixed, modes, walk, shock, total

    def draw(self, residual: Floats, a: Amplitudes, rng: np.random.Generator) -> Parts:
        """One exact draw of the baseline for each draw of the residual.

        By Matheron's rule: draw from the prior, then correct by what that draw failed to predict.
        """
        (features, fixed_sd), (drift, mode_sd, _) = self.fixed, self._wander
        draws, load = len(residual), a.loading[..., None]
        intercept, fixed, modes, walk, shock, simulated = self.simulate(a, rng)
        pull, _ = self.solve(residual - simulated, a)
        together = (load * pull).sum(axis=1, keepdims=True)
        together -= together.mean(axis=2, keepdims=True)
        by_noise, by_wander = (
            own.reshape(draws, -1, 1) ** 2 * pull + load * shared[:, None, None] ** 2 * together
            for own, shared in ((a.noise, a.shared_noise), (a.wander, a.shared_wander))
        )
        fixed += _times(by_noise, features.T) * fixed_sd**2
        modes += _times(by_wander, self._modes.T) * mode_sd**2
        return Parts(
            intercept=intercept + self.intercept_sd**2 * pull.sum(axis=2),
            fixed=fixed[..., : -len(mode_sd)],
            fourier=fixed[..., -len(mode_sd) :] + modes,
            drift=walk + _times(by_wander, drift),
            shock=shock + a.shared_noise[:, None, None] ** 2 * together,
        )

    @functools.cached_property
    def _drift_root(self) -> Floats:
        return root(self._wander[0])


def _times(stack: Floats, matrix: Floats) -> Floats:
    """`stack @ matrix` as one matrix product, which is far faster than a product per draw."""
    return (stack.reshape(-1, stack.shape[-1]) @ matrix).reshape(*stack.shape[:-1], -1)
