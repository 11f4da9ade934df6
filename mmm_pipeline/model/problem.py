"""Everything that defines a fit, and its translation into the density's constants."""

import functools
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from mmm_pipeline.arrays import Floats
from mmm_pipeline.spec.model import ModelSpec

from .baseline import Baseline, Mix
from .beliefs import Beliefs
from .compiled.curves import CARRYOVERS, FLEXIBLE, SATURATIONS
from .compiled.distributions import BETA, GAMMA, LOG_NORMAL, LOPSIDED, NORMAL, POOLED, RELATED
from .compiled.layout import Constants, Parameters, positions
from .data import MixData
from .lift import Measured
from .priors import Priors
from .response import Response

FREAK_SPEND = 5
"""A week is a freak at this multiple of its series' busy weeks."""


@dataclass(frozen=True)
class Tuning:
    """What a pilot fit settles before sampling."""

    mix: Mix
    noise: float
    free_cells: Floats
    """Rows of geo, week and prior sd: cells whose KPI is set aside as a freak."""
    centring: Floats


@dataclass(frozen=True)
class Problem:
    data: MixData
    model: ModelSpec = field(default_factory=ModelSpec)
    beliefs: Beliefs = field(default_factory=Beliefs)
    tests: tuple[Measured, ...] = ()
    priors: Priors = field(default_factory=Priors)
    seed: int = 0

    def uncalibrated(self) -> Self:
        return replace(self, beliefs=Beliefs(), tests=())

    def head(self, weeks: int) -> Self:
        """The problem that the first weeks alone would have posed.

        Channels that had not started are left out, and so are tests that reach further.
        """
        started = np.flatnonzero(self.data.exposure[..., :weeks].any(axis=(0, 2)))
        tests = [
            replace(
                measured, contrast=contrast.head(weeks, int(started.searchsorted(contrast.channel)))
            )
            for measured in self.tests
            if (contrast := measured.contrast)
            and contrast.channel in started
            and not contrast.read[:, weeks:].any()
        ]
        data = self.data.head(weeks).only(started)
        return replace(
            self, data=data, tests=tuple(tests), beliefs=self.beliefs.on(self.data, data)
        )

    @functools.cached_property
    def level(self) -> Floats:
        """Each geo's mean KPI, which is the unit that the density works in."""
        return self.data.kpi.mean(axis=1)

    @functools.cached_property
    def kpi_sd(self) -> float:
        """A typical sd of the scaled KPI, which one freak week cannot move."""
        scaled = self.data.kpi / self.level[:, None]
        trimmed = scaled.clip(*np.quantile(scaled, [0.02, 0.98], axis=1, keepdims=True))
        return float(trimmed.std(axis=1).mean() or scaled.std(axis=1).mean() or 1.0)

    @functools.cached_property
    def scale(self) -> Floats:
        """Geos × channels: a busy week's exposure, the same per head in every geo."""
        per_head = self.data.exposure / self.data.size[:, None, None]
        busy = [np.quantile(x[x > 0], 0.95, method="lower") for x in per_head.swapaxes(0, 1)]
        return np.outer(self.data.size, busy)

    @functools.cached_property
    def freak_limit(self) -> Floats:
        """Geos × channels × 1: the exposure beyond which a week is a freak."""
        exposure = np.sort(self.data.exposure, axis=2)
        active = (exposure > 0).sum(axis=2, keepdims=True)
        busy = np.take_along_axis(exposure, -1 - np.ceil(0.05 * active).astype(int), axis=2)
        return np.where(active >= 20, FREAK_SPEND * busy, np.inf)

    @functools.cached_property
    def forms(self) -> Floats:
        own = map(self.model.response, self.data.channels)
        rows = [
            (CARRYOVERS[str(r.carryover)], SATURATIONS[str(r.saturation)], r.max_lag) for r in own
        ]
        return np.array(rows, dtype=float)

    def response(self, shapes: Floats, by_geo: Floats) -> Response:
        """The response for draws of the shapes and of what `expand` gives by geo."""
        ceiling = by_geo[:, 0] * self.level[:, None]
        return Response(self.forms, self.scale, shapes, ceiling, by_geo[:, 1])

    @functools.cached_property
    def control_scale(self) -> tuple[Floats, Floats]:
        """Each control's mean and sd by geo. The sd of one that never varies is infinite."""
        controls = self.data.controls
        varies = np.ptp(controls, axis=2) > 1e-12 * np.abs(controls).max(axis=2, initial=0)
        return controls.mean(axis=2), np.where(varies, controls.std(axis=2), np.inf)

    @functools.cached_property
    def controls(self) -> tuple[Floats, Floats]:
        """The standardised controls, and which of them are the same in every geo."""
        mean, sd = self.control_scale
        standard = (self.data.controls - mean[..., None]) / sd[..., None]
        return standard, np.isclose(standard, standard[0]).all(axis=(0, 2))

    @property
    def intercept(self) -> tuple[float, float]:
        """The prior mean and sd of each geo's intercept, which give the nation's share its own."""
        belief, weights = self.beliefs.baseline, self.level / self.level.sum()
        mean, sd = (belief.mu, belief.sigma) if belief else self.priors.intercept
        return mean, sd / float(np.linalg.norm(weights))

    def baseline(self, tuning: Tuning) -> Baseline:
        standard, shared = self.controls
        width = self.kpi_sd / tuning.noise
        return Baseline(
            weeks=self.data.weeks,
            controls=standard[0, shared],
            seasonality=self.model.seasonality,
            mix=tuning.mix,
            fixed_sd=width,
            control_sd=width * self.priors.control,
            intercept_sd=self.intercept[1],
        )

    def constants(self, tuning: Tuning, baseline: Baseline | None = None) -> Constants:
        data, (standard, shared) = self.data, self.controls
        rotation, spectrum, _ = (baseline or self.baseline(tuning)).basis
        geos, channels, _ = data.exposure.shape
        size = 5 * channels + 4 + geos + 1 + geos * (~shared).sum() + len(tuning.free_cells)
        size += (geos > 1) * (2 + tuning.centring.shape[1] * (1 + geos)) + data.by_outcome * geos
        rows, index, results = self._lift_arrays
        arrays = Constants(
            exposure=data.exposure / self.scale[..., None],
            controls=standard[:, ~shared],
            lift_rows=rows,
            kpi=data.kpi / self.level[:, None] - self.intercept[0],
            rotation=rotation,
            spectrum=spectrum,
            forms=self.forms,
            pooling=self._pooling,
            centring=tuning.centring,
            free_cells=tuning.free_cells[:, :2],
            lift_index=index,
            lift_results=results,
            priors=np.zeros((size, 4)),
            weights=self.level / self.level.sum(),
        )
        constants = Constants(*(np.array(array, dtype=float, order="C") for array in arrays))
        self._fill_priors(constants.priors, positions(constants), tuning)
        return constants

    @functools.cached_property
    def _pooling(self) -> Floats:
        """A freak week's excess is left out, so that it cannot drag the channel's prior along."""
        data = self.data
        usual = np.minimum(1, self.freak_limit / np.maximum(data.exposure, 1e-300))
        spend = (data.spend * usual).sum(axis=(0, 2))
        pooled = (spend > 0) & ~np.isin(data.channels, list(self.beliefs.roi))
        return np.c_[pooled, np.log(np.where(spend > 0, spend / spend.sum(), 1))]

    @functools.cached_property
    def _lift_arrays(self) -> tuple[Floats, Floats, Floats]:
        rows, index = [], []
        results: list[float] = []
        for measured in self.tests:
            if not (contrast := measured.contrast):
                continue
            c, unit = contrast.channel, measured.test.standard_error
            for g in np.flatnonzero(contrast.read.any(axis=1)).tolist():
                for sign, exposure in ((1, contrast.changed), (-1, contrast.unchanged)):
                    weight = sign * contrast.read[g] * self.level[g] / unit
                    rows.append([exposure[g] / self.scale[g, c], weight])
                    index.append([len(results), g, c])
            results.append(measured.test.kpi_delta / unit)
        weeks = len(self.data.weeks)
        return np.reshape(rows, (-1, 2, weeks)), np.reshape(index, (-1, 3)), np.array(results)

    def _fill_priors(self, table: Floats, at: Parameters, tuning: Tuning) -> None:
        """Rows of family, two constants and a unit, near which a softplus turns from log to linear."""
        p, data, sd = self.priors, self.data, self.kpi_sd

        def log_normal(median: float, spread: float, unit: float = 0) -> tuple:
            return LOG_NORMAL, np.log(median), spread, unit or 4 * median

        for c, name in enumerate(data.channels):
            decay, delay = p.carryover(self.model.response(name))
            table[at.shapes[c, 0]] = BETA, *decay, np.log(2) * (self.forms[c, 0] == FLEXIBLE)
            table[at.shapes[c, 1]] = RELATED if self.forms[c, 0] == FLEXIBLE else GAMMA, *delay, 3.0
            if belief := self.beliefs.roi.get(name):
                median = np.exp(belief.mu) * data.channel_spend[c] / data.kpi.sum()
                table[at.share[c]] = log_normal(median, belief.sigma, median)
            elif self._pooling[c, 0]:
                table[at.share[c]] = POOLED, 0, 0, 0.08 / len(data.channels)
            else:
                table[at.share[c]] = log_normal(*p.organic_share, 0.02)
        table[at.shapes[:, 2]] = log_normal(*p.half, 2.0)
        table[at.shapes[:, 3]] = RELATED, *p.steepness, 1.5
        table[at.family] = log_normal(1, p.shared_delay), (LOPSIDED, *p.shared_steepness, 4)
        table[at.pool[0]] = NORMAL, np.log(p.media_share[0]), p.media_share[1], 1
        table[at.pool[1]] = log_normal(*p.spread, 2.0)
        table[at.noise] = log_normal(sd * p.noise[0], p.noise[1], sd)
        table[at.drift] = GAMMA, 1, 1 / (p.wander * sd), 0.15 * sd
        of_size, of_half = np.split(at.geo_spread, [len(data.channels)])
        table[of_size] = log_normal(*(p.outcome_spread if data.by_outcome else p.geo_spread))
        table[of_half] = log_normal(*p.geo_spread)
        table[at.geo_effect] = NORMAL, 0, 1, 1
        table[at.control] = NORMAL, 0, sd * p.control, 1
        table[at.free] = NORMAL, 0, 1, 1
        table[at.free, 2] = tuning.free_cells[:, 2]
        # The first result's loading fixes the sign and size of the shared shocks.
        table[at.loading] = NORMAL, 0, 1.5, 1
        table[at.loading[:1]] = NORMAL, 1, 0.05, 1
