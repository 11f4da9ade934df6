"""The panel as the arrays that the model reads."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError, suggest

YEAR = 52
"""In weeks."""


@dataclass(frozen=True)
class MixData:
    """A `geo` here is any series of the KPI: a region, the nation, or one of several results."""

    weeks: pd.DatetimeIndex
    geos: tuple[str, ...]
    channels: tuple[str, ...]
    control_names: tuple[str, ...]
    kpi: Floats
    """Geos × weeks."""
    spend: Floats
    """Geos × channels × weeks; zero for an organic channel."""
    exposure: Floats
    """Like spend. A paid channel's impressions are valued at their average cost."""
    controls: Floats
    """Geos × controls × weeks."""
    population: Floats | None = None
    by_outcome: bool = False
    """Whether the series are results that all see the same exposure."""

    @property
    def by_geo(self) -> bool:
        """Whether the series are several regions."""
        return len(self.geos) > 1 and not self.by_outcome

    @property
    def copies(self) -> int:
        """How many series see the same exposure, and so divide its spend between them."""
        return len(self.geos) if self.by_outcome else 1

    def models_each(self, geos: pd.Index) -> bool:
        """Whether each of the panel's geos is a series, rather than a part of one."""
        return list(self.geos) == list(geos)

    @property
    def paid(self) -> Floats:
        """The indices of the channels that have spend."""
        return np.flatnonzero(self.channel_spend > 0)

    @property
    def paid_names(self) -> list[str]:
        return [self.channels[c] for c in self.paid]

    @property
    def channel_spend(self) -> Floats:
        return self.spend.sum(axis=(0, 2))

    def roi(self, share: Floats) -> Floats:
        """Channels' shares of the KPI, along the last axis, as the paid ones' ROI."""
        return share[..., self.paid] * self.kpi.sum() / self.channel_spend[self.paid]

    @property
    def size(self) -> Floats:
        """What makes exposure comparable between geos."""
        if self.by_outcome:
            return np.ones(len(self.geos))
        return self.kpi.mean(axis=1) if self.population is None else self.population

    def paid_channel(self, name: str, where: str) -> int:
        """The index of the paid channel that a spec names at `where`."""
        if name not in self.paid_names:
            hint = suggest(name, self.paid_names)
            raise InputError(f'{where}: there is no paid channel "{name}". {hint}')
        return self.channels.index(name)

    def exposure_for(self, channel: int, spend: Floats) -> Floats:
        """The exposure that another geos × weeks spend would have bought.

        A cut loses exposure in proportion. More is bought at the average cost.
        """
        actual, exposure = self.spend[:, channel], self.exposure[:, channel]
        kept = np.divide(spend, actual, out=np.ones_like(actual), where=spend < actual)
        return exposure * kept + (spend - actual).clip(0) * self.copies

    def next_weeks(self, count: int) -> pd.DatetimeIndex:
        return pd.date_range(self.weeks[-1], periods=count + 1, freq="7D")[1:]

    def only(self, channels: Floats) -> Self:
        """With these channels alone."""
        names = tuple(self.channels[c] for c in channels)
        return replace(
            self, channels=names, spend=self.spend[:, channels], exposure=self.exposure[:, channels]
        )

    def head(self, weeks: int) -> Self:
        """The first weeks alone."""
        names = ("kpi", "spend", "exposure", "controls")
        cut = {name: getattr(self, name)[..., :weeks] for name in names}
        return replace(self, weeks=self.weeks[:weeks], **cut)
