"""Plans and forecasts against the truth, in businesses that the model has never seen.

The attainable gain is that of the best plan under the true curves, within the same rules.
"""

import os
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import signal

from mmm_pipeline import planning
from mmm_pipeline.arrays import Floats
from mmm_pipeline.model import Posterior, fit
from mmm_pipeline.model.fitting import QUICK
from mmm_pipeline.planning.feasible import Feasible
from mmm_pipeline.planning.horizon import Horizon
from mmm_pipeline.planning.optimise import Effort, best_spend
from mmm_pipeline.planning.rules import Rules
from mmm_pipeline.runtime import one_thread
from mmm_pipeline.simulate import world
from mmm_pipeline.simulate.worlds import World
from mmm_pipeline.spec.budget import BudgetSpec
from mmm_pipeline.spec.planning import ForecastSpec
from mmm_pipeline.spec.sources import PanelSpec

from .common import problem_of, project_for, show

KNOWN, YEAR, CARRIED = 156, 52, 16
SEEDS = range(900, 912)
EFFORT = replace(QUICK, draws=500)


@dataclass(frozen=True)
class Business:
    """A world whose whole KPI, media's part included, is multiplied by a season."""

    world: World
    season: Floats

    @classmethod
    def of(cls, seed: int, swing: float, **size: int) -> "Business":
        plain = world(seed, KNOWN + YEAR + CARRIED, **size)
        channels = sorted(range(len(plain.channels)), key=lambda c: plain.channels[c].name)
        ordered = tuple(plain.channels[c] for c in channels)
        wave = np.sin(2 * np.pi * np.arange(len(plain.weeks)) / 52.18 + seed)
        return cls(
            replace(plain, channels=ordered, spend=plain.spend[channels]), np.exp(swing * wave)
        )

    def fitted(self) -> Posterior:
        frame = self.world.frame().assign(kpi=(self.world.kpi * self.season).ravel())
        known = frame[frame["date"] < self.world.weeks[KNOWN]]
        return fit(problem_of(project_for(known))[0], EFFORT)

    def truth(self, plan: Floats) -> tuple[float, Floats]:
        """All that media brings with this plan (geos × channels × weeks), and its gradient."""
        past = self.world.spend[..., :KNOWN]
        spend = np.dstack([past, plan.swapaxes(0, 1), past[..., -YEAR : CARRIED - YEAR]])
        total, gradient = 0.0, np.empty(spend.shape)
        for c, channel in enumerate(self.world.channels):
            carried, step = signal.lfilter(channel.lags, 1, spend[c]), 1e-4 * channel.half[:, None]
            curve = replace(channel, lags=np.ones(1)).respond
            total += (curve(carried) * self.season).sum()
            slope = (curve(carried + step) - curve(carried)) / step * self.season
            gradient[c] = signal.lfilter(channel.lags, 1, slope[:, ::-1])[:, ::-1]
        return total, gradient[..., KNOWN : KNOWN + YEAR].swapaxes(0, 1)


@one_thread()
def judged(business: Business, spec: BudgetSpec) -> dict[str, float]:
    posterior, rng = business.fitted(), np.random.default_rng(0)
    tables, horizon = (
        planning.plan_budget(posterior, spec, PanelSpec()),
        Horizon(posterior.problem, spec),
    )
    plan = tables["media_plan"]["spend"].to_numpy().reshape(horizon.usual.shape)
    feasible = Feasible.of(Rules(horizon, PanelSpec(), horizon.total), horizon.total)
    starts = [plan, horizon.usual, *(plan * rng.exponential(size=plan.shape) for _ in range(2))]
    best = best_spend(business.truth, feasible, starts, business.world.roi.mean(), Effort(6, 60))
    before, ours, attainable = (business.truth(own)[0] for own in (horizon.year_before, plan, best))
    stated = tables["budget_summary"].iloc[0]
    actual = (business.world.kpi * business.season).sum(axis=0)[KNOWN : KNOWN + YEAR]
    return {
        "gain": ours - before,
        "attainable": attainable - before,
        "stated": stated["gain_mean"],
        "gain held": stated["gain_q05"] <= ours - before <= stated["gain_q95"],
        **_weeks_held(posterior, actual, business.world.spend[..., KNOWN:].swapaxes(0, 1)),
    }


def _weeks_held(posterior: Posterior, actual: Floats, spend: Floats) -> dict[str, float]:
    """The share of a year's weeks inside the 90% range: by default, and given what was spent."""
    default = planning.forecast(posterior, ForecastSpec(weeks=YEAR), PanelSpec())["forecast"]
    media = posterior.data.media.followed_by(spend[..., :YEAR])
    given = np.quantile(planning.forecast_draws(posterior, media).sum(axis=1), [0.05, 0.95], axis=0)
    ranges = {"default": default[["kpi_q05", "kpi_q95"]].to_numpy().T, "given spend": given}
    return {
        f"weeks held, {name}": ((low <= actual) & (actual <= high)).mean()
        for name, (low, high) in ranges.items()
    }


def simulated(seeds: range = SEEDS) -> None:
    families = {
        "national": (0.0, {}, BudgetSpec()),
        "strong season": (0.3, {}, BudgetSpec()),
        "5 geos": (0.0, {"geos": 5}, BudgetSpec(by_geo=True)),
    }
    rows = {}
    for number, (name, (swing, size, spec)) in enumerate(families.items()):
        businesses = (Business.of(seed + 1_000 * number, swing, **size) for seed in seeds)
        found = pd.DataFrame([judged(own, spec) for own in businesses])
        rows[name] = {
            "captured": found["gain"].sum() / found["attainable"].sum(),
            "captured, median": (found["gain"] / found["attainable"]).median(),
            "stated / true": found["stated"].sum() / found["gain"].sum(),
            **found.filter(like="held").mean(),
        }
    show(rows)


def robyn(folder: Path) -> None:
    """The last of its four years, from the first three."""
    frame = pd.read_csv(folder / "public/robyn_weekly.csv").rename(columns={"DATE": "date"})
    spend = {name.removesuffix("_S"): name for name in frame if name.endswith("_S")}
    source = {
        "kpi": "revenue",
        "spend": spend,
        "exposure": {"facebook": "facebook_I", "search": "search_clicks_P"},
        "organic": {"newsletter": "newsletter"},
        "controls": ["competitor_sales_B", "events"],
    }
    posterior = fit(problem_of(project_for(frame[:-YEAR], source))[0], EFFORT)
    later = frame[-YEAR:].rename(columns={column: name for name, column in spend.items()})
    amounts = later[list(posterior.data.channels)].to_numpy().T[None]
    show({"Robyn": _weeks_held(posterior, later["revenue"].to_numpy(), amounts)})


def timed() -> None:
    posterior, rows = Business.of(1, 0.0, geos=10, channels=10).fitted(), {}
    for by_geo in (False, True):
        wall, cpu = time.perf_counter(), time.process_time()
        planning.plan_budget(posterior, BudgetSpec(by_geo=by_geo), PanelSpec())
        seconds = {"seconds": time.perf_counter() - wall, "CPU": time.process_time() - cpu}
        rows[f"52 weeks × 10 channels × 10 geos, by_geo: {by_geo}"] = seconds
    show(rows)


def main() -> None:
    simulated()
    if folder := os.environ.get("MMM_REFERENCE_DATA"):
        robyn(Path(folder))
    timed()
