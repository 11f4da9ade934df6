"""The form of the mix model."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from .base import AnyCase, Names, Section

Carryover = Annotated[Literal["flexible", "geometric", "delayed", "weibull"], AnyCase]
Saturation = Annotated[Literal["hill", "logistic", "michaelis_menten"], AnyCase]
Memory = Annotated[Literal["brand", "direct_response", "unknown"], AnyCase]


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

    @model_validator(mode="after")
    def _one_memory(self) -> Self:
        if self.memory and self.half_life:
            raise ValueError("give `memory` or `half_life`, not both")
        return self


class CrossEffect(Section):
    cause: str = Field(alias="from")
    """The result whose surprises may go with those of another."""
    to: str
    """The other result."""


class ModelSpec(Response):
    level: Annotated[Literal["national", "geo"], AnyCase] | None = None
    """Default: `geo` when the KPI and all spend have geos."""
    channels: dict[str, Response] = {}
    """Settings for single channels."""
    seasonality: int = Field(default=2, ge=0, le=13)
    """Yearly harmonics that are always fitted. Finer ones are added as far as the data asks."""
    holidays: Names = ()
    """Countries whose public holidays become controls, such as `US` or `DE-BY`."""
    value_per_unit: float | None = Field(default=None, gt=0)
    """What one unit of the KPI is worth, in the currency of spend."""
    cross_effects: tuple[CrossEffect, ...] = ()
    """Pairs of results whose association is reported (`multi_kpi_mmm`)."""

    def response(self, channel: str) -> Response:
        """The channel's settings, with every default filled in."""
        settings = {"carryover": "flexible", "saturation": "hill", "max_lag": 13}
        for layer in (self, self.channels.get(channel, Response())):
            given = layer.model_dump(include=set(Response.model_fields), exclude_none=True)
            if given.keys() & {"memory", "half_life"}:
                given = {"memory": None, "half_life": None} | given
            settings |= given
        return Response.model_validate(settings)
