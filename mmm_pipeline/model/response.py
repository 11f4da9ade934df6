"""Draws of the channels' responses, to be asked about any exposure."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mmm_pipeline.arrays import Floats

from .compiled.curves import evaluate


@dataclass(frozen=True)
class Response:
    """Posterior draws of every channel's response, evaluated one channel at a time."""

    forms: Floats
    """Channels × (carry-over code, saturation code, maximum lag)."""
    scale: Floats
    """Geos × channels: the exposure that counts as 1."""
    shapes: Floats
    """Draws × channels × (decay, delay, typical half-saturation, steepness)."""
    ceiling: Floats
    """Draws × geos × channels: the weekly KPI at unlimited exposure."""
    half: Floats
    """Draws × geos × channels: the scaled exposure that gives half of that."""

    def __len__(self) -> int:
        return len(self.shapes)

    def select(self, draws: Any) -> Self:
        return replace(
            self, shapes=self.shapes[draws], ceiling=self.ceiling[draws], half=self.half[draws]
        )

    def in_geos(self, geos: slice | Floats) -> Self:
        by_geo = {"ceiling": self.ceiling[:, geos], "half": self.half[:, geos]}
        return replace(self, scale=self.scale[geos], **by_geo)

    def weekly(self, channel: int, exposure: Floats) -> Floats:
        """The KPI from a geos × weeks exposure, as draws × geos × weeks."""
        return self._run(channel, exposure, np.ones(1), np.empty((0, 0)), exposure.shape[1])

    def totals(self, channel: int, exposure: Floats, factors: Any, read: Any = 1.0) -> Floats:
        """The KPI summed over weeks as exposure is multiplied, as draws × geos × factors.

        `read` weights the weeks that count, and broadcasts against `exposure`.
        """
        factors = np.array(factors, dtype=float)
        read = np.array(np.broadcast_to(read, exposure.shape), dtype=float, order="C")
        return self._run(channel, exposure, factors, read, len(factors))

    def total(self, channel: int, exposure: Floats, read: Any = 1.0) -> Floats:
        """The KPI summed over weeks and geos, by draw."""
        return self.totals(channel, exposure, [1.0], read).sum(axis=(1, 2))

    def _run(self, channel: int, x: Floats, factors: Floats, read: Floats, width: int) -> Floats:
        out = np.empty((len(self), len(x), width))
        arrays = (
            self.forms[channel],
            self.shapes[:, channel],
            self.ceiling[:, :, channel],
            self.half[:, :, channel],
            x / self.scale[:, channel, None],
        )
        evaluate(*(np.array(a, dtype=float, order="C") for a in arrays), factors, read, out)
        return out
