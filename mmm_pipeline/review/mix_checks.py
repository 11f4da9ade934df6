"""The scorecard of a mix model. Each check is one function, with its thresholds and advice."""

import numpy as np
import pandas as pd

from mmm_pipeline import model
from mmm_pipeline.errors import NotApplicable
from mmm_pipeline.model.data import YEAR

from .evidence import Evidence
from .scorecard import Catalogue, Result

MIX = Catalogue()
NO_HOLDOUT = "There are too few weeks to hold any out."
SIMPLIFY = "Merge channels that move together, or add a belief or a lift test."
TEST_IT = "Run the lift test that the report proposes, or state a belief."


@MIX.check(
    review=1.01, fail=1.05, good="The sampler's chains agree.",
    bad="The sampler's chains disagree, so the numbers would change on a rerun.", action=SIMPLIFY,
)  # fmt: skip
def r_hat_max(e: Evidence) -> Result:
    """The largest R-hat of any ROI, response shape or, with one KPI, the noise."""
    found = e.fit.diagnostics
    return found["r_hat"], found["problem"] or f"The largest is that of {found['r_hat_of']}."


@MIX.check(
    review=400, fail=100, low_is_bad=True, good="There are enough independent draws.",
    bad="There are too few independent draws for stable ranges.", action=SIMPLIFY,
)  # fmt: skip
def ess_bulk_min(e: Evidence) -> Result:
    """The smallest bulk effective sample size of the same parameters."""
    found = e.fit.diagnostics
    return found["ess"], f"The smallest is that of {found['ess_of']}."


@MIX.check(
    review=0.01, fail=0.05, good="The sampler ran smoothly.",
    bad="The sampler could not explore every plausible answer.", action=SIMPLIFY,
)  # fmt: skip
def divergence_rate(e: Evidence) -> Result:
    """The share of draws that diverged."""
    found = e.fit.diagnostics
    return found["divergence_rate"], f"Measured on {found['draws_taken']:,} draws."


def _scores(e: Evidence, fold: str) -> pd.Series:
    table = e.table("validation")
    return table[table["fold"] == fold].set_index("metric")["value"]


def _held_out(e: Evidence) -> pd.Series:
    e.table("holdout", NO_HOLDOUT)
    return _scores(e, "all_folds")


@MIX.check(
    review=0.10, fail=0.25, good="The model predicts weeks that it has not seen.",
    bad="The model predicts unseen weeks poorly.",
    action="Add what else moves the KPI, such as price, promotions or holidays.",
)  # fmt: skip
def mape(e: Evidence) -> Result:
    """The mean absolute percentage error over all held-out weeks, as a fraction."""
    scores, fitted = _held_out(e), _scores(e, "in_sample")["mape"]
    detail = f"Repeating the previous year scores {scores['naive_mape']:.3f}."
    if fitted > 0.1 and scores["mape"] < 1.5 * fitted:
        detail += (
            f" Even its fitted weeks score {fitted:.3f}, so the KPI jumps from week to week. If that "
            "is only noise, the ROI ranges allow for it, and `scorecard.thresholds.mape` can be raised."
        )
    return scores["mape"], detail


@MIX.check(
    review=0.6, fail=0.3, low_is_bad=True, good="Its ranges hold about as often as they should.",
    bad="Its ranges are too narrow for unseen weeks.",
    action="Look for a recent break in the KPI, and add a control for it.",
)  # fmt: skip
def coverage_90(e: Evidence) -> Result:
    """The share of held-out weeks inside their 90% interval."""
    return _held_out(e)["coverage_90"], f"Measured on {len(e.table('holdout'))} held-out weeks."


@MIX.check(
    review=0.95, fail=None, good="No channel appears to lower the KPI.",
    bad="The data points to a negative return, which the model cannot report.",
    action="Check whether that channel spends most when sales are weak, and add a control for why.",
)  # fmt: skip
def negative_roi_share(e: Evidence) -> Result:
    """The largest chance that a channel's return would be negative, if it were free to be."""
    chance = model.chance_of_negative(model.version_problem(e.version), e.fit)
    table = pd.DataFrame({"channel": e.fit.data.channels, "chance": chance})
    return e.worst(table, "chance", "The chance")


@MIX.check(
    review=50, fail=None, good="No ROI is implausibly high.", bad="A channel's ROI is unusually high.",
    action="Check the units of its spend. If the KPI is not money, set this threshold to suit.",
)  # fmt: skip
def roi_max(e: Evidence) -> Result:
    """The largest mean ROI, in money where the KPI has a value per unit."""
    roi = e.table("roi")
    return e.worst(roi.assign(roi=roi["value_roi_mean"].fillna(roi["roi_mean"])), "roi", "ROI")


@MIX.check(
    review=1.75, fail=None, good="No channel promises much more from its next unit than from its last.",
    bad="A channel's returns seem to grow with its spend, so a plan would keep adding to it.",
    action="Check whether its busiest weeks are also peaks of demand, and test it before raising it.",
)  # fmt: skip
def increasing_returns(e: Evidence) -> Result:
    """The largest ratio of a channel's marginal ROI to its ROI."""
    roi = e.table("roi")
    ratio = roi["marginal_roi_mean"] / roi["roi_mean"]
    return e.worst(roi.assign(ratio=ratio), "ratio", "Marginal ROI over ROI")


@MIX.check(
    review=0.4, fail=0.7, good="No single channel dominates.",
    bad="One channel is credited with much of the KPI.",
    action="Check whether its spend follows demand, as brand search does, and test it.",
)  # fmt: skip
def max_channel_share(e: Evidence) -> Result:
    """The largest share of the KPI that one channel is credited with."""
    table = pd.DataFrame({"channel": e.fit.data.channels, "share": e.fit.share.mean(axis=0)})
    return e.worst(table, "share", "The share")


@MIX.check(
    review=0.3, fail=0.05, low_is_bad=True, good="A plausible part of the KPI needs no media.",
    bad="Media is credited with nearly all of the KPI.",
    action="Add controls for demand, or state a belief about the baseline share.",
)  # fmt: skip
def baseline_share(e: Evidence) -> Result:
    """The share of the KPI that would occur without media."""
    share = 1 - e.fit.share.sum(axis=1)
    low, high = np.quantile(share, [0.05, 0.95])
    return share.mean(), f"Its 90% interval is {low:.0%} to {high:.0%}."


@MIX.check(
    review=0.2, fail=0.8, good="The KPI without media stays above zero.",
    bad="The KPI without media may be negative, so media gets too much credit.",
    action="Add controls for demand, or state a belief about the baseline share.",
)  # fmt: skip
def negative_baseline(e: Evidence) -> Result:
    """The chance that the national baseline is negative over some four weeks together."""
    base = np.concatenate([chunk.base().sum(axis=1) for chunk in e.fit.thinned(500).chunks()])
    lowest = np.lib.stride_tricks.sliding_window_view(base, 4, axis=1).mean(axis=2).min(axis=1)
    return (lowest < 0).mean(), f"At its lowest it is about {np.median(lowest):,.0f} a week."


@MIX.check(
    review=0.8, fail=None, good="The data has something to say about every channel.",
    bad="A channel's ROI is little more than its prior.", action=TEST_IT,
)  # fmt: skip
def prior_overlap_max(e: Evidence) -> Result:
    """The largest overlap of the prior and the posterior of an ROI."""
    views = e.table("roi_evidence").query("basis == 'calibrated'")
    return e.worst(views, "overlap_with_believed", "The overlap")


@MIX.check(
    review=0.5, fail=None, good="Other reasonable priors give much the same ROI.",
    bad="A channel's ROI depends on the priors.", action=TEST_IT,
)  # fmt: skip
def prior_dependence(e: Evidence) -> Result:
    """The largest prior sensitivity index of any ROI, over all fourteen configurations."""
    overall = e.table("sensitivity").query("level == 'overall'").dropna(subset="channel")
    return e.worst(overall, "psi", "The index")


@MIX.check(
    review=0, fail=None, good="Other plausible forms of the model give the same advice.",
    bad="Plausible forms of the model disagree on where to move money.", action=TEST_IT,
)  # fmt: skip
def structural_disagreement(e: Evidence) -> Result:
    """How many channels one plausible form would raise and another would cut."""
    table = e.table("structure", "Set `review.structural: true` to compare other forms.")
    disputed = table.loc[~table["agreed"], "channel"].unique()
    return len(disputed), f"Disputed: {', '.join(disputed) or 'none'}."


@MIX.check(
    review=2.5, fail=5, good="The lift tests agree with the rest of the data.",
    bad="A lift test contradicts the rest of the data.",
    action="Check the test's dates, sign, units and `in_data`, then look for a missing control.",
)  # fmt: skip
def lift_conflict(e: Evidence) -> Result:
    """How many standard deviations a measured lift lies from what the data alone implies."""
    table = e.table("lift_conflict", "No lift test was used.")
    return e.worst(table.assign(z=table["z"].abs()), "z", "The distance", key="id")


@MIX.check(
    review=2, fail=None, good="ROI is in line with the live version.",
    bad="An ROI has moved well outside the live version's range.",
    action="Read the drift table to see whether the data, the spec or an upgrade moved it.",
)  # fmt: skip
def drift(e: Evidence) -> Result:
    """The largest move in ROI since the live version, in that version's standard deviations."""
    table = e.table("drift", "No earlier version of the model is live.")
    return e.worst(table.assign(move=table["change_in_sds"].abs()), "move", "The move")


@MIX.check(
    review=10, fail=None, good="Each channel's spend moves in its own way.",
    bad="Some channels move together, so the data can barely tell them apart.", action=SIMPLIFY,
)  # fmt: skip
def collinearity(e: Evidence) -> Result:
    """The largest variance inflation factor of a channel's exposure, within geos."""
    data = e.fit.data
    if len(data.channels) < 2:
        raise NotApplicable("There is only one channel.")
    per_head = data.exposure / data.size[:, None, None]
    series = np.hstack(per_head - per_head.mean(axis=2, keepdims=True))
    inflation = np.diag(np.linalg.inv(np.corrcoef(series) + 1e-9 * np.eye(len(series))))
    return e.worst(pd.DataFrame({"channel": data.channels, "vif": inflation}), "vif", "The factor")


@MIX.check(
    review=0.1, fail=None, low_is_bad=True, good="Every channel's spend varies enough to learn from.",
    bad="A channel's spend barely varies.", action="Vary it on purpose, or run a lift test on it.",
)  # fmt: skip
def spend_cv_min(e: Evidence) -> Result:
    """The smallest coefficient of variation of a channel's weekly spend."""
    data = e.fit.data
    spend = data.spend[:, data.paid]
    variation = spend.std(axis=2).sum(axis=0) / spend.mean(axis=2).sum(axis=0)
    return variation.min(), f"It is lowest for {data.paid_names[variation.argmin()]}."


@MIX.check(
    review=2, fail=0.75, low_is_bad=True, good="There is enough history to see the seasons.",
    bad="There is too little history to tell the seasons from media.", action="Download more weeks.",
)  # fmt: skip
def history_years(e: Evidence) -> Result:
    """The window's length in years of 52 weeks."""
    weeks = len(e.fit.data.weeks)
    return weeks / YEAR, f"The window has {weeks} weeks."


@MIX.check(
    review=0.05, fail=0.5, good="The data is complete.",
    bad="Much of the KPI is missing from the files.", action="Fill the gaps, or shorten the window.",
)  # fmt: skip
def missing_fraction(e: Evidence) -> Result:
    """The share of the KPI's days that the files leave out or leave empty."""
    found = e.table("data_checks").query("check == 'missing'")
    return found["value"].sum(), " ".join(found["message"]) or "No day is missing."
