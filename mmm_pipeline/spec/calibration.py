"""What is known from outside the data: business beliefs and lift tests."""

from statistics import NormalDist
from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, Tag, model_validator

from .base import Day, FilePattern, ModelName, Names, Probability, Range, Section, require_order


class Belief(Section):
    credibility: Probability = 0.8
    """How sure you are that the truth lies in the range."""


class RoiBelief(Belief):
    roi: Range | None = None
    """KPI per unit of spend, as [low, high]."""
    currency: str | None = None
    """The currency that the spend in `roi` is counted in, if it is not the panel's."""

    @model_validator(mode="after")
    def _positive(self) -> Self:
        if self.roi and (self.roi[0] < 0 or self.roi[1] <= 0):
            raise ValueError("an ROI range cannot be negative, and must end above 0")
        return self


class ChannelBelief(RoiBelief):
    contribution_share: Range | None = None
    """The channel's share of the KPI, as fractions, in place of `roi`."""

    @model_validator(mode="after")
    def _one_range(self) -> Self:
        if (self.roi is None) == (self.contribution_share is None):
            raise ValueError("give either `roi` or `contribution_share`")
        _require_fractions(self.contribution_share)
        return self


class DefaultBelief(RoiBelief):
    roi: Range
    """KPI per unit of spend, as [low, high]."""


class BaselineBelief(Belief):
    share: Range
    """The share of the KPI that would occur without any media, as fractions."""

    @model_validator(mode="after")
    def _fractions(self) -> Self:
        _require_fractions(self.share)
        return self


def _require_fractions(share: tuple[float, float] | None) -> None:
    if share and not (share[0] >= 0 and 0 < share[1] <= 1):
        raise ValueError("write shares as fractions between 0 and 1, so 15% is 0.15")


class BusinessPriors(Section):
    channels: dict[str, ChannelBelief] = {}
    """A belief per channel."""
    roi_default: DefaultBelief | None = None
    """The belief for every paid channel that has none of its own."""
    baseline_share: BaselineBelief | None = None
    """A belief about the KPI without media."""


class LiftTest(Section):
    id: str
    """The test's name."""
    channel: str
    """The channel whose spend changed."""
    geo: Names = ()
    """The geo or geos in which spend changed and the KPI was measured. Default: all."""
    start: Day
    """The first day of the change."""
    end: Day
    """The last day of the change."""
    cooldown_days: int = Field(default=0, ge=0, le=365)
    """Days after `end` that the measurement also covers."""
    spend_delta: float
    """Spend with the change minus spend without it, in total."""
    kpi_delta: float
    """The KPI with the change minus the KPI without it, in total."""
    se: float | None = Field(default=None, gt=0)
    """The standard error of `kpi_delta`."""
    ci: Range | None = None
    """An interval for `kpi_delta`, in place of `se`."""
    ci_level: Probability = 0.9
    """The level of `ci`."""
    in_data: bool | None = None
    """Whether the exports already show the change in spend."""
    currency: str | None = None
    """The currency of `spend_delta`, if it is not the panel's."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require_order(self.start, self.end)
        if self.spend_delta == 0:
            raise ValueError("`spend_delta` is 0, but a lift test changes spend")
        if (self.se is None) == (self.ci is None):
            raise ValueError("give either `se` or `ci`")
        if self.ci and not self.ci[0] < self.kpi_delta < self.ci[1]:
            raise ValueError("`ci` must lie around `kpi_delta`, in the same units and sign")
        return self

    @property
    def standard_error(self) -> float:
        if self.ci:
            return (self.ci[1] - self.ci[0]) / 2 / NormalDist().inv_cdf((1 + self.ci_level) / 2)
        return self.se or 0.0


class LiftFile(Section):
    file: FilePattern
    """A table with one test per row, and the keys of a test as its columns."""


class LiftModel(Section):
    geo_lift: ModelName
    """A `geo_lift` model whose result is the test."""


def _kind_of_entry(entry: Any) -> str:
    keys = entry if isinstance(entry, dict) else getattr(entry, "__dict__", {})
    return next((f"<{key}>" for key in ("file", "geo_lift") if key in keys), "<test>")


LiftEntry = Annotated[
    Annotated[LiftTest, Tag("<test>")]
    | Annotated[LiftFile, Tag("<file>")]
    | Annotated[LiftModel, Tag("<geo_lift>")],
    Discriminator(_kind_of_entry),
]


class Calibration(Section):
    business_priors: BusinessPriors = BusinessPriors()
    """Beliefs in business units."""
    lift_tests: tuple[LiftEntry, ...] = ()
    """Results of experiments."""
