"""ROI error and coverage on the outside worlds in MMM_REFERENCE_DATA, beside the peers' errors."""

import json
import os
from pathlib import Path

import pandas as pd

from .accuracy import fitted, score
from .common import show


def main() -> None:
    if not (data := os.environ.get("MMM_REFERENCE_DATA")):
        print("Skipped: MMM_REFERENCE_DATA is not set.")
        return
    folder = Path(data) / "worlds"
    truths = json.loads((folder / "true_roi.json").read_text())
    peers, rows = pd.read_csv(folder / "peer_error.csv", index_col="world"), {}
    for name in peers.index:
        frame = pd.read_csv(folder / f"{name}.csv")
        level = "geo" if "geo" in frame else "national"
        rows[level, name] = score(fitted(frame)[1], pd.Series(truths[name])) | dict(peers.loc[name])
    show(rows)
    show(pd.DataFrame(rows).T.groupby(level=0).mean(skipna=False).T)
