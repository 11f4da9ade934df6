"""Whole processes beside one fit of stock pymc-marketing, with compile caches warm on both sides."""

import sys

from mmm_pipeline.simulate import world

from .common import MMM, project_for, show, timed


def main() -> None:
    frame = world(2_000, weeks=183, channels=7).frame()
    warm, fresh, whole = (project_for(table) for table in (frame[:-1], frame, frame))
    stock = [sys.executable, "-m", "benchmarks.stock", fresh.data / "raw/table.csv"]
    timed(*stock)
    timed(MMM, "run", "--project", warm.root)
    runs = {
        "stock fit": timed(*stock),
        "mmm run --only roi": timed(MMM, "run", "--only", "roi", "--project", fresh.root),
        "mmm run": timed(MMM, "run", "--project", whole.root),
    }
    show(
        {
            name: {"seconds": s, "GB": gb, "stock fits": s / runs["stock fit"][0]}
            for name, (s, gb) in runs.items()
        }
    )
