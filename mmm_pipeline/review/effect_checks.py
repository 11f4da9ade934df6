"""Whether a mix model's effects are plausible, known well enough to act on, and stable."""

import numpy as np
import pandas as pd

from mmm_pipeline.errors import NotApplicable

from .evidence import Evidence
from .scorecard import Catalogue, Result

EFFECTS = Catalogue()
TEST_IT = "Run the lift test that the report proposes, or state a belief."


def _paid(e: Evidence) -> pd.DataFrame:
    return e.table("roi").query("spend > 0")


@EFFECTS.check(
    review=3, fail=None, low_is_bad=True, good="The KPI clearly moves with the spend.",
    bad="The KPI shows no clear mark of the spend, so ROI rests on the priors and any tests.",
    action=f"Check that spend and KPI have the same dates and geos. {TEST_IT}",
)  # fmt: skip
def media_evidence(e: Evidence) -> Result:
    """How many standard errors from zero media's joint effect lies, by the KPI alone."""
    return (
        e.residuals.evidence_for_media(),
        "Spend that is unrelated to the KPI scores about 0 to 2.",
    )


@EFFECTS.check(
    review=10, fail=None, good="The ranges of ROI are narrow enough to act on.",
    bad="The ranges of ROI are too wide to say which channels pay.", action=TEST_IT,
)  # fmt: skip
def roi_range(e: Evidence) -> Result:
    """The top of ROI's 90% range over its bottom, as a geometric mean weighted by spend.

    A bottom under a twentieth of the average ROI counts as that much, since to know that a channel
    returns almost nothing is to know enough.
    """
    roi = _paid(e)
    low = roi["roi_q05"].clip(lower=np.average(roi["roi_mean"], weights=roi["spend"]) / 20)
    ratio = (roi["roi_q95"] / low).clip(lower=1)
    typical = np.exp(np.average(np.log(ratio), weights=roi["spend"]))
    return (
        typical,
        f"The widest is that of {roi.loc[ratio.idxmax(), 'channel']}, at {ratio.max():.0f}-fold.",
    )


@EFFECTS.check(
    review=0.95, fail=None, good="No channel appears to lower the KPI.",
    bad="The data points to a negative return, which the model cannot report.",
    action="Check whether that channel spends most when sales are weak, and add a control for why.",
)  # fmt: skip
def negative_roi_share(e: Evidence) -> Result:
    """The largest chance that a channel's return would be negative, if it were free to be."""
    table = pd.DataFrame(
        {"channel": e.posterior.data.channels, "chance": e.residuals.chance_of_negative()}
    )
    return e.worst(table, "chance", "The chance")


@EFFECTS.check(
    review=3.7, fail=None, good="No channel's effect seems to have changed.",
    bad="A channel's effect seems to have changed, so its average may not be today's.",
    action="If something changed then, add the day to its `changes_on`. Otherwise set `drifts: true`.",
)  # fmt: skip
def effect_change(e: Evidence) -> Result:
    """The largest step in a channel's effect that the model leaves unexplained, in standard errors."""
    steps = e.residuals.unexplained_steps()
    if steps.empty:
        raise NotApplicable("No channel has enough spend on both sides of any week.")
    step = steps.loc[steps["z"].abs().idxmax()]
    way = "risen" if step["z"] > 0 else "fallen"
    detail = (
        f"The likeliest is that {step['channel']}'s has {way} since about {step['week']:%Y-%m-%d}."
    )
    return abs(step["z"]), detail


@EFFECTS.check(
    review=50, fail=None, good="No ROI is implausibly high.", bad="A channel's ROI is unusually high.",
    action="Check the units of its spend. If the KPI is not money, set this threshold to suit.",
)  # fmt: skip
def roi_max(e: Evidence) -> Result:
    """The largest mean ROI, in money where the KPI has a value per unit."""
    roi = _paid(e)
    return e.worst(roi.assign(roi=roi["value_roi_mean"].fillna(roi["roi_mean"])), "roi", "ROI")


@EFFECTS.check(
    review=1.75, fail=None, good="No channel promises much more from its next unit than from its last.",
    bad="A channel's returns seem to grow with its spend, so a plan would keep adding to it.",
    action="Check whether its busiest weeks are also peaks of demand, and test it before raising it.",
)  # fmt: skip
def increasing_returns(e: Evidence) -> Result:
    """The largest ratio of a channel's marginal ROI to its ROI."""
    roi = _paid(e)
    ratio = roi["marginal_roi_mean"] / roi["roi_mean"]
    return e.worst(roi.assign(ratio=ratio), "ratio", "Marginal ROI over ROI")


@EFFECTS.check(
    review=0.4, fail=0.7, good="No single channel dominates.",
    bad="One channel is credited with much of the KPI.",
    action="Check whether its spend follows demand, as brand search does, and test it.",
)  # fmt: skip
def max_channel_share(e: Evidence) -> Result:
    """The largest share of the KPI that one channel is credited with."""
    table = pd.DataFrame(
        {"channel": e.posterior.data.channels, "share": e.posterior.share.mean(axis=0)}
    )
    return e.worst(table, "share", "The share")


@EFFECTS.check(
    review=0.3, fail=0.05, low_is_bad=True, good="A plausible part of the KPI needs no media.",
    bad="Media is credited with nearly all of the KPI.",
    action="Add controls for demand, or state a belief about the baseline share.",
)  # fmt: skip
def baseline_share(e: Evidence) -> Result:
    """The share of the KPI that would occur without media."""
    share = 1 - e.posterior.share.sum(axis=1)
    low, high = np.quantile(share, [0.05, 0.95])
    return share.mean(), f"Its 90% interval is {low:.0%} to {high:.0%}."


@EFFECTS.check(
    review=0.2, fail=0.8, good="The KPI without media stays above zero.",
    bad="The KPI without media may be negative, so media gets too much credit.",
    action="Add controls for demand, or state a belief about the baseline share.",
)  # fmt: skip
def negative_baseline(e: Evidence) -> Result:
    """The chance that media is credited with more than the whole KPI over some four weeks together."""
    sample, data = e.posterior.thinned(e.posterior.enough // 3), e.posterior.data
    base = data.kpi.sum(axis=0) - sum(
        sample.weekly(data.media, name).sum(axis=1) for name in data.channels
    )
    base = base[:, ~sample.setup.tuning.set_aside[:, data.period_of_week].all(axis=0)]
    lowest = np.lib.stride_tricks.sliding_window_view(base, 4, axis=1).mean(axis=2).min(axis=1)
    return (lowest < 0).mean(), f"At its lowest it is about {np.median(lowest):,.0f} a week."


@EFFECTS.check(
    review=0.8, fail=None, good="The data has something to say about every channel.",
    bad="A channel's ROI is little more than its prior.", action=TEST_IT,
)  # fmt: skip
def prior_overlap_max(e: Evidence) -> Result:
    """The largest overlap of the prior and the posterior of an ROI."""
    views = e.table("roi_evidence").query("basis == 'calibrated'")
    return e.worst(views, "overlap_with_believed", "The overlap")


@EFFECTS.check(
    review=0.5, fail=None, good="Other reasonable priors give much the same ROI.",
    bad="A channel's ROI depends on the priors.", action=TEST_IT,
)  # fmt: skip
def prior_dependence(e: Evidence) -> Result:
    """The largest prior sensitivity index of any ROI, over all configurations."""
    overall = e.table("sensitivity").query("level == 'overall'").dropna(subset="channel")
    return e.worst(overall, "psi", "The index")


@EFFECTS.check(
    review=0, fail=None, good="Other plausible forms of the model give the same advice.",
    bad="Plausible forms of the model disagree on where to move money.", action=TEST_IT,
)  # fmt: skip
def structural_disagreement(e: Evidence) -> Result:
    """How many channels one plausible form would raise and another would cut."""
    table = e.table("structure", "Set `review.structural: true` to compare other forms.")
    disputed = table.loc[~table["agreed"], "channel"].unique()
    return len(disputed), f"Disputed: {', '.join(disputed) or 'none'}."


@EFFECTS.check(
    review=2.5, fail=5, good="The lift tests agree with the rest of the data.",
    bad="A lift test contradicts the rest of the data.",
    action="Check the test's dates, sign, units and `in_data`. If the spend follows demand, set `follows_demand`.",
)  # fmt: skip
def lift_conflict(e: Evidence) -> Result:
    """How many standard deviations a measured lift lies from what the data alone implies.

    A test that finds less than the data did, in a channel that follows demand, overrules it and does not count.
    """
    if not e.posterior.problem.used_tests:
        raise NotApplicable("No lift test was used.")
    table = e.table("lift_conflict")
    value, detail = e.worst(
        table.assign(z=table["z"].abs().mask(table["overrules"], 0)), "z", "The distance", key="id"
    )
    overruling = ", ".join(table.loc[table["overrules"], "id"])
    return value, detail + (
        f" The data's higher reading was overruled by {overruling}." if overruling else ""
    )


@EFFECTS.check(
    review=2, fail=None, good="ROI is in line with the live version.",
    bad="An ROI has moved well outside the live version's range.",
    action="Read the drift table to see whether the data, the spec or an upgrade moved it.",
)  # fmt: skip
def drift(e: Evidence) -> Result:
    """The largest move in ROI since the live version, in that version's standard deviations."""
    table = e.table("drift", "No earlier version of the model is live.")
    return e.worst(table.assign(move=table["change_in_sds"].abs()), "move", "The move")
