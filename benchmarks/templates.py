"""How often the mediated and multi-KPI templates' 90% intervals hold the truth."""

import pandas as pd

from mmm_pipeline.model import fingerprint, fit
from mmm_pipeline.results import result_tables
from mmm_pipeline.simulate import funnel, two_products

from .common import BRIEF, problem_of, project_for, show

SEEDS = range(1_000, 1_020)
CHANNELS = 5


def main() -> None:
    rows, fits = [], {}
    for seed in SEEDS:
        cases = {
            "mediated": (funnel(seed, channels=CHANNELS), {"mediators": ["visits"]}),
            "mediated, 75% empty": (
                funnel(seed, channels=CHANNELS, every=4),
                {"mediators": ["visits"]},
            ),
            "multi-KPI": (two_products(seed, channels=CHANNELS), {"kpi": ["standard", "premium"]}),
        }
        for name, ((frame, truth), columns) in cases.items():
            project = project_for(
                frame, columns, template="multi_kpi_mmm" if "kpi" in columns else "mediated_mmm"
            )
            problem, panel = problem_of(project)
            if (key := fingerprint(problem, "")) not in fits:  # The two mediated cases share a fit.
                fits = {key: fit(problem, BRIEF)}
            tables = result_tables(fits[key], panel, project.spec("main"))
            table = tables.get("roi_by_outcome", tables.get("mediation")).rename(
                columns={"outcome": "effect"}
            )
            for row in table[table["effect"].isin(truth.columns)].itertuples():
                covered = row.roi_q05 <= truth.loc[row.channel, row.effect] <= row.roi_q95
                rows.append(
                    {
                        "case": f"{name}: {row.effect}",
                        "coverage": covered,
                    }
                )
    show(pd.DataFrame(rows).groupby("case").mean().T)
