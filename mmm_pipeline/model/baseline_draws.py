"""Draws of the baseline's parts, from their exact conditional, in the fitted weeks and after them.

The fit integrates the baseline out. Each of its draws fixes the transformed baseline with its noise,
and Matheron's rule splits that into linear effects, wander and noise: draw each from its prior, then
correct it by what the draw as a whole failed to predict.
"""

import functools
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy import linalg

from mmm_pipeline.arrays import Floats, times

from .design import Design
from .setup import Setup

MOST_GROWTH = 5.0
"""In logs. The far tail of a forecast is held to this much more than the business's size."""


@dataclass(frozen=True)
class BoxCox:
    """Between demand (the baseline over its typical size) and the Gaussian process, for each draw.

    Arrays are draws × series × weeks or periods, and `log_size` is series × the same.
    """

    draws: xr.Dataset

    def _column(self, name: str) -> Floats:
        values = self.draws.variables[name].values
        return values.reshape(len(values), -1, 1)

    @functools.cached_property
    def _factor(self) -> Floats:
        eta = self._column("demand_power")
        return eta + (1 - eta) * self._column("typical_baseline")

    def process(self, demand: Floats, log_size: Floats) -> Floats:
        power = self._column("box_cox")
        return self._factor * ((demand * np.exp(log_size)) ** power - 1) / power

    def demand(self, process: Floats, log_size: Floats) -> Floats:
        power = self._column("box_cox")
        if not self._column("demand_power").any():  # Additive, as in format 1: it may be negative.
            return (1 + process / self._factor) * np.exp(-log_size)
        logs = np.log((1 + power * process / self._factor).clip(1e-12)) / power - log_size
        return np.exp(logs.clip(-30, MOST_GROWTH))

    def baseline(self, demand: Floats, log_size: Floats) -> Floats:
        """In each series' unit."""
        steady = self._column("steady_baseline") * self.media_scale(demand, log_size)
        return self._column("typical_baseline") * np.exp(log_size) * demand + steady

    def media_scale(self, demand: Floats, log_size: Floats) -> Floats:
        """What multiplies every channel's curve."""
        return np.exp(self._column("size_power") * log_size) * demand ** self._column(
            "demand_power"
        )

    def baseline_by_process(self, demand: Floats, log_size: Floats) -> Floats:
        """The rise in `baseline` for a unit of the process."""
        level, eta = demand * np.exp(log_size), self._column("demand_power")
        steady = eta * self._column("steady_baseline") * self.media_scale(demand, log_size)
        by_log_demand = self._column("typical_baseline") * level + steady
        return by_log_demand / (self._factor * level ** self._column("box_cox"))

    def slope(self, demand: Floats, log_size: Floats, relative_kpi: Floats) -> Floats:
        """The rise in the process for a unit of the KPI, in each series' unit."""
        eta, size = self._column("demand_power"), np.exp(log_size)
        by_demand = eta * relative_kpi + (1 - eta) * self._column("typical_baseline") * demand
        return self._factor * (demand * size) ** self._column("box_cox") / (size * by_demand)


class Split(NamedTuple):
    """Arrays are draws × series × the rest. Wanders are in the basis's coordinates."""

    level: Floats
    coefficients: Floats
    """By feature."""
    wander: Floats
    shared_wander: Floats
    """It has one series, to be multiplied by each one's loading."""
    noise: Floats
    """By period: what is left when the series' own noise alone is unexplained."""


@dataclass(frozen=True)
class BaselineDraws:
    setup: Setup
    draws: xr.Dataset

    def __getitem__(self, name: str) -> Floats:
        return self.draws.variables[name].values

    @functools.cached_property
    def box_cox(self) -> BoxCox:
        return BoxCox(self.draws)

    @functools.cached_property
    def residual(self) -> Floats:
        """Draws × series × periods: the process, less the effects that were sampled."""
        scales, design = self.setup.problem.scales, self.setup.design
        local = design.centred[:, ~design.is_common] @ design.periods.T
        explained = scales.kpi_sd * (self["local_effect"].swapaxes(0, 1) @ local).swapaxes(0, 1)
        return self.box_cox.process(self["demand"], scales.period_log_size) - explained

    @functools.cached_property
    def _variances(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Of own noise with the features, own wander, shared noise and shared wander, by coordinate."""
        basis = self.setup.basis
        wander, shared = (
            (self[name] ** 2 @ basis.spectrum)[:, None] for name in ("wander", "shared_wander")
        )
        noise = self["noise"][..., None] ** 2 * basis.white + self.setup.feature_variance
        return noise, wander, self["shared_noise"][:, None, None] ** 2 * basis.white, shared

    def _solve(self, rotated: Floats) -> tuple[Floats, Floats]:
        """Precision × coordinates, and the precision's diagonal."""
        noise, wander, shock, shared_wander = self._variances
        loading, precision, shared = (
            self["loading"][..., None],
            1 / (noise + wander),
            shock + shared_wander,
        )
        gain = shared / (1 + shared * (loading**2 * precision).sum(axis=1, keepdims=True))
        signal = (loading * precision * rotated).sum(axis=1, keepdims=True)
        return precision * (rotated - loading * gain * signal), precision - gain * (
            loading * precision
        ) ** 2

    def solve(self, values: Floats) -> tuple[Floats, Floats]:
        """Precision × values, and the precision's diagonal, both as draws × series × periods."""
        rotation = self.setup.basis.rotation
        pull, diagonal = self._solve(times(values, rotation.T))
        return times(pull, rotation), times(diagonal, rotation**2)

    @functools.cached_property
    def split(self) -> Split:
        rng, basis = np.random.default_rng([self.setup.problem.seed, 1]), self.setup.basis
        rotated, loading = times(self.residual, basis.rotation.T), self["loading"][..., None]
        draws, series, count = rotated.shape
        noise, wander, shock, shared = (
            np.sqrt(variance) * rng.standard_normal((draws, rows, count))
            for variance, rows in zip(self._variances, (series, series, 1, 1), strict=True)
        )
        pull, _ = self._solve(rotated - noise - wander - loading * (shock + shared))
        together = (loading * pull).sum(axis=1, keepdims=True)
        for part, variance, own in zip(
            (noise, wander, shock, shared),
            self._variances,
            (pull, pull, together, together),
            strict=True,
        ):
            part += variance * own

        design, sd = self.setup.design, self["noise"][..., None]
        own = self._coefficients(noise, sd, rng)
        coefficients = np.empty((draws, series, len(design.features)))
        coefficients[..., ~design.is_common] = (
            self.setup.problem.scales.kpi_sd * self["local_effect"]
        )
        # The shock's coordinates are taken to be independent, which lets it mimic the features too.
        mimicked = self._coefficients(shock, np.zeros(1), rng)
        coefficients[..., design.is_common] = own + loading * mimicked
        mean_noise = sd * rng.standard_normal((draws, series, 1)) / np.sqrt(count + 1)
        white = times(noise, basis.inverse) - times(own, design.observed_features) + mean_noise
        level = self.residual.mean(axis=2, keepdims=True) - mean_noise
        return Split(level, coefficients, wander, shared, white)

    def _coefficients(self, rotated: Floats, sd: Floats, rng: np.random.Generator) -> Floats:
        """The common features' coefficients, given their sum with white noise of this `sd`."""
        design, rotation = self.setup.design, self.setup.basis.rotation
        spread = design.feature_sd[design.is_common] / self.setup.tuning.noise
        features = (spread[:, None] * design.observed_features) @ rotation.T
        left = _root(np.eye(len(spread)) - features @ features.T)
        fresh = sd * times(rng.standard_normal((*rotated.shape[:2], len(spread))), left)
        return spread * (times(rotated, features.T) + fresh)

    def _kriging(self, design: Design, name: str) -> tuple[dict[str, Floats], Floats]:
        """For a wander: each kernel's map from its coordinates to weeks, and the weeks' kernel.

        Both use the posterior's mean mix of kernels.
        """
        variances = (self[name] ** 2).mean(axis=0) + 1e-30
        rotation = self.setup.basis.rotation @ design.periods
        kernels = {
            own: v * design.kernels[own] for own, v in zip(design.kernels, variances, strict=True)
        }
        kernel = np.sum(list(kernels.values()), axis=0)
        gain = linalg.solve(rotation @ kernel @ rotation.T, rotation, assume_a="pos")
        return {own: gain @ part for own, part in kernels.items()}, kernel

    def _wanders(self) -> list[tuple[str, Floats, Floats]]:
        """Each wander's name, its coordinates, and what it is multiplied by in each series."""
        own = ("wander", self.split.wander, np.ones((1, 1, 1)))
        shared = ("shared_wander", self.split.shared_wander, self["loading"][..., None])
        return [own, shared] if self["shared_wander"].any() else [own]

    def mean_wander(self) -> dict[str, Floats]:
        """Each kernel's part of the process in the fitted weeks, as series × weeks."""
        parts = dict.fromkeys(self.setup.design.kernels, np.zeros(1))
        for name, coordinates, loading in self._wanders():
            for kernel, gain in self._kriging(self.setup.design, name)[0].items():
                parts[kernel] = parts[kernel] + (loading * coordinates).mean(axis=0) @ gain
        return parts

    def smooth(self) -> Floats:
        """The process without its noise in the data's weeks: draws × series × weeks."""
        split, design = self.split, self.setup.design
        process = split.level + (split.coefficients.swapaxes(0, 1) @ design.centred).swapaxes(0, 1)
        return process + self.wander(design.kernels)

    def wander(self, kernels: Collection[str]) -> Floats:
        """These kernels' part of the process in the data's weeks: draws × series × weeks."""
        total = np.zeros(1)
        for name, coordinates, loading in self._wanders():
            gains = self._kriging(self.setup.design, name)[0]
            chosen = [gain * (kernel in kernels) for kernel, gain in gains.items()]
            total = total + loading * times(coordinates, np.sum(chosen, axis=0))
        return total

    def noise(self, weeks: int, rng: np.random.Generator) -> Floats:
        """Fresh noise for the process, as draws × series × weeks."""
        draws, series = self["noise"].shape
        shock = self["shared_noise"][:, None, None] * rng.standard_normal((draws, 1, weeks))
        own = self["noise"][..., None] * rng.standard_normal((draws, series, weeks))
        # It was measured on periods, each of which may be the mean of several weeks.
        weeks_per_period = 1 / (self.setup.problem.data.periods**2).sum(axis=1).mean()
        return np.sqrt(weeks_per_period) * (own + self["loading"][..., None] * shock)

    def ahead(self, design: Design, rng: np.random.Generator) -> Floats:
        """The process with its noise in the design's weeks after the data: draws × series × weeks."""
        split, fitted = self.split, len(self.setup.problem.data.weeks)
        horizon, seen = (
            len(design.timeline.weeks) - fitted,
            self.setup.basis.rotation @ design.periods,
        )
        effects = split.coefficients.swapaxes(0, 1) @ design.centred[..., fitted:]
        process = split.level + effects.swapaxes(0, 1)
        for name, coordinates, loading in self._wanders():
            gains, kernel = self._kriging(design, name)
            gain = np.sum(list(gains.values()), axis=0)[:, fitted:]
            left = _root(kernel[fitted:, fitted:] - (seen @ kernel[:, fitted:]).T @ gain)
            # Each draw's own amplitudes, weighted by how far each kernel can move from the last week.
            moves = np.array([_variance_ahead(k, fitted) for k in design.kernels.values()])
            variance = moves @ self[name].T ** 2
            size = np.sqrt(variance / variance.mean())[:, None, None]
            fresh = times(rng.standard_normal((*coordinates.shape[:2], horizon)), left)
            process += loading * (times(coordinates, gain) + size * fresh)
        return process + self.noise(horizon, rng)


def _variance_ahead(kernel: Floats, fitted: int) -> float:
    """The mean variance of the change from the last fitted week to a later one."""
    last = fitted - 1
    return float(
        (kernel.diagonal()[fitted:] - 2 * kernel[last, fitted:]).mean() + kernel[last, last]
    )


def _root(covariance: Floats) -> Floats:
    """Rows whose standard normal combinations have this covariance."""
    values, vectors = linalg.eigh(covariance)
    return (vectors * np.sqrt(values.clip(0))).T
