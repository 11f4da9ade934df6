"""Sampling that looks after itself: it goes on until the chains converge, or says what fell short."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats, evenly

from .convergence import MAX_DIVERGENCES, Target, diagnose, shortfalls
from .density import Density
from .mode import whitening
from .nuts import Chains, run_chains


@dataclass(frozen=True)
class Effort:
    chains: int
    tune: int
    draws: int
    """Per chain, in the first round. No more than this are kept."""
    rounds: int
    """At most. Each doubles the total that may be drawn."""
    depth: int = 9
    """A draw takes at most 2 to this power gradients."""
    gradients: int = 1_500_000
    """No round is begun that would take the total past this, which bounds the time of a hard fit."""


@dataclass(frozen=True)
class Diagnostics:
    table: pd.DataFrame
    """As `convergence.diagnose` gives it."""
    divergence_rate: float
    draws_taken: int
    rounds: int
    problem: str | None
    """What fell short of its target, in words."""

    def worst(self, measure: str, *groups: str) -> tuple[float, str]:
        """The worst value of a measure among the groups' quantities, and whose it is."""
        rows = self.table[self.table["group"].isin(groups)]
        row = rows.sort_values(measure, ascending=measure != "r_hat", na_position="first").iloc[0]
        return float(row[measure]), row["name"]


def sample(
    density: Density,
    start: Floats,
    held: Floats,
    effort: Effort,
    seed: int,
    watch: Callable[[Chains], Mapping[str, pd.DataFrame]],
    targets: Mapping[str, Target],
) -> tuple[Chains, Diagnostics]:
    """Chains whose watched quantities meet their group's target, if the effort allows.

    Each further round adds the draws that seem to be lacking. Rounds that disagree are all kept,
    since dropping one would hide a second mode. Only a round that diverged is replaced, by one
    with smaller steps.
    """
    origin, matrix = whitening(density, start, held)
    runs: list[Chains] = []
    tune, acceptance, left = effort.tune, 0.85, float(effort.gradients)
    draws, spare = effort.draws, effort.draws * 2 ** (effort.rounds - 1)
    for attempt in range(effort.rounds):
        settings = {"chains": effort.chains, "tune": tune, "draws": draws, "maxdepth": effort.depth}
        settings["adaptation"] = "low_rank" if density.size < 100 else "diag"  # type: ignore[assignment]
        run, steps = run_chains(
            density,
            origin,
            matrix,
            seed=seed * 100 + attempt + 1,
            target_accept=acceptance,
            **settings,
        )
        runs.append(run)
        left -= steps * effort.chains * (tune + draws)
        joined = Chains(*(np.concatenate(part, axis=1) for part in zip(*runs, strict=True)))
        taken, rate = joined.diverging.shape[1], float(joined.diverging.mean())
        chains = Chains(*(part[:, evenly(taken, effort.draws)] for part in joined))
        table = diagnose(watch(chains), effort.chains)
        spare -= draws
        if not (problems := shortfalls(table, targets, rate)) or spare < effort.draws:
            break
        # Every round tunes again, so one long round is quicker than two short ones.
        wanted = table["group"].map({group: target.ess_bulk for group, target in targets.items()})
        lacking = 1.3 * (wanted / table["ess_bulk"].fillna(1)).max() - 1
        draws = int(np.clip(lacking, 1, 3) * taken)
        if rate > MAX_DIVERGENCES:
            runs, tune, acceptance = [], 2 * effort.tune, 1 - (1 - acceptance) / 2.5
            draws, steps = effort.draws * 2**attempt, 1.5 * steps
        draws = min(draws, spare, int(left / steps / effort.chains) - tune)
        if draws < effort.draws:
            break
    count = joined.diverging.size
    said = f"After {count:,} draws, {'; '.join(problems)}." if problems else None
    return chains, Diagnostics(table, rate, count, attempt + 1, said)
