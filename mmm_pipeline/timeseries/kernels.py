"""The ways in which demand wanders, each as a covariance between weeks (a Gaussian-process kernel)."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
from dateutil import easter, relativedelta

from mmm_pipeline.arrays import Floats

YEAR = 52
"""In weeks."""
HARMONICS = 13
SMOOTH_WEEKS = 10
MOMENTUM = 0.6
"""The share of a passing shock that is left a week later."""
YEAR_TO_YEAR = 0.9
"""The correlation of a recurring week with the same week a year later."""
PEAK_NOISE = 0.15
"""The share of a retail peak's variance that does not recur."""
PEAKS = ("recurring weeks", "retail peaks")
SEASONAL = ("fine season", *PEAKS)
"""The kernels that repeat each year. The others are drift."""


def harmonics(weeks: pd.DatetimeIndex, orders: Floats) -> Floats:
    """Sines and then cosines with these numbers of cycles a year, as waves × weeks."""
    angle = np.outer(orders, 2 * np.pi * weeks.day_of_year.to_numpy() / 365.25)
    return np.vstack([np.sin(angle), np.cos(angle)])


def demand_kernels(weeks: pd.DatetimeIndex, seasonality: int) -> dict[str, Floats]:
    """Weeks × weeks covariances, by name, each on a scale of its own.

    The first `seasonality` yearly harmonics are left to fixed effects. With 0, nothing recurs.
    """
    index = np.arange(len(weeks))
    apart = np.abs(np.subtract.outer(index, index))
    kernels = {
        "random walk": np.minimum.outer(index, index) / YEAR,
        "smooth drift": np.exp(-0.5 * (index / SMOOTH_WEEKS) ** 2)[apart],
        "passing shocks": (MOMENTUM**index)[apart],
    }
    if not seasonality:
        return kernels
    orders = np.arange(seasonality + 1, HARMONICS + 1)
    waves = harmonics(weeks, orders) / np.tile(orders, 2)[:, None]
    return kernels | {
        "fine season": waves.T @ waves,
        "recurring weeks": ((index % YEAR == 0) * YEAR_TO_YEAR ** (index / YEAR))[apart],
        "retail peaks": _retail_peaks(weeks),
    }


def black_friday(year: int) -> date:
    """The day after the fourth Thursday of November."""
    thursday = date(year, 11, 1) + relativedelta.relativedelta(weekday=relativedelta.TH(4))
    return thursday + timedelta(1)


def _retail_peaks(weeks: pd.DatetimeIndex) -> Floats:
    """Weeks that lie equally far from Black Friday, Christmas or Easter behave alike."""
    middle = (weeks + pd.Timedelta(days=3)).to_numpy()
    years = range(weeks[0].year - 1, weeks[-1].year + 2)
    peaks = (  # Each year's day, for how many days around it the peak reaches, and its size.
        ([black_friday(year) for year in years], 8, 1.0),
        ([date(year, 12, 22) for year in years], 12, 0.7),
        ([easter.easter(year) for year in years], 6, 0.25),
    )
    kernel = np.zeros((len(weeks), len(weeks)))
    for days, reach, size in peaks:
        gaps = (middle[:, None] - np.array(days, "datetime64[D]")) / np.timedelta64(1, "D")
        gap = gaps[np.arange(len(weeks)), np.abs(gaps).argmin(axis=1)]
        height = size * np.exp(-0.5 * (gap / reach) ** 2)
        alike = np.exp(-0.5 * (np.subtract.outer(gap, gap) / 5) ** 2)
        kernel += np.outer(height, height) * (alike + PEAK_NOISE * np.eye(len(weeks)))
    return kernel


def standardised(kernel: Floats, averaging: Floats) -> Floats:
    """The kernel about its mean over the observed periods, with a mean variance of 1 in them.

    `averaging` is periods × weeks: each week's weight in the mean of each observed period.
    """
    weights = averaging.mean(axis=0)
    kernel = kernel - weights @ kernel
    kernel = kernel - (kernel @ weights)[:, None]
    variance = ((averaging @ kernel) * averaging).sum() / len(averaging)
    return kernel / variance if variance > 1e-9 else 0 * kernel
