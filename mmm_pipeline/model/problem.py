"""Everything that defines a fit."""

import functools
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from mmm_pipeline.arrays import Floats
from mmm_pipeline.spec.model import ModelSpec, Response

from .beliefs import Beliefs
from .campaigns import campaigns_by_channel
from .data import MixData
from .lift import Measured
from .priors import Priors
from .scales import Scales


@dataclass(frozen=True)
class Problem:
    data: MixData
    model: ModelSpec = field(default_factory=ModelSpec)
    beliefs: Beliefs = field(default_factory=Beliefs)
    tests: tuple[Measured, ...] = ()
    priors: Priors = field(default_factory=Priors)
    seed: int = 0

    @functools.cached_property
    def scales(self) -> Scales:
        return Scales(self.data)

    @functools.cached_property
    def responses(self) -> list[Response]:
        """Each channel's settings, with the defaults filled in."""
        return [self.model.response(name) for name in self.data.channels]

    @functools.cached_property
    def campaigns(self) -> dict[str, list[str]]:
        """The channels that have campaigns, each with those of them that are in the data."""
        return campaigns_by_channel(self.model, self.data.channels)

    @functools.cached_property
    def shapes(self) -> tuple[list[Response], Floats]:
        """The settings of each distinct curve, and each channel's curve: campaigns share their channel's."""
        parents = (self.parent_of(name) or name for name in self.data.channels)
        keys = list(zip(parents, self.responses, strict=True))
        distinct = list(dict.fromkeys(keys))
        return [response for _, response in distinct], np.array(
            [distinct.index(key) for key in keys]
        )

    def parent_of(self, name: str) -> str | None:
        """The channel that this one is a campaign of."""
        return next((parent for parent, parts in self.campaigns.items() if name in parts), None)

    @property
    def used_tests(self) -> list[Measured]:
        return [measured for measured in self.tests if measured.contrast]

    def uncalibrated(self) -> Self:
        return replace(self, beliefs=Beliefs(), tests=())

    def head(self, weeks: int) -> Self:
        """The problem that the first weeks alone would have posed.

        Channels that had not started are left out, and so are tests that reach further.
        """
        data = self.data.head(weeks)
        tests = tuple(
            replace(measured, contrast=contrast.head(weeks))
            for measured in self.tests
            if (contrast := measured.contrast)
            and set(contrast.channels) <= set(data.channels)
            and not contrast.read[:, weeks:].any()
        )
        return replace(
            self, data=data, tests=tests, beliefs=self.beliefs.on(self.data, data, self.campaigns)
        )
