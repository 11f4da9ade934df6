"""From a Problem to a Fit: a pilot, sampling that looks after itself, then the baseline."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from arviz_stats.base import array_stats

from mmm_pipeline.arrays import Floats, evenly
from mmm_pipeline.runtime import one_thread

from .baseline import Baseline, time_effects
from .compiled.curves import GEOMETRIC, HILL
from .compiled.density import expand_all
from .compiled.layout import Constants, Parameters, positions
from .compiled.sampler import run_chains
from .mode import whitening
from .pilot import amplitudes, pilot
from .posterior import BaselineDraws, Chains, Fit
from .problem import Problem, Tuning

MAX_R_HAT, MAX_DIVERGENCES = 1.01, 0.005
MIN_ROI_ESS, MIN_ESS = 1_000, 400
LARGE = 2_500
"""Beyond this many geo-weeks, fewer draws are taken and kept."""
SMALL = 1_500
"""Up to this many geo-channel-weeks, draws are cheap enough to wait for chains to cross between modes."""
SHAPES = ("decay", "delay", "half-saturation", "slope")


@dataclass(frozen=True)
class Effort:
    chains: int
    tune: int
    draws: int
    """Per chain, in the first round. No more than this are kept."""
    rounds: int
    """At most. Each doubles the total that may be drawn."""


FULL = Effort(chains=4, tune=400, draws=1_000, rounds=7)
QUICK = Effort(chains=2, tune=200, draws=300, rounds=1)
"""Enough for a forecast's score or a mean ROI."""


@one_thread()
def fit(problem: Problem, effort: Effort = FULL) -> Fit:
    tuning, start = pilot(problem)
    baseline = problem.baseline(tuning)
    constants = problem.constants(tuning, baseline)
    chains, diagnostics = _sample(problem, constants, start, effort)
    return _complete(problem, tuning, baseline, constants, chains, diagnostics)


def resample(problem: Problem, constants: Constants, start: Floats) -> Floats:
    """A quick run of points for a problem that differs from a fitted one in its priors alone."""
    chains, _ = _sample(problem, constants, start, QUICK)
    return chains.points.reshape(-1, len(start))


def _sample(
    problem: Problem, constants: Constants, start: Floats, effort: Effort
) -> tuple[Chains, dict[str, Any]]:
    """Each further round adds the draws that seem to be lacking, or starts afresh with smaller steps."""
    if large := problem.data.kpi.size > LARGE:
        effort = replace(effort, draws=effort.draws * 6 // 10, rounds=min(effort.rounds, 3))
    elif problem.data.exposure.size > SMALL:
        effort = replace(effort, rounds=min(effort.rounds, 5))
    at, names = positions(constants), problem.data.channels
    watched = _watched(constants, at, names)
    origin, matrix = whitening(constants, start)
    runs: list[tuple[Floats, Floats]] = []
    tune, acceptance = effort.tune, 0.85
    draws, spare = effort.draws, effort.draws * 2 ** (effort.rounds - 1)
    for attempt in range(effort.rounds):
        run = run_chains(
            constants,
            origin,
            matrix,
            chains=effort.chains,
            seed=problem.seed * 100 + attempt + 1,
            tune=tune,
            draws=draws,
            target_accept=acceptance,
            maxdepth=7 if large else 9,
            adaptation="low_rank" if len(start) < 100 else "diag",
        )
        runs.append(run)
        joined = [np.concatenate(part, axis=1) for part in zip(*runs, strict=True)]
        kept = evenly(joined[1].shape[1], effort.draws)
        chains = Chains(joined[0][:, kept], joined[1][:, kept])
        diagnostics = _diagnose(chains, at, watched)
        diagnostics["draws_taken"] = int(joined[1].size)
        diagnostics["divergence_rate"] = float(joined[1].mean())
        spare -= draws
        if not (problems := _problems(diagnostics)) or spare < effort.draws:
            break
        # Every round tunes again, so one long round is quicker than two short ones.
        lacking = np.clip(
            1.3 * MIN_ROI_ESS / np.nan_to_num(min(diagnostics["roi_ess"]), nan=1) - 1, 1, 3
        )
        draws = int(lacking * joined[1].shape[1])
        if diagnostics["divergence_rate"] > MAX_DIVERGENCES:
            runs, tune, acceptance = [], 2 * effort.tune, 1 - (1 - acceptance) / 2.5
            draws = effort.draws * 2**attempt
        elif not diagnostics["r_hat"] < 1.1:  # A chain may have been stuck, so none is kept.
            runs, tune, draws = [], 2 * effort.tune, draws + joined[1].shape[1]
        draws = min(draws, spare)
    said = (
        f"After {diagnostics['draws_taken']:,} draws, {'; '.join(problems)}." if problems else None
    )
    return chains, diagnostics | {"rounds": attempt + 1, "problem": said}


def _watched(constants: Constants, at: Parameters, channels: tuple[str, ...]) -> dict[str, int]:
    """The parameters that must converge, by name. A fixed form leaves some shapes unused."""
    watched = {f"{name} ROI": at.share[c] for c, name in enumerate(channels)}
    for c, name in enumerate(channels):
        used = (True, constants.forms[c, 0] != GEOMETRIC, True, constants.forms[c, 1] == HILL)
        watched |= {f"{name} {s}": at.shapes[c, i] for i, s in enumerate(SHAPES) if used[i]}
    # Two results cannot show how much of their noise is shared, and only the sum has any effect.
    return watched if len(at.loading) else watched | {"noise": at.noise[0]}


def _diagnose(chains: Chains, at: Parameters, watched: dict[str, int]) -> dict[str, Any]:
    """Both measures use ranks, so they are the same for an ROI's coordinate as for the ROI."""
    points, names = chains.points[:, :, list(watched.values())], list(watched)
    ess = array_stats.ess(points, chain_axis=0, draw_axis=1)
    r_hat = array_stats.rhat(points, chain_axis=0, draw_axis=1)
    return {
        "r_hat": float(r_hat.max()),
        "r_hat_of": names[r_hat.argmax()],
        "ess": float(ess.min()),
        "ess_of": names[ess.argmin()],
        "roi_r_hat": r_hat[: len(at.share)].tolist(),
        "roi_ess": ess[: len(at.share)].tolist(),
    }


def _problems(found: dict[str, Any]) -> list[str]:
    ess, rate = min(found["roi_ess"]), found["divergence_rate"]
    failed = {
        f"the chains disagree on {found['r_hat_of']} (R-hat {found['r_hat']:.3f})": not (
            found["r_hat"] <= MAX_R_HAT
        ),
        f"an ROI has only {ess:.0f} effective draws": not ess >= MIN_ROI_ESS,
        f"{found['ess_of']} has only {found['ess']:.0f} effective draws": found["ess"] < MIN_ESS,
        f"{rate:.1%} of draws diverge": rate > MAX_DIVERGENCES,
    }
    return [text for text, happened in failed.items() if happened]


def _complete(
    problem: Problem,
    tuning: Tuning,
    baseline: Baseline,
    constants: Constants,
    chains: Chains,
    diagnostics: dict[str, Any],
) -> Fit:
    """Each draw's parameters, and a draw of the baseline from its exact conditional."""
    at, rng = positions(constants), np.random.default_rng(problem.seed)
    points = chains.points.reshape(-1, chains.points.shape[2])
    values, by_geo, pieces = [], [], []
    for chunk in np.array_split(points, 1 + len(points) * problem.data.kpi.size // 1_000_000):
        value, geo_terms, residual = expand_all(chunk, constants)
        values.append(value[:, np.c_[at.share, at.shapes]])
        by_geo.append(geo_terms)
        pieces.append(_baseline_draws(problem, baseline, value, at, residual, rng))
    media = np.concatenate(values)
    joined = {
        f.name: np.concatenate([getattr(piece, f.name) for piece in pieces])
        for f in fields(BaselineDraws)
    }
    response = problem.response(media[..., 1:], np.concatenate(by_geo))
    return Fit(
        problem.data, response, BaselineDraws(**joined), media[..., 0], tuning, chains, diagnostics
    )


def _baseline_draws(
    problem: Problem,
    baseline: Baseline,
    values: Floats,
    at: Parameters,
    residual: Floats,
    rng: np.random.Generator,
) -> BaselineDraws:
    """Centred and standardised effects become effects of the controls as they were given."""
    sds = amplitudes(values, at)
    parts = baseline.draw(residual, sds, rng)
    (mean, sd), (_, shared), weeks = problem.control_scale, problem.controls, len(baseline.weeks)
    control = np.empty((len(values), *mean.shape))
    control[..., shared], control[..., ~shared] = parts.fixed[..., 2:], values[:, at.control]
    control /= sd
    line = np.tensordot(parts.fixed[..., :2], time_effects(weeks, weeks), 1)
    centres = (control * mean).sum(axis=2) + parts.fourier @ baseline.mode_means
    return BaselineDraws(
        intercept=problem.intercept[0] + parts.intercept - centres,
        control=control,
        fourier=parts.fourier,
        level=(line + parts.drift + sds.loading[..., None] * parts.shock).astype(np.float32),
        trend_and_start_up=parts.fixed[..., :2],
        shock=parts.shock.astype(np.float32),
        noise=sds.noise,
        wander=sds.wander / np.sqrt(baseline.wander_variance),
        shared_noise=sds.shared_noise,
        shared_wander=sds.shared_wander / np.sqrt(baseline.wander_variance),
        loading=sds.loading,
    )
