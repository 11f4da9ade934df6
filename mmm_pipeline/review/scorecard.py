"""Grading checks against their thresholds, and the verdict that follows."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from mmm_pipeline.errors import InputError, NotApplicable, suggest
from mmm_pipeline.spec.common import Thresholds

type Result = tuple[float, str]
type Measure = Callable[[Any], Result]


class CouldNotRun(Exception):
    """A check applies, but what it needs could not be made. Its status is `error`."""


@dataclass(frozen=True)
class Check:
    """One question about a version, and the thresholds that answer it."""

    name: str
    measure: Measure
    """Evidence to a value and the expert message; raises NotApplicable to skip the check."""
    review: float
    fail: float | None
    """None for a check that can ask for a review but never withholds a version."""
    good: str
    bad: str
    action: str
    low_is_bad: bool = False

    def grade(self, evidence: Any, override: Thresholds) -> dict[str, Any]:
        review = self.review if override.review is None else override.review
        fail = self.fail if override.fail is None else override.fail
        try:
            value, detail = self.measure(evidence)
        except NotApplicable as reason:
            value, status, detail = math.nan, "skipped", str(reason)
            message = detail
        except CouldNotRun as reason:
            value, status, detail = math.nan, "error", str(reason)
            message = f"It could not run. {detail}"
        else:
            status = "review" if self._beyond(value, review) else "pass"
            if fail is not None and self._beyond(value, fail):
                status = "fail"
            message = self.good if status == "pass" else self.bad
        return {
            "check": self.name,
            "status": status,
            "value": float(value),
            "review_at": review,
            "fail_at": fail,
            "message": message,
            "detail": detail,
            "action": self.action if status in ("review", "fail") else None,
            "docs": f"docs/scorecard.md#{self.name}",
        }

    def _beyond(self, value: float, threshold: float) -> bool:
        """Written so that a value that is not a number never passes."""
        return not (value >= threshold if self.low_is_bad else value <= threshold)


class Catalogue(dict[str, Check]):
    """The checks of one kind of model, by name."""

    def check(self, **settings: Any) -> Callable[[Measure], Measure]:
        """Add the decorated function as the check of the same name."""

        def add(measure: Measure) -> Measure:
            self[measure.__name__] = Check(measure.__name__, measure, **settings)
            return measure

        return add

    def require_known(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self:
                raise InputError(
                    f'scorecard.thresholds: there is no check "{name}". {suggest(name, self)}'
                )

    def grade(self, evidence: Any, overrides: Mapping[str, Thresholds]) -> pd.DataFrame:
        self.require_known(overrides)
        return pd.DataFrame(
            check.grade(evidence, overrides.get(name, Thresholds())) for name, check in self.items()
        )


def verdict(scorecard: pd.DataFrame) -> str:
    """The worst status of any check. One that could not run asks for a review."""
    statuses = set(scorecard["status"].replace("error", "review"))
    return next((status for status in ("fail", "review") if status in statuses), "pass")
