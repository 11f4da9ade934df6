"""Questions about other budgets, later weeks and possible tests."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from .base import AnyCase, Day, FilePattern, Names, Section
from .budget import BudgetSpec

Policy = Literal["supplied", "carry_last", "seasonal_naive", "zero"]


class Scenario(Section):
    multiply: dict[str, NonNegativeFloat] = {}
    """A factor per channel or lever; `all` stands for every paid channel not named."""
    set: dict[str, float] = {}
    """A new value per lever, such as 0 for a promotion."""
    start: Day | None = None
    """The first day of the change. Default: the window's."""
    end: Day | None = None
    """The last day of the change. Default: the window's."""
    geo: Names = ()
    """The geos in which it applies. Default: all."""

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not (self.multiply or self.set) or self.multiply.keys() & self.set.keys():
            raise ValueError("name each change once, under `multiply` or `set`")
        return self


class ForecastSpec(Section):
    weeks: int = Field(default=13, ge=1, le=104)
    """How far to look ahead."""
    policy: Annotated[Policy, AnyCase] = "seasonal_naive"
    """How future media is filled in where `file` does not give them."""
    file: FilePattern | None = None
    """Planned values by `week` or `month`: a column per channel, lever or control, and perhaps `geo`."""


class Candidate(Section):
    """A possible test: a step in weekly spend, or a change with dates and geos."""

    channel: str
    """The channel to test."""
    se: PositiveFloat
    """The standard error that the test would reach, in units of the KPI."""
    from_spend: NonNegativeFloat | None = None
    """For a step: weekly spend before."""
    to_spend: NonNegativeFloat | None = None
    """For a step: weekly spend after."""
    start: Day | None = None
    """For a dated test: its first day, after the data ends."""
    end: Day | None = None
    """For a dated test: its last day."""
    cooldown_days: int = Field(default=0, ge=0, le=365)
    """For a dated test: days after `end` that are also measured."""
    geo: Names = ()
    """For a dated test: its geos. Default: all."""
    spend_delta: float | None = None
    """For a dated test: the change from usual spend, in total."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        step = [value is not None for value in (self.from_spend, self.to_spend)]
        dated = [bool(value) for value in (self.start, self.end, self.spend_delta)]
        if not ((all(step) and not any(dated)) or (all(dated) and not any(step))):
            raise ValueError(
                "give `from_spend` and `to_spend`, or `start`, `end` and `spend_delta`"
            )
        if (self.start and self.end and self.end < self.start) or (
            all(step) and self.from_spend == self.to_spend
        ):
            raise ValueError("a test must end after it starts, and change spend")
        return self


class PlanningSpec(Section):
    scenarios: dict[str, Scenario] = {}
    """Named counterfactuals, tabulated on every refresh."""
    forecast: ForecastSpec = ForecastSpec()
    """The weeks after the data."""
    budget: BudgetSpec = BudgetSpec()
    """The budget plan."""
    candidates: dict[str, Candidate] = {}
    """Tests to compare, by name. Default: several for every channel."""
    test_overhead: NonNegativeFloat = 0
    """What running any test costs in fees and effort, in the currency of spend."""
