"""What results by period, the page and the workbook cost, beside evaluating the model once.

Draws from the prior stand in for a fit, since these costs depend on sizes alone.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mmm_pipeline import report
from mmm_pipeline.model.prior_draws import draw_prior, with_curves
from mmm_pipeline.results.calendar import calendar
from mmm_pipeline.results.due_to import due_to
from mmm_pipeline.results.periods import roi_by_period
from mmm_pipeline.results.roi import roi_by_series, roi_table
from mmm_pipeline.simulate import world

from .common import SCRATCH, problem_of, project_for, show

SIZES = ((10, 4), (50, 30))


def main() -> None:
    for geos, channels in SIZES:
        print(f"{geos} geos × {channels} channels × 156 weeks")
        show(measure(geos, channels))


def measure(geos: int, channels: int) -> dict[str, dict[str, float]]:
    project, seconds = project_for(world(0, geos=geos, channels=channels).frame()), {}
    problem, panel = problem_of(project)
    draws = draw_prior(problem, 1_000)
    draws = with_curves(draws.thinned(draws.enough), np.random.default_rng(0))
    data, periods = draws.data, calendar(draws.data.weeks)

    def timed(name: str, work: Callable[[], Any]) -> Any:
        start, result = time.process_time(), work()
        seconds[name] = time.process_time() - start
        return result

    tables = {"panel": panel, "roi": roi_table(draws), "roi_by_geo": roi_by_series(draws)}
    means = timed(
        "the model, once", lambda: [draws.weekly(data.media, c).mean(axis=0) for c in data.channels]
    )
    cells = pd.MultiIndex.from_product(
        [data.channels, data.geos, data.weeks], names=["component", "geo", "week"]
    )
    parts = cells.to_frame(index=False).assign(kind="paid", contribution=np.ravel(means))
    tables |= timed("roi_by_period", lambda: roi_by_period(draws, periods))
    tables |= timed("due_to", lambda: due_to(draws, parts, data.kpi, periods))
    inputs = report.ReportInputs(project.spec("main"), tables)
    page = timed("the page", lambda: report.report_html(inputs))
    timed("the workbook", lambda: report.write_workbook(inputs, Path(SCRATCH.name) / "a.xlsx"))
    print(f"The page has {len(page) / 1e6:.1f} MB.")
    return {
        name: {"CPU seconds": s, "ratio": s / seconds["the model, once"]}
        for name, s in seconds.items()
    }
