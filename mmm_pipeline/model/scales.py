"""The units that the model works in, which make its priors suit a business of any size."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from mmm_pipeline.arrays import Floats

from .data import MixData

SIZE_WEEKS = 13
"""The standard deviation of the window over which the KPI is smoothed into the business's size."""
LOWEST_WEEK = 0.1
"""A week counts as at least this share of the business's size, so that its logarithm exists."""
OUTLYING_SPEND = 5
"""A week's exposure is an outlier at this multiple of its channel's busy weeks."""


@dataclass(frozen=True)
class Scales:
    data: MixData

    @functools.cached_property
    def _local_median(self) -> Floats:
        return ndimage.median_filter(self.data.kpi, size=(1, SIZE_WEEKS), mode="mirror")

    @functools.cached_property
    def dormant(self) -> Floats:
        """Series × weeks: where nothing was sold for weeks on end, as before a launch."""
        silent = self.data.kpi <= 0
        runs = ndimage.binary_opening(silent, np.ones((1, SIZE_WEEKS // 2)))
        return runs & (self._local_median <= 0)

    @functools.cached_property
    def _smoothed_log(self) -> Floats:
        kpi, active = self.data.kpi, ~self.dormant
        usual = np.maximum(self._local_median, 0.25 * ndimage.uniform_filter1d(kpi, SIZE_WEEKS))
        usual = np.maximum(usual, 1e-3 * kpi.mean(axis=1, keepdims=True))
        logs = np.log(kpi.clip(usual / 3, 3 * usual))  # One odd week must not move its neighbours.
        total, weight = (
            ndimage.gaussian_filter1d(x, SIZE_WEEKS, truncate=30)
            for x in (logs * active, 1.0 * active)
        )
        return np.divide(total, weight, out=logs, where=weight > 0)

    @functools.cached_property
    def unit(self) -> Floats:
        """Series × 1: each series' typical weekly KPI, which the model counts as 1."""
        return np.exp(self._smoothed_log.mean(axis=1, keepdims=True))

    @functools.cached_property
    def log_size(self) -> Floats:
        """Series × weeks: the log of the business's size, which is its smoothed KPI over `unit`."""
        return self._smoothed_log - np.log(self.unit)

    @functools.cached_property
    def period_log_size(self) -> Floats:
        return self.log_size @ self.data.periods.T

    @functools.cached_property
    def relative_kpi(self) -> Floats:
        """Series × periods: the KPI over the business's size."""
        return np.maximum(
            self.data.observed / self.unit / np.exp(self.period_log_size), LOWEST_WEEK
        )

    @functools.cached_property
    def kpi_sd(self) -> float:
        """A typical standard deviation of the log KPI, which one outlying week cannot move."""
        logs = np.log(self.relative_kpi) + self.period_log_size
        trimmed = logs.clip(*np.quantile(logs, [0.02, 0.98], axis=1, keepdims=True))
        return max(float(trimmed.std(axis=1).mean()), 1e-3)

    def _busy_week(self, log_size: Floats) -> Floats:
        """By channel, the 95th percentile of exposure per head and size in its active weeks."""
        data = self.data
        per_head = data.media.exposure / (data.geo_size[:, None] * np.exp(log_size))[:, None]
        return np.array(
            [np.quantile(x[x > 0], 0.95, method="lower") for x in per_head.swapaxes(0, 1)]
        )

    @functools.cached_property
    def exposure_unit(self) -> Floats:
        """Geos × channels × 1: a busy week's exposure, the same per head in every geo."""
        return np.outer(self.data.geo_size, self._busy_week(np.zeros((1, 1))))[..., None]

    @functools.cached_property
    def log_size_when_busy(self) -> Floats:
        """By channel: the log of how large the business was in the channel's busy weeks."""
        return np.log(self._busy_week(np.zeros((1, 1))) / self._busy_week(self.log_size))

    @functools.cached_property
    def outlying_exposure(self) -> Floats:
        """Series × channels × weeks: exposure over the most that is usual. Above 1 is an outlier.

        A week is usual if it is so either as an amount or for the business's size at the time.
        """
        exposure = self.data.per_series(self.data.media.exposure)
        active, ratios = (exposure > 0).sum(axis=2, keepdims=True), []
        rank = -1 - np.ceil(0.05 * active).astype(int)
        for amounts in (exposure, exposure / np.exp(self.log_size)[:, None]):
            busy = np.take_along_axis(np.sort(amounts, axis=2), rank, axis=2)
            ratios.append(amounts / np.where(active >= 20, OUTLYING_SPEND * busy, np.inf))
        return np.minimum(*ratios)
