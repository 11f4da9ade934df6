"""The scorecards of geo_lift and campaign_impact. The analysis leaves their measurements."""

from .data_checks import DATA
from .evidence import Evidence
from .scorecard import Catalogue, Result

BOTH = Catalogue(missing_fraction=DATA["missing_fraction"])


@BOTH.check(
    review=21, fail=14, low_is_bad=True, good="There is enough history before the change.",
    bad="There is little history before the change, so treat the result as a hint.",
    action="Download at least eight weeks before the change.",
)  # fmt: skip
def pre_periods(e: Evidence) -> Result:
    """How many days or weeks were measured before the change."""
    return e.measured("pre_periods")


@BOTH.check(
    review=0.34, fail=0.7, good="The method stays quiet at dates when nothing changed.",
    bad="The method finds effects at dates when nothing changed.",
    action="Look for other changes before this one, and start the window after them.",
)  # fmt: skip
def placebo_alarms(e: Evidence) -> Result:
    """The share of dates before the change at which the method finds an effect."""
    return e.measured("placebo_alarms")


GEO_LIFT, CAMPAIGN_IMPACT = Catalogue(BOTH), Catalogue(BOTH)


@GEO_LIFT.check(
    review=0.5, fail=None, low_is_bad=True, good="The control geos track the treated ones.",
    bad="The control geos track the treated ones poorly.", action="Choose closer geos in `test.control`.",
)  # fmt: skip
def pretest_correlation(e: Evidence) -> Result:
    """The correlation of treated and control geos before the test."""
    return e.measured("pretest_correlation")


@GEO_LIFT.check(
    review=0.02, fail=0.0005, low_is_bad=True, good="The geos were in step until the test began.",
    bad="The treated geos had already begun to depart from the others.",
    action="Check `test.start`, and whether anything else changed in those geos.",
)  # fmt: skip
def pretest_stability(e: Evidence) -> Result:
    """The p-value of an effect in the periods just before the test."""
    return e.measured("pretest_stability")


@GEO_LIFT.check(
    review=0.05, fail=None, low_is_bad=True, good="The effect had run its course.",
    bad="The effect was still growing when measurement stopped.", action="Lengthen `test.cooldown_days`.",
)  # fmt: skip
def flattened(e: Evidence) -> Result:
    """The p-value of further effect in the second half of the cooldown."""
    return e.measured("flattened")


@GEO_LIFT.check(
    review=2, fail=None, good="Two methods give much the same effect.", bad="The two methods disagree.",
    action="Look at the control geos for one that had a change of its own.",
)  # fmt: skip
def method_gap(e: Evidence) -> Result:
    """The gap between TBR and synthetic control, in the larger standard error."""
    return e.measured("method_gap")


@CAMPAIGN_IMPACT.check(
    review=3, fail=3, low_is_bad=True, good="Enough time has passed to read an effect.",
    bad="Too little time has passed since the change.", action="Wait, and download again.",
)  # fmt: skip
def post_periods(e: Evidence) -> Result:
    """How many days or weeks were measured after the change."""
    return e.measured("post_periods")


@CAMPAIGN_IMPACT.check(
    review=0.1, fail=0.5, good="The metric has a value in nearly every period.",
    bad="The metric has no value in many periods, which are left out.",
    action="Analyse a metric with a busier denominator, or use weekly rows.",
)  # fmt: skip
def undefined_share(e: Evidence) -> Result:
    """The share of periods without a value, as when nothing converted."""
    return e.measured("undefined_share")


@CAMPAIGN_IMPACT.check(
    review=0.05, fail=None, low_is_bad=True, good="The model leaves no pattern unexplained.",
    bad="The model leaves a pattern unexplained.", action="Add controls, or try another `change.method`.",
)  # fmt: skip
def residual_independence(e: Evidence) -> Result:
    """Ljung-Box at lags 7 and 14, as a corrected p-value."""
    return e.measured("residual_independence")


@CAMPAIGN_IMPACT.check(
    review=0.05, fail=None, low_is_bad=True, good="The series has no extreme days.",
    bad="The series has extreme days, so the range is approximate.", action="Check those days' values.",
)  # fmt: skip
def residual_normality(e: Evidence) -> Result:
    """The Jarque-Bera p-value of the residuals."""
    return e.measured("residual_normality")


@CAMPAIGN_IMPACT.check(
    review=0.05, fail=None, low_is_bad=True, good="The noise is steady.",
    bad="The noise has changed over time.", action="Start the window later with `panel.start`.",
)  # fmt: skip
def residual_steadiness(e: Evidence) -> Result:
    """The p-value of equal noise in the first and last third."""
    return e.measured("residual_steadiness")
