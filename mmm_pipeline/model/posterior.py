"""A fitted model: draws of the response and of the baseline, beside the data."""

import functools
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats, evenly

from .baseline import Mix, drift_kernel, fourier_modes, root, time_effects
from .data import MixData
from .problem import Tuning
from .response import Response


class Chains(NamedTuple):
    points: Floats
    """Chains × draws × parameters, unbounded."""
    diverging: Floats
    """Chains × draws."""


@dataclass(frozen=True)
class BaselineDraws:
    """The KPI without media, in units of each geo's mean KPI. Draws come first, then geos."""

    intercept: Floats
    control: Floats
    """By control, per unit of the control as it was given."""
    fourier: Floats
    level: Floats
    """By week: the trend, the start-up, the drift and the shared shocks together."""
    trend_and_start_up: Floats
    shock: Floats
    noise: Floats
    wander: Floats
    """The drift's amplitude, per unit of `drift_kernel`. Like the next two it has no geos."""
    shared_noise: Floats
    shared_wander: Floats
    loading: Floats

    def select(self, draws: Any) -> Self:
        return replace(self, **{f.name: getattr(self, f.name)[draws] for f in fields(self)})

    def mean(self) -> Self:
        """The posterior mean, as a single draw."""
        return replace(self, **{f.name: getattr(self, f.name).mean(0)[None] for f in fields(self)})

    def seasonality(self, weeks: pd.DatetimeIndex) -> Floats:
        return np.tensordot(self.fourier, fourier_modes(weeks), 1)

    def explained(self, weeks: pd.DatetimeIndex, controls: Floats) -> Floats:
        """The intercept, seasonality and controls, as draws × geos × weeks."""
        by_controls = (self.control.swapaxes(0, 1) @ controls).swapaxes(0, 1)
        return self.intercept[..., None] + self.seasonality(weeks) + by_controls

    def future_level(self, mix: Mix, horizon: int, rng: np.random.Generator) -> Floats:
        """`level` continued: the drift by its conditional, and the shared shocks afresh."""
        draws, geos, fitted = self.level.shape
        line = np.tensordot(self.trend_and_start_up, time_effects(fitted, fitted + horizon), 1)
        load = self.loading[..., None]
        drift = self.level - line[..., :fitted] - load * self.shock
        kernel = drift_kernel(mix, fitted, fitted + horizon)
        # The drift has mean zero, so adding a constant to the kernel only makes it invertible.
        gain = np.linalg.solve(kernel[:fitted, :fitted] + 1, kernel[:fitted, fitted:])
        spread = root(kernel[fitted:, fitted:] - kernel[fitted:, :fitted] @ gain)

        def normal(sd: Floats, rows: int) -> Floats:
            return sd[:, None, None] * rng.standard_normal((draws, rows, horizon))

        steps = normal(self.wander, geos) + load * normal(self.shared_wander, 1)
        fresh = np.tensordot(steps, spread, 1) + load * normal(self.shared_noise, 1)
        return line[..., fitted:] + np.tensordot(drift, gain, 1) + fresh


@dataclass(frozen=True)
class Fit:
    data: MixData
    response: Response
    baseline: BaselineDraws
    share: Floats
    """Draws × channels: contribution over the KPI's total."""
    tuning: Tuning
    chains: Chains
    """The sampler's own coordinates, for reweighting under other priors."""
    diagnostics: dict[str, Any]

    def __len__(self) -> int:
        return len(self.share)

    @property
    def unit(self) -> Floats:
        """Geos × 1: the KPI that the baseline's draws count as 1."""
        return self.data.kpi.mean(axis=1, keepdims=True)

    @property
    def contribution(self) -> Floats:
        """Draws × channels, over the window."""
        return self.share * self.data.kpi.sum()

    @functools.cached_property
    def roi(self) -> Floats:
        """Draws × paid channels: contribution inside the window over spend inside it."""
        return self.data.roi(self.share)

    def select(self, draws: Any) -> Self:
        response, baseline = self.response.select(draws), self.baseline.select(draws)
        return replace(self, share=self.share[draws], response=response, baseline=baseline)

    def thinned(self, most: int) -> Self:
        return self.select(evenly(len(self), most))

    def chunks(self, cells: int = 2_000_000) -> list[Self]:
        """The draws in pieces, so that draws × geos × weeks stays near `cells`."""
        step = max(cells // self.data.kpi.size, 1)
        return [self.select(slice(start, start + step)) for start in range(0, len(self), step)]

    def base(self) -> Floats:
        """The KPI without media or noise, as draws × geos × weeks."""
        explained = self.baseline.explained(self.data.weeks, self.data.controls)
        return self.unit * (explained + self.baseline.level)

    def media(self, exposure: Floats) -> Floats:
        """The KPI from a geos × channels × weeks exposure, as draws × geos × weeks."""
        total = self.response.weekly(0, exposure[:, 0])
        for channel in range(1, exposure.shape[1]):
            total += self.response.weekly(channel, exposure[:, channel])
        return total

    def with_noise(self, kpi: Floats, rng: np.random.Generator) -> Floats:
        return kpi + self.unit * self.baseline.noise[..., None] * rng.standard_normal(kpi.shape)

    def future_base(self, controls: Floats, rng: np.random.Generator) -> Floats:
        """`base` in the weeks after the window, for geos × controls × weeks."""
        horizon = controls.shape[2]
        explained = self.baseline.explained(self.data.next_weeks(horizon), controls)
        return self.unit * (explained + self.baseline.future_level(self.tuning.mix, horizon, rng))

    def predict(self, exposure: Floats, controls: Floats, rng: np.random.Generator) -> Floats:
        """The KPI, with noise, in the weeks after the window, as draws × geos × weeks."""
        horizon, reach = exposure.shape[2], int(self.response.forms[:, 2].max())
        media = self.media(np.concatenate([self.data.exposure[..., -reach:], exposure], axis=2))
        return self.with_noise(self.future_base(controls, rng) + media[..., -horizon:], rng)
