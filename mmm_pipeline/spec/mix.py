"""The marketing-mix templates."""

from typing import Literal

from pydantic import Field

from .base import Section
from .calibration import Calibration, LiftFile, LiftModel
from .common import BaseSpec
from .experiments import GeoDesign
from .model import ModelSpec
from .planning import PlanningSpec
from .report import ReportSpec


class ReviewSpec(Section):
    holdout_weeks: int | None = Field(default=None, ge=1, le=52)
    """The length of the holdout and of each fold. Default: a tenth of the weeks, from 4 to 13."""
    folds: int = Field(default=3, ge=1, le=12)
    """Rolling origins, the holdout included."""
    structural: bool = False
    """Also refit with other forms, lags, seasonality and controls. It takes some 40 more fits."""


class MixSpec(BaseSpec):
    template: Literal["mmm", "mediated_mmm", "multi_kpi_mmm"] = "mmm"
    model: ModelSpec = ModelSpec()
    """The form of the model."""
    calibration: Calibration = Calibration()
    """What is known from outside the data."""
    review: ReviewSpec = ReviewSpec()
    """How the model is validated."""
    planning: PlanningSpec = PlanningSpec()
    """Scenarios, the forecast, the budget and possible tests."""
    geo_design: GeoDesign = GeoDesign()
    """The geo tests whose power is studied."""
    report: ReportSpec = ReportSpec()
    """How results are divided into periods."""

    def file_patterns(self) -> list[str]:
        tables = [
            entry.file for entry in self.calibration.lift_tests if isinstance(entry, LiftFile)
        ]
        return [*super().file_patterns(), *tables, *filter(None, [self.planning.forecast.file])]

    def linked_models(self) -> list[str]:
        return [e.geo_lift for e in self.calibration.lift_tests if isinstance(e, LiftModel)]
