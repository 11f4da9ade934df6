"""The scorecards of geo_lift and campaign_impact. The analysis leaves their measurements."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from mmm_pipeline.errors import NotApplicable
from mmm_pipeline.spec.common import Thresholds

from .evidence import Evidence
from .mix_checks import MIX
from .scorecard import Catalogue, Check

GEO_LIFT, CAMPAIGN_IMPACT = Catalogue(), Catalogue()


def _add(catalogues: list[Catalogue], name: str, about: str, **settings: Any) -> None:
    def measure(evidence: Evidence) -> tuple[float, str]:
        value, detail = evidence.measures[name]
        if value is None:
            raise NotApplicable(detail)
        return value, detail

    measure.__doc__ = about
    for catalogue in catalogues:
        catalogue[name] = Check(name, measure, **settings)


BOTH = [GEO_LIFT, CAMPAIGN_IMPACT]
GEO_LIFT["missing_fraction"] = CAMPAIGN_IMPACT["missing_fraction"] = MIX["missing_fraction"]
_add(
    BOTH, "pre_periods", "How many days or weeks were measured before the change.",
    review=21, fail=14, low_is_bad=True, good="There is enough history before the change.",
    bad="There is little history before the change, so treat the result as a hint.",
    action="Download at least eight weeks before the change.",
)  # fmt: skip
_add(
    BOTH, "placebo_alarms", "The share of dates before the change at which the method finds an effect.",
    review=0.34, fail=0.7, good="The method stays quiet at dates when nothing changed.",
    bad="The method finds effects at dates when nothing changed.",
    action="Look for other changes before this one, and start the window after them.",
)  # fmt: skip
_add(
    [GEO_LIFT], "pretest_correlation", "The correlation of treated and control geos before the test.",
    review=0.5, fail=None, low_is_bad=True, good="The control geos track the treated ones.",
    bad="The control geos track the treated ones poorly.", action="Choose closer geos in `test.control`.",
)  # fmt: skip
_add(
    [GEO_LIFT], "pretest_stability", "The p-value of an effect in the periods just before the test.",
    review=0.02, fail=0.0005, low_is_bad=True, good="The geos were in step until the test began.",
    bad="The treated geos had already begun to depart from the others.",
    action="Check `test.start`, and whether anything else changed in those geos.",
)  # fmt: skip
_add(
    [GEO_LIFT], "flattened", "The p-value of further effect in the second half of the cooldown.",
    review=0.05, fail=None, low_is_bad=True, good="The effect had run its course.",
    bad="The effect was still growing when measurement stopped.", action="Lengthen `test.cooldown_days`.",
)  # fmt: skip
_add(
    [GEO_LIFT], "method_gap", "The gap between TBR and synthetic control, in the larger standard error.",
    review=2, fail=None, good="Two methods give much the same effect.", bad="The two methods disagree.",
    action="Look at the control geos for one that had a change of its own.",
)  # fmt: skip
_add(
    [CAMPAIGN_IMPACT], "post_periods", "How many days or weeks were measured after the change.",
    review=3, fail=3, low_is_bad=True, good="Enough time has passed to read an effect.",
    bad="Too little time has passed since the change.", action="Wait, and download again.",
)  # fmt: skip
_add(
    [CAMPAIGN_IMPACT], "undefined_share", "The share of periods without a value, as when nothing converted.",
    review=0.1, fail=0.5, good="The metric has a value in nearly every period.",
    bad="The metric has no value in many periods, which are left out.",
    action="Analyse a metric with a busier denominator, or use weekly rows.",
)  # fmt: skip
_add(
    [CAMPAIGN_IMPACT], "residual_independence", "Ljung-Box at lags 7 and 14, as a corrected p-value.",
    review=0.05, fail=None, low_is_bad=True, good="The model leaves no pattern unexplained.",
    bad="The model leaves a pattern unexplained.", action="Add controls, or try another `change.method`.",
)  # fmt: skip
_add(
    [CAMPAIGN_IMPACT], "residual_normality", "The Jarque-Bera p-value of the residuals.",
    review=0.05, fail=None, low_is_bad=True, good="The series has no extreme days.",
    bad="The series has extreme days, so the range is approximate.", action="Check those days' values.",
)  # fmt: skip
_add(
    [CAMPAIGN_IMPACT], "residual_steadiness", "The p-value of equal noise in the first and last third.",
    review=0.05, fail=None, low_is_bad=True, good="The noise is steady.",
    bad="The noise has changed over time.", action="Start the window later with `panel.start`.",
)  # fmt: skip


def measures_fail(
    checks: Catalogue, measures: dict[str, Any], overrides: Mapping[str, Thresholds]
) -> list[str]:
    """The checks that an analysis would fail, for one that is not stored as a version."""
    evidence = SimpleNamespace(measures=measures)
    graded = (checks[name].grade(evidence, overrides.get(name, Thresholds())) for name in measures)
    return [row["check"] for row in graded if row["status"] == "fail"]


def catalogue(template: str) -> Catalogue:
    return {"geo_lift": GEO_LIFT, "campaign_impact": CAMPAIGN_IMPACT}.get(template, MIX)


def all_checks() -> dict[str, Check]:
    return MIX | GEO_LIFT | CAMPAIGN_IMPACT
