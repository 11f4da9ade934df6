"""Each command and template as a whole process, at the usual size and at ten times that.

The peer is one fit of stock pymc-marketing on the usual table. Cold is without a compile cache.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mmm_pipeline.simulate import funnel, lead_account, two_products, world
from mmm_pipeline.store import Project
from mmm_pipeline_assets.instance import dagster_home, open_instance
from mmm_pipeline_assets.jobs import add_version

from .common import MMM, SCRATCH, project_for, show, timed

type Timings = Iterator[tuple[str, tuple[float, float]]]
SEED, CHANNELS = 2_001, 5


def cold() -> dict[str, str]:
    return os.environ | {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=SCRATCH.name)}


def demo() -> Timings:
    folder = Path(SCRATCH.name) / "demo"
    yield "--help", timed(MMM, "--help")
    yield "init --demo", timed(MMM, "init", folder, "--demo")
    yield "run, the demo, cold", timed(MMM, "run", cwd=folder, env=cold())


def mix(scale: int) -> Timings:
    frame = world(SEED, geos=scale, channels=CHANNELS).frame()
    earlier = frame[frame["date"] < frame["date"].max()]
    project, first = project_for(earlier), project_for(earlier)
    table = project.data / "raw/table.csv"

    def mmm(*words: object) -> tuple[float, float]:
        return timed(MMM, *words, cwd=project.root)

    yield "inspect", mmm("inspect", table)
    yield "init --from", mmm("init", "draft", "--from", table)
    yield "priors", timed(MMM, "priors", cwd=project_for(frame).root)
    yield "run --only roi", timed(MMM, "run", "--only", "roi", cwd=project_for(frame).root)
    yield "run mmm, cold", timed(MMM, "run", cwd=first.root, env=cold())
    yield "run mmm", mmm("run")
    yield "run, unchanged", mmm("run")
    frame.to_csv(table, index=False)
    yield "run, a week later", mmm("run")
    yield "the job refresh, in Dagster", through_dagster(project_for(frame))
    old, new = (version.name for version in project.versions())
    yield "what-if", mmm("what-if", "tv=1.2")
    yield "forecast", mmm("forecast")
    yield "plan", mmm("plan", "--weeks", 13)
    yield "export", mmm("export", "review.xlsx")
    yield "versions", mmm("versions")
    yield "compare", mmm("compare", old, new)
    mmm("publish", old, "--reason", "timing")
    yield "publish", mmm("publish", new, "--reason", "timing")
    yield "prune", mmm("prune", "--keep", 0)


def through_dagster(project: Project) -> tuple[float, float]:
    """The process that the UI and the daemon start for a run."""
    with open_instance(project) as instance:
        version = add_version(project, "main", instance)
    places = {"DAGSTER_HOME": str(dagster_home(project)), "MMM_PROJECT": str(project.root)}
    command = [MMM.with_name("dagster"), "job", "execute", "-m", "mmm_pipeline_assets.definitions"]
    command += ["-j", "refresh", "--tags", f'{{"dagster/partition": "{version.name}"}}']
    return timed(*command, cwd=project.root, env=os.environ | places)


def templates(scale: int) -> Timings:
    """The national templates grow by weeks and channels, a geo test by geos, a series by days."""
    size = {"weeks": 156, "channels": CHANNELS} if scale == 1 else {"weeks": 520, "channels": 15}
    sales = world(SEED, weeks=200, geos=20 * scale, channels=1).frame().drop(columns="spend_tv")
    days = sales["date"].min() + (sales["date"] - sales["date"].min()) / 7
    test = {"treated": ["geo_1", "geo_2"], "start": "2023-06-12", "end": "2023-07-09"}
    leads = lead_account(SEED, 98 * scale, 77 * scale)
    cases = {
        "mediated_mmm": (funnel(SEED, **size)[0], {"mediators": ["visits"]}, {}),
        "multi_kpi_mmm": (two_products(SEED, **size)[0], {"kpi": ["standard", "premium"]}, {}),
        "geo_lift": (sales.assign(date=days), {"controls": []}, {"test": test}),
        "campaign_impact": (
            leads,
            {"kpi": ["leads"], "spend": ["cost"]},
            {"change": {"start": np.datetime64(leads["date"][77 * scale], "D"), "per": "leads"}},
        ),
    }
    for name, (frame, source, sections) in cases.items():
        project = project_for(frame, source, template=name, **sections)
        yield f"run {name}", timed(MMM, "run", cwd=project.root)


def largest() -> Timings:
    """50 geos × 30 channels, and how often its 90% intervals hold the truth."""
    business = world(SEED, geos=50, channels=30)
    project = project_for(business.frame())
    yield "run --only roi, 50 × 30", timed(MMM, "run", "--only", "roi", cwd=project.root)
    roi = project.versions()[0].table("roi").set_index("channel").loc[business.roi.index]
    held = business.roi.between(roi["roi_q05"], roi["roi_q95"]).mean()
    print(f"Coverage {held:.0%}, R-hat {roi['r_hat'].max():.3f}")


def main() -> None:
    project = project_for(world(SEED, channels=CHANNELS).frame())
    stock = [sys.executable, "-m", "benchmarks.stock", project.data / "raw/table.csv"]
    unit = min(timed(*stock)[0] for _ in range(2))
    timed(MMM, "run", cwd=project.root)
    print(f"One stock fit takes {unit:.1f} s.\n")
    for timings in ([demo()], [mix(1), templates(1)], [mix(10), templates(10)], [largest()]):
        found = {name: timing for group in timings for name, timing in group}
        show({n: {"seconds": s, "stock fits": s / unit, "GB": gb} for n, (s, gb) in found.items()})
