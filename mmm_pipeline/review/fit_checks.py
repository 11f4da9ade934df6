"""Whether a mix model's sampler converged, and whether the model predicts weeks that it has not seen."""

import pandas as pd

from mmm_pipeline.errors import NotApplicable

from .evidence import Evidence
from .scorecard import Catalogue, CouldNotRun, Result

FIT = Catalogue()
SIMPLIFY = "Merge channels that move together, or add a belief or a lift test."
EXPLAIN_MORE = "Add what else moves the KPI, such as price, promotions, events or holidays."
NOISE_ALLOWANCE = 1.5
"""An error within this multiple of the KPI's own noise is good, however well last year would have done."""


def _worst(e: Evidence, measure: str, *groups: str) -> Result:
    assert e.posterior.diagnostics
    value, name = e.posterior.diagnostics.worst(measure, *groups)
    return value, f"The worst is that of {name}. {e.posterior.diagnostics.problem or ''}".strip()


@FIT.check(
    review=1.01, fail=1.05, good="The sampler's chains agree.",
    bad="The sampler's chains disagree, so the numbers would change on a rerun.", action=SIMPLIFY,
)  # fmt: skip
def r_hat_max(e: Evidence) -> Result:
    """The largest R-hat of any ROI, response shape or, with one KPI, the noise."""
    return _worst(e, "r_hat", "roi", "shape")


@FIT.check(
    review=400, fail=100, low_is_bad=True, good="There are enough independent draws.",
    bad="There are too few independent draws for stable averages.", action=SIMPLIFY,
)  # fmt: skip
def ess_bulk_min(e: Evidence) -> Result:
    """The smallest bulk effective sample size of the same quantities."""
    return _worst(e, "ess_bulk", "roi", "shape")


@FIT.check(
    review=200, fail=50, low_is_bad=True, good="There are enough draws in the tails.",
    bad="There are too few draws in the tails for stable ranges.", action=SIMPLIFY,
)  # fmt: skip
def ess_tail_min(e: Evidence) -> Result:
    """The smallest effective sample size of the 5% and 95% points of an ROI."""
    return _worst(e, "ess_tail", "roi")


@FIT.check(
    review=1.03, fail=1.2, good="The chains agree on every geo.",
    bad="The chains disagree on a channel's effect in some geo.", action="Group small geos together.",
)  # fmt: skip
def geo_r_hat_max(e: Evidence) -> Result:
    """The largest R-hat of a channel's effect in one geo, or on one result."""
    if len(e.posterior.data.series) == 1:
        raise NotApplicable("The model has no geos.")
    return _worst(e, "r_hat", "geo")


@FIT.check(
    review=0.01, fail=0.05, good="The sampler ran smoothly.",
    bad="The sampler could not explore every plausible answer.", action=SIMPLIFY,
)  # fmt: skip
def divergence_rate(e: Evidence) -> Result:
    """The share of draws that diverged."""
    found = e.posterior.diagnostics
    assert found
    return found.divergence_rate, f"Measured on {found.draws_taken:,} draws."


def _held_out(e: Evidence) -> pd.Series:
    scores = e.table("validation").query("fold == 'all_folds'").set_index("metric")["value"]
    if scores.empty:
        raise CouldNotRun("There is too little history to hold any out.")
    return scores


@FIT.check(
    review=1.1, fail=None, good="The fits behind the held-out scores converged.",
    bad="A fit behind the held-out scores did not converge, so they are unreliable.", action=SIMPLIFY,
)  # fmt: skip
def fold_r_hat_max(e: Evidence) -> Result:
    """The largest R-hat of an ROI in any fit to earlier weeks."""
    return _held_out(e)["r_hat"], f"Measured on {e.table('holdout')['fold'].nunique()} fits."


@FIT.check(
    review=1.0, fail=2.0, good="The model predicts unseen weeks at least as well as repeating last year.",
    bad="Repeating last year would have predicted unseen weeks better than the model.", action=EXPLAIN_MORE,
)  # fmt: skip
def error_vs_last_year(e: Evidence) -> Result:
    """The held-out error over that of repeating last year, or over 1.5 times the KPI's noise if that is more."""
    scores = _held_out(e)
    detail = f"The model misses by {scores['mape']:.1%}, and repeating last year by {scores['naive_mape']:.1%}."
    benchmark = max(scores["naive_mape"], NOISE_ALLOWANCE * scores["noise_mape"])
    return scores["mape"] / benchmark, detail


@FIT.check(
    review=4, fail=10, good="Its misses are not far beyond the KPI's own noise.",
    bad="Its misses are far beyond the KPI's own noise, so something that moves the KPI is missing.",
    action=EXPLAIN_MORE,
)  # fmt: skip
def error_vs_noise(e: Evidence) -> Result:
    """The held-out error over the KPI's own noise, which counts as at least 2%."""
    scores = _held_out(e)
    detail = f"The KPI jumps by {scores['noise_mape']:.1%} from one period to the next."
    return scores["mape"] / max(scores["noise_mape"], 0.02), detail


@FIT.check(
    review=0.3, fail=None, good="The model's forecasts come close to the KPI.",
    bad="The model's forecasts are rough, so do not count on the KPI that a forecast or a plan comes to.",
    action=EXPLAIN_MORE,
)  # fmt: skip
def mape(e: Evidence) -> Result:
    """The absolute errors of all held-out weeks over their total KPI, which a week of zero cannot blow up."""
    return _held_out(e)["mape"], f"Measured on {len(e.table('holdout'))} held-out periods."


@FIT.check(
    review=0.6, fail=0.3, low_is_bad=True, good="Its ranges hold about as often as they should.",
    bad="Its ranges are too narrow for unseen weeks.",
    action="Look for a recent break in the KPI, and add a control for it.",
)  # fmt: skip
def coverage_90(e: Evidence) -> Result:
    """The share of held-out weeks inside their 90% interval."""
    return _held_out(e)["coverage_90"], f"Measured on {len(e.table('holdout'))} held-out periods."
