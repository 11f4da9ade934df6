"""What the KPI is worth, so that targets and headlines are in money wherever they can be."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from mmm_pipeline.arrays import Floats, summary
from mmm_pipeline.model.problem import Problem


@dataclass(frozen=True)
class Worth:
    per_unit: float
    """What a unit of the KPI counts for."""
    unit: Literal["kpi", "revenue", "profit"]
    """`kpi` where its value is unknown. Profit is before the cost of media."""

    @classmethod
    def of(cls, problem: Problem) -> Self:
        return cls.given(problem.data.unit_value, problem.model.margin)

    @classmethod
    def given(cls, value: float | None, margin: float | None) -> Self:
        if value is None:
            return cls(1.0, "kpi")
        return cls(value * margin, "profit") if margin else cls(value, "revenue")

    @property
    def is_money(self) -> bool:
        return self.unit != "kpi"

    def net(self, name: str, kpi: Floats, spend: Any) -> dict[str, Any]:
        """Summary columns of these draws of the KPI in money, less the spend. Empty without a value."""
        return summary(name, self.per_unit * kpi - spend if self.is_money else np.nan * kpi)
