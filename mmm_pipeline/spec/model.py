"""The form of the mix model."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from .base import AnyCase, Day, Names, Section, listed, require_order

Carryover = Annotated[Literal["flexible", "geometric", "delayed", "weibull"], AnyCase]
Saturation = Annotated[Literal["hill", "logistic", "michaelis_menten"], AnyCase]
Memory = Annotated[Literal["brand", "direct_response", "unknown"], AnyCase]
Days = Annotated[tuple[Day, ...], BeforeValidator(listed)]


class Response(Section):
    """How a channel acts. What a channel leaves out, it takes from `model`."""

    carryover: Carryover | None = None
    """The shape of the lag weights. Default: `flexible`, which may peak late."""
    saturation: Saturation | None = None
    """The shape of diminishing returns. Default: `hill`."""
    max_lag: int | None = Field(default=None, ge=1, le=52)
    """The weeks over which spend acts, its own week included. Default: 13."""
    memory: Memory | None = None
    """A preset for how slowly the effect fades."""
    half_life: float | None = Field(default=None, gt=0, le=52)
    """About how many weeks the effect takes to halve, in place of `memory`."""
    follows_demand: bool | None = None
    """Whether spend rises and falls with demand, as bids on search do. Default: judged from the data."""

    @model_validator(mode="after")
    def _one_memory(self) -> Self:
        if self.memory and self.half_life:
            raise ValueError("give `memory` or `half_life`, not both")
        return self


class Channel(Response):
    """How one channel acts, and whether that has changed."""

    changes_on: Days = ()
    """Days from which its effect may be different, as with a new creative."""
    drifts: bool = False
    """Whether its effect may change slowly, by about 15% a quarter."""
    part_of: str | None = None
    """The channel that this campaign belongs to. Its campaigns share their shapes and pool their ROI."""


class LeftOut(Section):
    """Dates whose KPI says nothing about normal business. The weeks that touch them are not fitted."""

    start: Day
    """The first day."""
    end: Day
    """The last day."""
    reason: str = "left out"
    """Why, as the report should say it."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        require_order(self.start, self.end)
        return self


class Lever(Section):
    reference: float
    """The value that its contribution is measured from, such as the list price."""


class CrossEffect(Section):
    cause: str = Field(alias="from")
    """The result whose surprises may go with those of another."""
    to: str
    """The other result."""


class ModelSpec(Response):
    level: Annotated[Literal["national", "geo"], AnyCase] | None = None
    """Default: `geo` when the KPI and all spend have geos."""
    channels: dict[str, Channel] = {}
    """Settings for single channels."""
    seasonality: int = Field(default=2, ge=0, le=13)
    """Yearly harmonics that are always fitted. Finer ones are added as far as the data asks."""
    holidays: Names = ()
    """Countries whose public holidays each get an effect, such as `US` or `DE-BY`."""
    events: dict[str, Days] = {}
    """The business's own events, such as a sale: by name, a day in each week that holds it, past or planned."""
    kpi_unit: Annotated[Literal["money", "count"], AnyCase] | None = None
    """Whether the KPI is in the currency of spend. Default: inferred from its name and `value_per_unit`."""
    value_per_unit: float | None = Field(default=None, gt=0)
    """What one unit of the KPI is worth, in the currency of spend."""
    margin: float | None = Field(default=None, gt=0, le=1)
    """The profit on each unit of money that the KPI brings, before the cost of media."""
    leave_out: tuple[LeftOut, ...] = ()
    """Periods such as a lockdown or an outage. Their KPI may be blank, and their spend still carries over."""
    levers: dict[str, Lever] = {}
    """Settings for the sources' `levers`. Default reference: the average for a price, and 0 for a discount."""
    cross_effects: tuple[CrossEffect, ...] = ()
    """Pairs of results whose association is reported (`multi_kpi_mmm`)."""

    def channel(self, name: str) -> Channel:
        """What the spec says of this channel itself."""
        return self.channels.get(name, Channel())

    def response(self, channel: str) -> Response:
        """The channel's settings, over those of the channel that it is part of, over the defaults."""
        settings = {"carryover": "flexible", "saturation": "hill", "max_lag": 13}
        for layer in (
            self,
            self.channel(self.channel(channel).part_of or ""),
            self.channel(channel),
        ):
            given = layer.model_dump(include=set(Response.model_fields), exclude_none=True)
            if given.keys() & {"memory", "half_life"}:
                given = {"memory": None, "half_life": None} | given
            settings |= given
        return Response.model_validate(settings)
