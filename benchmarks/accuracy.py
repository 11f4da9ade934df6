"""ROI error and coverage on many fresh worlds, fitted in one process. Choose priors on these.

The tidy worlds are simulated throughout. The others are made from the real series in
MMM_REFERENCE_DATA. MMM_SEED gives other worlds, so that a change can be tried on unseen ones.
"""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from mmm_pipeline.model import fit
from mmm_pipeline.simulate import cases, world

from .common import BRIEF, problem_of, project_for, project_of, score, show

SEED, WEEKS = int(os.environ.get("MMM_SEED", 1_000)), 104
TIDY: dict[str, dict[str, Any]] = {
    "usual": {},
    "media is 5% of the KPI": {"media_share": 0.05},
    "52 weeks": {"weeks": 52},
}


def from_real_series(folder: Path) -> Iterator[tuple[str, cases.Case]]:
    """Each business's sales with each other one's four largest channels, in each kind of world."""
    businesses = [
        pd.read_csv(file, parse_dates=["date"]) for file in sorted(folder.glob("brands/*.csv"))
    ]
    retailer = pd.read_csv(folder / "public/retail_weekly.csv", parse_dates=["wk_strt_dt"])
    retailer = retailer.rename(columns=lambda name: name.replace("mdsp_", "spend_"))
    businesses.append(retailer.rename(columns={"wk_strt_dt": "date", "sales": "kpi"}))
    pairs = itertools.permutations([table.set_index("date").tail(WEEKS) for table in businesses], 2)
    for number, ((ours, theirs), kind) in enumerate(
        itertools.product(pairs, ("crossed", "grown", "chased"))
    ):
        spend = theirs[theirs.filter(like="spend_").sum().nlargest(4).index]
        yield kind, cases.on_real_series(SEED + number, ours["kpi"], spend, theirs["kpi"], kind)


def main() -> None:
    scores = {}
    if folder := os.environ.get("MMM_REFERENCE_DATA"):
        for number, (kind, case) in enumerate(from_real_series(Path(folder))):
            scores[kind, number] = score(fit(problem_of(project_of(case))[0], BRIEF), case.roi)
    for (kind, settings), seed in itertools.product(TIDY.items(), range(SEED, SEED + 20)):
        business = world(seed, **settings)
        scores[kind, seed] = score(
            fit(problem_of(project_for(business.frame()))[0], BRIEF), business.roi
        )
    show(pd.DataFrame(scores).T.groupby(level=0, sort=False).mean().T)
