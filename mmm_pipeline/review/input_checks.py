"""The checks that keep a wrong number in the files from replacing the live version."""

import pandas as pd

from mmm_pipeline.errors import NotApplicable
from mmm_pipeline.panel.roles import NATIONAL
from mmm_pipeline.panel.spikes import spend_spikes

from .evidence import PANEL_KEYS, Evidence
from .scorecard import Catalogue, Result

INPUTS = Catalogue()
ACCEPT = "If it is real, accept it with `mmm publish VERSION --reason TEXT`."
MISTYPED_RATIO = 30
MISTYPED_SHARE = 0.03
SMALL_CHANNEL = 0.01


@INPUTS.check(
    review=0.03, fail=0.1, good="Past weeks are much as they were.",
    bad="The files have changed a large part of the history.",
    action=f"Look for a filtered, partial or mistyped download. {ACCEPT}",
)  # fmt: skip
def restated_history(e: Evidence) -> Result:
    """The largest share of the KPI, or of a channel's spend, that changed in the live version's weeks.

    If nothing is live, or the sources have changed, it is what newer downloads changed in older ones.
    """
    live, spec = e.live, e.results.spec
    if live and (live.spec.sources, live.spec.panel) == (spec.sources, spec.panel):
        shares = restated_shares(live.table("panel"), e.table("panel"))
        if shares.empty:
            raise NotApplicable("It shares no week with the live version.")
        return shares.max(), f"{shares.max():.1%} of {shares.idxmax()} differs from {live.name}."
    found = e.table("data_checks").query("check == 'restatement'").dropna(subset="value")
    if live:
        found = found[~found["message"].isin(live.table("data_checks")["message"])]
    if found.empty:
        return 0, "No download changes another."
    largest = found.loc[found["value"].idxmax()]
    return largest["value"], largest["message"]


def restated_shares(before: pd.DataFrame, after: pd.DataFrame) -> pd.Series:
    """For the KPI and each channel, the absolute changes in two panels' shared weeks over its total.

    A channel counts as at least 1% of all spend, so that a new one's first days can settle.
    """
    both = before.merge(after, "outer", PANEL_KEYS, suffixes=("", "_after"))
    shared = both["week"].isin(before["week"]) & both["week"].isin(after["week"])
    both = both[shared & both["role"].isin(["kpi", "spend"])].fillna({"value": 0, "value_after": 0})
    both = both.assign(size=both["value"].abs(), change=(both["value_after"] - both["value"]).abs())
    sums = both.groupby(["role", "variable"])[["size", "change"]].sum()
    floor = SMALL_CHANNEL * sums.groupby("role")["size"].transform("sum")
    return (sums["change"] / sums["size"].clip(lower=floor)).dropna().droplevel("role")


@INPUTS.check(
    review=15, fail=MISTYPED_RATIO, good="No week's spend looks mistyped.",
    bad="One week's spend is far above the weeks around it, and may be mistyped.",
    action=f"Correct it in the file. {ACCEPT}",
)  # fmt: skip
def mistyped_spend(e: Evidence) -> Result:
    """The largest ratio of a lone week's spend to its neighbours', if it is 3% of the channel's total.

    A week that was accepted with the live version is not questioned again.
    """
    spikes = spend_spikes(e.table("panel"))
    spikes = spikes[spikes["share"] >= MISTYPED_SHARE]
    live = e.live
    if live and "mistyped_spend" in set(live.table("scorecard")["check"]):
        earlier = (
            spikes[PANEL_KEYS].merge(live.table("panel"), "left", PANEL_KEYS)["value"].to_numpy()
        )
        accepted = (spikes["value"] / earlier).between(0.9, 1.1)
        spikes = spikes[~(accepted & (spikes["ratio"] > MISTYPED_RATIO))]
    if spikes.empty:
        return 1, "No week stands out."
    week = spikes.loc[spikes["ratio"].idxmax()]
    place = "" if week["geo"] == NATIONAL else f" in {week['geo']}"
    return week["ratio"], (
        f"{week['variable']} spent {week['value']:,.0f}{place} in the week of {week['week']:%Y-%m-%d}, "
        f"{week['ratio']:.0f} times the weeks around it."
    )


@INPUTS.check(
    review=3.5, fail=5, good="No ROI has jumped because of the data alone.",
    bad="An ROI has jumped since the live version, and neither the spec nor an upgrade explains it.",
    action=f"Check the newest files, and `mmm compare` the versions. {ACCEPT}",
)  # fmt: skip
def roi_jump(e: Evidence) -> Result:
    """The largest move in ROI that the data caused, in the live version's standard deviations."""
    drift = e.table("drift", "No earlier version of the model is live.")
    by_data = drift["change"] - drift["from_changed_spec"] - drift["from_new_release"]
    jump = (drift["change_in_sds"] * by_data / drift["change"]).abs().fillna(0)
    return e.worst(drift.assign(jump=jump), "jump", "The move")
