"""The budget plan: its dates, its goal and what it must respect."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat, model_validator

from mmm_pipeline.errors import InputError

from .base import AnyCase, Day, Names, Probability, Section, listed

MOST_WEEKS = 260
"""How far after the data a plan may reach."""
MAX_CHANGE = 0.3
GOALS = ("total", "target_kpi", "target_roi", "target_marginal_roi", "goal")


def _month(value: Any) -> str:
    found = re.fullmatch(r"(\d{4})[-/](0?[1-9]|1[0-2])([-/]0?1)?", str(value).strip())
    if not found:
        raise ValueError(f'"{value}" is not a month. Write it like 2027-02')
    return f"{found[1]}-{int(found[2]):02}"


Month = Annotated[str, BeforeValidator(_month)]


class Bounds(Section):
    min: NonNegativeFloat | None = None
    """The least spend."""
    max: NonNegativeFloat | None = None
    """The most spend."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` is above `max`")
        return self


class Group(Bounds):
    channels: Names = Field(min_length=1)
    """The channels whose spend is added up."""


class Dates(Section):
    start: Day
    """The first day."""
    end: Day
    """The last day."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.end < self.start:
            raise ValueError("`end` is before `start`")
        return self


class Booking(Dates):
    spend: PositiveFloat
    """The amount, which is spread evenly over those days."""


class Burst(Section):
    weeks: int = Field(default=1, ge=1, le=52)
    """The fewest weeks in a row."""
    weekly_spend: PositiveFloat
    """The least spend in each of them."""


class ChannelRules(Bounds):
    """What the plan must respect for one channel. `min` and `max` cover all of the plan's weeks."""

    months: dict[Month, Bounds] = {}
    """Bounds by calendar month, such as 2027-02."""
    weekly: Bounds = Bounds()
    """Bounds on each week that is not dark. Default: as `timing` says."""
    committed: Annotated[tuple[Booking, ...], BeforeValidator(listed)] = ()
    """Spend that is booked already. The plan may add to it."""
    dark: Annotated[tuple[Dates, ...], BeforeValidator(listed)] = ()
    """Dates without spend. Every week that touches them is dark."""
    burst: Burst | None = None
    """The smallest burst that is worth running. Between bursts the channel is off."""


class NewChannel(Section):
    like: str
    """The channel whose curve and carry-over it borrows, with more doubt about its effect."""


class BudgetSpec(Section):
    start: Day | None = None
    """The plan's first day. Default: the day after the data ends. Once it has passed, what remains is planned."""
    end: Day | None = None
    """Its last day. Default: `weeks` after `start`."""
    weeks: int = Field(default=52, ge=1, le=MOST_WEEKS)
    """The plan's length, if it has no `end`."""
    total: PositiveFloat | None = None
    """The budget. Default: that of the usual pattern, which is the same weeks a year before at today's level."""
    goal: Annotated[Literal["profit"], AnyCase] | None = None
    """In place of `total`: `profit` spends while the next unit pays for itself. It needs `model.margin`."""
    target_kpi: PositiveFloat | None = None
    """In place of `total`: the least spend that brings the whole KPI of the plan's weeks to this."""
    target_chance: Probability = 0.5
    """The chance with which `target_kpi` is to be met."""
    target_roi: PositiveFloat | None = None
    """In place of `total`: the most spend whose ROI is at least this, in money if the KPI has a value."""
    target_marginal_roi: PositiveFloat | None = None
    """In place of `total`: spend while the next unit returns at least this, in money likewise."""
    max_change: float = Field(default=MAX_CHANGE, ge=0, le=9)
    """How far a channel without bounds may move from its share. From 0.3 up, its current spend is allowed too."""
    timing: Annotated[Literal["observed", "last_year", "free"], AnyCase] = "observed"
    """Weekly spend stays in each channel's `observed` range, keeps the pattern of `last_year`, or is `free`."""
    prices: dict[str, PositiveFloat | dict[Month, PositiveFloat]] = {}
    """By channel, its expected price against the recent one: a factor, or a factor by month."""
    new_channels: dict[str, NewChannel] = {}
    """Channels that have never run."""
    channels: dict[str, ChannelRules] = {}
    """Bounds and bookings by channel."""
    groups: dict[str, Group] = {}
    """Bounds on sums of channels."""
    months: dict[Month, Bounds] = {}
    """Bounds on all spend by calendar month, such as 2027-02."""
    geos: dict[str, Bounds] = {}
    """Bounds by geo. They imply `by_geo`."""
    by_geo: bool = False
    """Also move money between geos."""
    risk_aversion: float = Field(default=0, ge=0, le=10)
    """Maximise the expected gain less this many of its standard deviations."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(getattr(self, goal) is not None for goal in GOALS) > 1:
            raise ValueError(f"give only one of {', '.join(f'`{goal}`' for goal in GOALS)}")
        if self.start and self.end and self.end < self.start:
            raise ValueError("`end` is before `start`")
        return self

    @property
    def aim(self) -> str:
        """`profit`, or the key that states the goal."""
        return self.goal or next((goal for goal in GOALS if getattr(self, goal)), "total")

    def undated(self) -> Self:
        """Without its dates, and without the amounts that hold for those dates as a whole."""
        dated = {"start", "end", "weeks", "total", "target_kpi", "groups", "geos"}
        kept = self.model_dump(exclude=dated)
        kept["by_geo"] = self.by_geo or bool(self.geos)
        for rules in kept["channels"].values():
            rules.update(min=None, max=None)
        return self.model_validate(kept)

    def but(self, **changes: Any) -> Self:
        """With other settings. A new goal replaces the old one, and a new length the old `end`."""
        if changes.get("end") and "weeks" in changes:
            raise InputError("Give the plan either an `end` or `weeks`, not both.")
        dropped = set(GOALS) if changes.keys() & set(GOALS) else set()
        dropped |= {"end"} if "weeks" in changes else set()
        return self.model_validate(self.model_dump(exclude=dropped) | changes)
