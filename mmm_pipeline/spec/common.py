"""The sections that every template has."""

from pydantic import Field

from .base import Section
from .databases import PublishTo
from .operations import Refresh
from .sources import PanelSpec, Source


class Thresholds(Section):
    review: float | None = None
    """Beyond this value the check asks for a review."""
    fail: float | None = None
    """Beyond this value the version is withheld."""


class ScorecardSpec(Section):
    thresholds: dict[str, Thresholds] = {}
    """Overrides, by the name of the check."""


class BaseSpec(Section):
    description: str = ""
    """Shown at the top of the report."""
    sources: tuple[Source, ...] = Field(min_length=1)
    """The reports to read."""
    panel: PanelSpec = PanelSpec()
    """How they are brought onto weeks."""
    scorecard: ScorecardSpec = ScorecardSpec()
    """When a version is withheld."""
    refresh: Refresh = Refresh()
    """When the model refreshes by itself."""
    publish_to: PublishTo | None = Field(default=None, exclude=True)  # No part of a version's name.
    """A database that also gets the live version."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Seeds every random number, so that the same inputs give the same result."""

    def file_patterns(self) -> list[str]:
        """The globs of every file that the spec reads."""
        return [source.pattern for source in self.sources]

    def linked_models(self) -> list[str]:
        """The other specs whose results this one uses."""
        return []
