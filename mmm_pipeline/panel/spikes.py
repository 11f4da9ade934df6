"""Weeks whose spend is so far above the weeks around them that it may be a typing error."""

import pandas as pd

NEIGHBOURS = 6
SMALLEST_RATIO = 4


def spend_spikes(panel: pd.DataFrame) -> pd.DataFrame:
    """The panel's rows of spend that stand out, with a `ratio` and a `share`.

    A week's neighbours are the six weeks with spend on either side, in its geo. It stands out if it
    is over four times the second busiest. So a flight, a launch or a peak season is compared with
    its own kind, and two errors close together do not hide each other. `ratio` compares it with
    the neighbours' median, and `share` is the excess as a part of the channel's spend.
    """
    spend = panel[(panel["role"] == "spend") & (panel["value"] > 0)].sort_values("week")
    series = spend.groupby(["variable", "geo"])["value"]
    lags = [lag for lag in range(-NEIGHBOURS, NEIGHBOURS + 1) if lag]
    around = pd.DataFrame({lag: series.shift(lag) for lag in lags})
    rivals = around.ge(spend["value"] / SMALLEST_RATIO, axis=0).sum(axis=1)
    around = around[(rivals < 2) & (around.count(axis=1) > 2)]
    usual = around.median(axis=1)
    total = spend.groupby("variable")["value"].transform("sum")
    spend = spend.assign(ratio=spend["value"] / usual, share=(spend["value"] - usual) / total)
    return spend.loc[around.index]
