"""A simulated business with known ROI.

The response is written here again on purpose, in other forms than the model's, so that recovering
it is evidence about the model and not about shared code.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import signal, stats

from mmm_pipeline.arrays import Floats

CHANNELS = ("tv", "search", "social", "display", "radio", "video", "outdoor", "print")


@dataclass(frozen=True)
class TrueChannel:
    name: str
    lags: Floats
    form: str
    slope: float
    half: Floats
    """By geo, the carried spend at which the response is half its ceiling."""
    ceiling: Floats

    def respond(self, spend: Floats) -> Floats:
        """The KPI that a geos × weeks spend causes."""
        ratio = signal.lfilter(self.lags, 1, spend).clip(0) / self.half[:, None]
        curves = {
            "hill": ratio**self.slope / (1 + ratio**self.slope),
            "exponential": 1 - 0.5**ratio,
            "tanh": np.tanh(np.arctanh(0.5) * ratio),
        }
        return self.ceiling[:, None] * curves[self.form]


@dataclass(frozen=True)
class World:
    weeks: pd.DatetimeIndex
    geos: tuple[str, ...]
    channels: tuple[TrueChannel, ...]
    spend: Floats
    """Channels × geos × weeks."""
    price: Floats
    rest: Floats
    """Geos × weeks: the KPI without media, noise included."""

    def contributions(self, spend: Floats | None = None) -> Floats:
        spend = self.spend if spend is None else spend
        return np.array([c.respond(x) for c, x in zip(self.channels, spend, strict=True)])

    @property
    def kpi(self) -> Floats:
        return self.rest + self.contributions().sum(axis=0)

    @property
    def roi(self) -> pd.Series:
        ratio = self.contributions().sum(axis=(1, 2)) / self.spend.sum(axis=(1, 2))
        return pd.Series(ratio, index=[channel.name for channel in self.channels])

    def frame(self) -> pd.DataFrame:
        """A tidy table: date, geo (if several), kpi, spend_<channel> and control_price."""
        index = pd.MultiIndex.from_product([self.geos, self.weeks], names=["geo", "date"])
        spend = {
            f"spend_{c.name}": x.ravel() for c, x in zip(self.channels, self.spend, strict=True)
        }
        columns = {"kpi": self.kpi.ravel(), **spend, "control_price": self.price.ravel()}
        table = pd.DataFrame(columns, index).reset_index()
        return table if len(self.geos) > 1 else table.drop(columns="geo")


def source_for(frame: pd.DataFrame, **more: Any) -> dict[str, Any]:
    """The entry of `sources` for a table that is laid out like `World.frame()`."""
    columns = {
        "date": "date",
        "geo": "geo" if "geo" in frame else None,
        "kpi": "kpi",
        "spend": {c.removeprefix("spend_"): c for c in frame if c.startswith("spend_")},
        "controls": [c for c in frame if c.startswith("control_")],
    }
    return {"file": "raw/table.csv"} | columns | more


def world(
    seed: int,
    weeks: int = 156,
    geos: int = 1,
    channels: int = 4,
    media_share: float = 0.25,
    noise: float = 0.025,
    idle: int = 0,
) -> World:
    """A business whose flighting, lags, curves and ROIs are all drawn afresh from `seed`.

    `noise` is relative to the KPI. The last `idle` channels spend and do nothing.
    """
    rng = np.random.default_rng(seed)
    size = rng.lognormal(0, 0.5, geos)
    level = 1e6 * size / size.sum()
    budget = rng.dirichlet(np.full(channels, 3.0))
    roi = rng.lognormal(0, 0.5, channels) * (np.arange(channels) < channels - idle)
    budget *= media_share / (budget @ roi) if roi.any() else 0.1
    typical_roi = rng.lognormal(np.log(2), 0.5)

    spend, true_channels = [], []
    for c in range(channels):
        name = CHANNELS[c] if c < len(CHANNELS) else f"channel_{c + 1}"
        spend.append(_flighting(rng, geos, weeks) * level[:, None] * budget[c] / typical_roi)
        true_channels.append(_channel(rng, name, spend[-1], size, roi[c] * typical_roi))

    price = 1 + smooth(rng, 0.8, geos, weeks) * 0.03
    rest = (1 - media_share) * _demand(rng, geos, weeks) - 0.6 * (price - 1)
    shocks = rng.normal(size=(geos, weeks)) + (geos > 1) * 0.6 * rng.normal(size=weeks)
    return World(
        weeks=pd.date_range("2023-01-02", periods=weeks, freq="7D"),
        geos=tuple(f"geo_{g + 1}" for g in range(geos)),
        channels=tuple(true_channels),
        spend=np.array(spend),
        price=20 * price,
        rest=level[:, None] * (rest + noise * shocks),
    )


def smooth(rng: np.random.Generator, memory: float, *shape: int) -> Floats:
    """An AR(1) series with unit variance along the last axis."""
    shocks = rng.normal(size=shape)
    shocks[..., 1:] *= np.sqrt(1 - memory**2)
    return signal.lfilter([1], [1, -memory], shocks)


def _flighting(rng: np.random.Generator, geos: int, weeks: int) -> Floats:
    """Weekly spend with mean 1: always on, in bursts, or following the season."""
    memory, kind = rng.uniform(0.4, 0.8), rng.integers(3)
    drive = 0.8 * smooth(rng, memory, weeks) + 0.6 * smooth(rng, memory, geos, weeks)
    if kind == 0:
        pattern = np.exp(0.6 * drive) * (rng.random(weeks) > 0.05)
    elif kind == 1:
        pattern = (drive > np.median(drive)) * (0.5 + np.abs(drive))
    else:
        season = np.sin(2 * np.pi * np.arange(weeks) / 52.18 + rng.uniform(0, 7))
        pattern = (1 + 0.8 * drive + 0.5 * season).clip(0)
    pattern = pattern * rng.lognormal(0, 0.2, (geos, 1))
    return pattern / pattern.mean()


def _channel(
    rng: np.random.Generator, name: str, spend: Floats, size: Floats, roi: float
) -> TrueChannel:
    lag = np.arange(rng.integers(6, 16))
    late = rng.random() < 0.3
    lags = stats.poisson.pmf(lag, rng.uniform(1, 3)) if late else rng.uniform(0.1, 0.7) ** lag
    per_head = spend / size[:, None]
    half = size * per_head[per_head > 0].mean() * rng.lognormal(0, 0.5)
    form = str(rng.choice(["hill", "exponential", "tanh"]))
    shape = name, lags / lags.sum(), form, rng.uniform(0.9, 2.2), half
    strength = size * rng.lognormal(0, 0.2, len(size))
    unscaled = TrueChannel(*shape, strength).respond(spend).sum()
    return TrueChannel(*shape, strength * roi * spend.sum() / unscaled)


def _demand(rng: np.random.Generator, geos: int, weeks: int) -> Floats:
    """Around 1: a trend, a season with a December peak, and slow drift in and across geos."""
    years = np.arange(weeks) / 52.18
    season = rng.uniform(0.02, 0.1) * np.sin(2 * np.pi * years + rng.uniform(0, 7))
    peak = rng.uniform(0, 0.15) * np.exp(-0.5 * ((years % 1 - 0.94) / 0.03) ** 2)
    trend = rng.normal(0.03, 0.04) * (years - years.mean())
    drift = rng.uniform(0, 0.04) * smooth(rng, 0.95, weeks)
    return 1 + trend + season + peak + drift + 0.01 * smooth(rng, 0.95, geos, weeks)
