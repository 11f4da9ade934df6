"""Sampling that looks after itself: it goes on until the chains converge, or says what fell short."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats, evenly

from .convergence import MAX_DIVERGENCES, Target, diagnose, shortfalls
from .density import Density
from .mode import whitening
from .nuts import Chains, Sampler

GROWTH = (1.4, 3)
"""The least and the most by which a round multiplies the chains' length."""
LONGEST = 20
"""Chains grow to at most this multiple of their first length."""


@dataclass(frozen=True)
class Effort:
    chains: int
    tune: int
    draws: int
    """Per chain, before the first look at convergence."""
    rounds: int
    """How many looks may be taken. After each that falls short, the chains go on."""
    kept: int = 1_500
    """Per chain, at most. Longer chains are thinned."""
    depth: int = 9
    """A draw takes at most 2 to this power gradients."""
    gradients: int = 1_500_000
    """No round takes the total much past this, which bounds the time of a hard fit."""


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

    Each further round adds the draws that seem to be lacking. All draws count, since dropping some
    would hide a second mode. Only chains that diverged are replaced, by ones with smaller steps.
    """
    origin, matrix = whitening(density, start, held)
    longest = effort.draws * min(GROWTH[1] ** (effort.rounds - 1), LONGEST)

    def started(restarts: int) -> Sampler:
        # Learning correlations on top of the whitening takes many tuning draws for each parameter.
        return Sampler(
            density, origin, matrix,
            seeds=np.random.default_rng([seed, restarts]).integers(1, 2**31, effort.chains).tolist(),
            tune=effort.tune * min(restarts + 1, 2),
            longest=longest,
            maxdepth=effort.depth,
            target_accept=1 - 0.15 / 2.5**restarts,
            adaptation="low_rank" if density.size < 100 and effort.tune >= 200 else "diag",
        )  # fmt: skip

    draws, restarts, left = effort.draws, 0, effort.gradients
    with ExitStack() as stack:
        sampler = stack.enter_context(started(restarts))
        for rounds in range(1, effort.rounds + 1):
            taken = sampler.draw(draws)
            chains = Chains(*(part[:, evenly(draws, effort.kept)] for part in taken))
            table, rate = diagnose(watch(chains), effort.chains), float(taken.diverging.mean())
            problems = shortfalls(table, targets, rate)
            affordable = min(left / sampler.gradients, longest / draws)
            if not problems or rounds == effort.rounds or affordable < GROWTH[0]:
                break
            if rate > MAX_DIVERGENCES and affordable > 2.5:
                stack.close()
                left, restarts = left - sampler.gradients, restarts + 1
                sampler = stack.enter_context(started(restarts))
            else:
                wanted = table["group"].map({group: own.ess_bulk for group, own in targets.items()})
                lacking = 1.15 * (wanted / table["ess_bulk"].fillna(1)).max()
                draws = int(draws * min(np.clip(lacking, *GROWTH), affordable))
    count = taken.diverging.size
    said = f"After {count:,} draws, {'; '.join(problems)}." if problems else None
    return chains, Diagnostics(table, rate, count, rounds, said)
