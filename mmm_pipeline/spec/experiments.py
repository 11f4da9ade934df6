"""Experiments to read, and geo tests to design."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, model_validator

from .base import AnyCase, Day, Names, Probability, Section, listed, require_order
from .common import BaseSpec

TbrMethod = Literal["robust", "classic", "orthogonal"]
SeriesMethod = Literal["structural", "sarima", "drift"]
type Several[T] = Annotated[tuple[T, ...], BeforeValidator(listed), Field(max_length=20)]
Weeks = Annotated[int, Field(ge=1, le=104)]


class GeoDesign(Section):
    spend: Several[PositiveFloat] = ()
    """Total changes in spend. Default: 25%, 50% and 100% of the treated geos' usual spend."""
    pretest_weeks: Several[Weeks] = ()
    """Default: 8 and 26 with daily rows, and 26 and 52 with weekly ones."""
    test_weeks: Several[Weeks] = Field(default=(4, 8), min_length=1)
    """Lengths of the test."""
    cooldown_weeks: Several[Annotated[int, Field(ge=0, le=26)]] = Field(
        default=(0, 2), min_length=1
    )
    """Weeks after the test that are also measured."""
    treated_share: Several[Probability] = Field(default=(0.25, 0.5), min_length=1)
    """The share of geos that is treated."""
    target_half_width: PositiveFloat = 1.0
    """The precision wanted for iROAS: in money if the KPI has a value, and in profit with `model.margin`."""
    level: Probability = 0.9
    """The level of the intervals."""
    required: Names = ()
    """Geos that must be treated."""
    excluded: Names = ()
    """Geos that take no part."""
    budget: PositiveFloat | None = None
    """Search for matched markets that reach `target_half_width` with at most this spend."""
    max_treated: int | None = Field(default=None, ge=1)
    """The most geos that the search may treat."""


class Dated(Section):
    start: Day
    """The first day of the change."""
    end: Day | None = None
    """Its last day, if it has ended."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        require_order(self.start, self.end)
        return self


class GeoTest(Dated):
    end: Day
    """The last day of the change."""
    treated: Names = Field(min_length=1)
    """The geos in which spend changed."""
    control: Names = ()
    """The geos to compare them with. Default: all others."""
    cooldown_days: int = Field(default=0, ge=0, le=365)
    """Days after `end` that are also measured."""
    channel: str | None = None
    """The channel that changed, as the mix model calls it."""
    spend_delta: float | None = None
    """The change in spend, in total. Default: estimated from the channel's spend in `sources`."""
    method: Annotated[TbrMethod, AnyCase] = "robust"
    """The kind of time-based regression."""
    lift_from: Annotated[Literal["tbr", "synthetic_control"], AnyCase] = "tbr"
    """The estimate that goes into the lift-test entry."""
    level: Probability = 0.9
    """The level of the intervals."""


class Change(Dated):
    metric: str | None = None
    """The KPI or channel to analyse, if the sources name several."""
    per: str | None = None
    """Divide `metric` by this one, as in cost per conversion."""
    method: Annotated[SeriesMethod, AnyCase] = "structural"
    """How the series is projected."""
    window: int | None = Field(default=None, ge=1)
    """The periods over which the effect is averaged. Default: the read horizon."""
    pattern: Annotated[Literal["weekly", "yearly", "none"], AnyCase] | None = None
    """Default: weekly for daily rows, and yearly for two years or more of weekly ones."""
    level: Probability = 0.95
    """The level of the intervals."""


class GeoLiftSpec(BaseSpec):
    template: Literal["geo_lift"]
    test: GeoTest
    """The experiment."""


class CampaignImpactSpec(BaseSpec):
    template: Literal["campaign_impact"]
    change: Change
    """What changed, and when."""
