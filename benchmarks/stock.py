"""The peer: pymc-marketing at its defaults, with nutpie, a trend and standardised controls.

Usage: python -m benchmarks.stock TABLE.csv
"""

import sys

import numpy as np
import pandas as pd
from pymc_marketing.mmm import MMM, GeometricAdstock, LogisticSaturation


def stock_roi(frame: pd.DataFrame) -> pd.DataFrame:
    """Draws × channels, for a national table laid out like `World.frame()`."""
    frame = frame.assign(date=pd.to_datetime(frame["date"]), control_trend=np.arange(len(frame)))
    channels, controls = (list(frame.filter(like=kind)) for kind in ("spend_", "control_"))
    frame[controls] = (frame[controls] - frame[controls].mean()) / frame[controls].std()
    mmm = MMM(
        date_column="date", target_column="kpi", channel_columns=channels, control_columns=controls,
        adstock=GeometricAdstock(l_max=8), saturation=LogisticSaturation(), yearly_seasonality=2,
    )  # fmt: skip
    settings = {"chains": 4, "target_accept": 0.9, "random_seed": 1, "progressbar": False}
    mmm.fit(frame.drop(columns="kpi"), frame["kpi"], nuts_sampler="nutpie", **settings)
    totals = (
        mmm.idata["posterior"]["channel_contribution"].sum("date").stack(sample=("chain", "draw"))
    )
    roi = totals.T.to_pandas() * frame["kpi"].abs().max() / frame[channels].sum()
    return roi.rename(columns=lambda name: name.removeprefix("spend_"))


if __name__ == "__main__":
    print(stock_roi(pd.read_csv(sys.argv[1])).mean())
