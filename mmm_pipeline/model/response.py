"""One channel's fitted response over a run of weeks, ready to be asked about any exposure."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mmm_pipeline.arrays import Floats

from .curves import evaluate


@dataclass(frozen=True)
class ChannelResponse:
    """KPI = ceiling × height × curve(adstock(exposure × efficiency) / half-saturation), by draw.

    Its methods take exposure as a `MediaPlan` holds it, series × weeks, with none before those weeks.
    """

    logistic: bool
    """Otherwise it is a Hill curve."""
    weights: Floats
    """Draws × lags."""
    log_half: Floats
    """Draws × series, when the business has its typical size."""
    slope: Floats
    size_power: Floats
    """By draw: half-saturation grows with the business's size to this power."""
    ceiling: Floats
    """Draws × series, in the KPI's units."""
    log_size: Floats
    """Series × weeks."""
    height: Floats
    """Draws × series × weeks: what size, demand and changes of effect make of the ceiling."""
    efficiency: Floats
    """Turns exposure into the model's units. It has draws and weeks only where frequency matters."""

    def weekly(self, exposure: Floats) -> Floats:
        """The KPI that it causes, as draws × series × weeks."""
        return self._evaluate(exposure, [1.0], np.empty((0, 0)), np.empty((0, 0, 0)))

    def totals(self, exposure: Floats, factors: Any, read: Floats) -> Floats:
        """Draws × series × factors: the KPI in the weeks weighted by `read`, as exposure is multiplied."""
        return self._evaluate(exposure, factors, read, np.empty((0, 0, 0)))

    def with_gradient(self, exposure: Floats, read: Floats) -> tuple[Floats, Floats]:
        """That total as draws × series, and its gradient by exposure as draws × series × weeks.

        The gradient is zero where nothing at all is carried, so start from some exposure.
        """
        gradient = np.empty(self.height.shape)
        return self._evaluate(exposure, [1.0], read, gradient)[..., 0], gradient * self.efficiency

    def _evaluate(self, exposure: Floats, factors: Any, read: Floats, gradient: Floats) -> Floats:
        shapes = (
            self.weights,
            self.log_half,
            self.slope,
            self.size_power,
            self.ceiling,
            self.log_size,
        )
        draws, series, weeks = self.height.shape
        out = np.empty((draws, series, len(factors) if len(read) else weeks))
        evaluate(
            self.logistic,
            *map(_plain, shapes),
            _plain(self.height, np.float32),
            _plain(exposure * self.efficiency),
            np.log(np.maximum(factors, 1e-300)),
            _plain(read),
            out,
            gradient,
        )
        return out


def _plain(values: Floats, dtype: type = float) -> Floats:
    """The one kind of array that the compiled loop is built for."""
    return np.require(values, dtype, ["C", "W"])
