"""The panel as the arrays that the model reads."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError, suggest

from .media_plan import MediaPlan


class Timeline(NamedTuple):
    """What is known or planned from the data's first week on, perhaps beyond its last."""

    media: MediaPlan
    controls: Floats
    """Geos × controls × weeks."""

    @property
    def weeks(self) -> pd.DatetimeIndex:
        return self.media.weeks


@dataclass(frozen=True)
class MixData:
    """A *series* is one result in one geo. A model has several geos or several results, not both.

    Media and controls are held once per geo, and so broadcast against the series.
    """

    geos: tuple[str, ...]
    outcomes: tuple[str, ...]
    """The names of the results: one, except in a multi-KPI model."""
    kpi: Floats
    """Series × weeks. A month is spread over its weeks, and a week that is left out is interpolated."""
    periods: Floats
    """Periods × weeks: each week's weight in the mean of each period in which the KPI was observed."""
    observed: Floats
    """Series × periods: the KPI per week in each. This is what the model is fitted to."""
    media: MediaPlan
    control_names: tuple[str, ...]
    """The controls, levers among them."""
    controls: Floats
    """Geos × controls × weeks."""
    population: Floats | None = None
    unit_value: float | None = None
    """What a unit of the KPI is worth in the currency of spend: 1 for money, None if unknown."""
    levers: tuple[str, ...] = ()
    """The controls that the business sets, such as price."""
    frequency: dict[str, Floats] = field(default_factory=dict)
    """For channels with reach: geos × weeks of the impressions per person reached."""
    coarse_channels: tuple[str, ...] = ()
    """Those whose spend was given by month, so that its timing within a month is unknown."""

    @property
    def weeks(self) -> pd.DatetimeIndex:
        return self.media.weeks

    @property
    def channels(self) -> tuple[str, ...]:
        return self.media.channels

    @property
    def timeline(self) -> Timeline:
        return Timeline(self.media, self.controls)

    @property
    def by_geo(self) -> bool:
        return len(self.geos) > 1

    @property
    def by_outcome(self) -> bool:
        return len(self.outcomes) > 1

    @property
    def series(self) -> tuple[str, ...]:
        return self.outcomes if self.by_outcome else self.geos

    def per_series(self, by_geo: Floats) -> Floats:
        """An array whose first axis is the geos, as a view with a row for each series."""
        return np.broadcast_to(by_geo, (len(self.series), *by_geo.shape[1:]))

    def models_each(self, geos: pd.Index) -> bool:
        """Whether each of the panel's geos is a geo of the model, rather than a part of one."""
        return list(self.geos) == list(geos)

    @property
    def period_of_week(self) -> Floats:
        """For each week, the index of the period that holds most of it, or else of the nearest."""
        index = np.arange(len(self.weeks))
        nearest = np.abs(self.periods @ index - index[:, None]).argmin(axis=1)
        return np.where(self.periods.any(axis=0), self.periods.argmax(axis=0), nearest)

    @property
    def weeks_per_period(self) -> Floats:
        """Each period's length. Every one holds a whole week."""
        return 1 / self.periods.max(axis=1)

    @property
    def is_weekly(self) -> bool:
        return bool((self.periods.max(axis=1) == 1).all())

    @property
    def channel_spend(self) -> Floats:
        return self.media.spend.sum(axis=(0, 2))

    @property
    def paid(self) -> Floats:
        """The indices of the channels that have spend."""
        return np.flatnonzero(self.channel_spend > 0)

    @property
    def paid_names(self) -> list[str]:
        return [self.channels[c] for c in self.paid]

    @property
    def reach_channels(self) -> list[str]:
        """Those with reach and frequency, in the order of the draws' `reach_channel`."""
        return [name for name in self.channels if name in self.frequency]

    def summing(self, groups: Iterable[Sequence[str]]) -> Floats:
        """Channels × groups: the matrix that adds up each group of channels or campaigns."""
        return np.array([np.isin(self.channels, names) for names in groups], float).T

    def roi(self, share: Floats) -> Floats:
        """Channels' shares of the KPI, along the last axis, as the paid ones' ROI."""
        return share[..., self.paid] * self.kpi.sum() / self.channel_spend[self.paid]

    @property
    def geo_size(self) -> Floats:
        """What makes exposure comparable between geos: their population, or else their mean KPI."""
        if not self.by_geo:
            return np.ones(1)
        return self.kpi.mean(axis=1) if self.population is None else self.population

    def paid_channel(self, name: str, where: str) -> int:
        """The index of the paid channel that a spec names at `where`."""
        if name not in self.paid_names:
            hint = suggest(name, self.paid_names)
            raise InputError(f'{where}: there is no paid channel "{name}". {hint}')
        return self.channels.index(name)

    def next_weeks(self, count: int) -> pd.DatetimeIndex:
        return pd.date_range(self.weeks[-1], periods=count + 1, freq="7D")[1:]

    def head(self, weeks: int) -> Self:
        """The first weeks alone, with the channels that had started and the periods that had ended."""
        media = self.media.during(slice(weeks))
        started = np.array(self.channels)[media.exposure.any(axis=(0, 2))].tolist()
        ended = ~self.periods[:, weeks:].any(axis=1)
        return replace(
            self,
            kpi=self.kpi[:, :weeks],
            periods=self.periods[ended, :weeks],
            observed=self.observed[:, ended],
            frequency={
                name: own[:, :weeks] for name, own in self.frequency.items() if own[:, :weeks].any()
            },
            media=media.only(*started),
            controls=self.controls[..., :weeks],
        )
