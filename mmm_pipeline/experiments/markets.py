"""Choosing the treated geos."""

import numpy as np

from mmm_pipeline.arrays import Floats

MAX_MOVES = 500


def stratified(sizes: Floats, share: float, required: Floats, rng: np.random.Generator) -> Floats:
    """Which geos are treated: one at random from each run of geos that are neighbours in size.

    With a share of a half the runs are pairs. A run that holds a required geo gives that one.
    """
    count = int(np.clip(round(share * len(sizes)), 1, len(sizes) - 1))
    treated = required.copy()
    for stratum in np.array_split(np.argsort(-sizes, kind="stable"), count):
        if not required[stratum].any() and (~treated).sum() > 1:
            treated[rng.choice(stratum)] = True
    return treated


def match_markets(
    values: Floats, required: Floats, cap: float, most: int | None, per_week: int
) -> tuple[Floats, Floats] | None:
    """Treated and control geos that track each other in periods × geos, by hill climbing.

    It minimises the error of their weekly regression relative to the treated KPI, which may be at
    most `cap` of the whole. None if no split fits.
    """
    weeks = (
        values[: len(values) // per_week * per_week].reshape(-1, per_week, values.shape[1]).sum(1)
    )
    gram, sizes = np.cov(weeks.T), weeks.mean(axis=0) / weeks.mean(axis=0).sum()
    # Shrinking towards independent geos keeps the search from fitting chance.
    own = np.diag(np.cov((weeks - np.outer(weeks.sum(axis=1), sizes)).T))
    gram, most = gram + np.diag(own) * min(1, len(sizes) / len(weeks)) / 2, most or len(sizes)
    treated, control, moves = required * 1.0, ~required * 1.0, np.eye(len(sizes))
    if required.sum() > most or sizes @ treated > cap:
        return None
    best = np.inf
    for _ in range(MAX_MOVES):
        # Each geo could join the treated, join the controls, or sit out.
        rest, others = (side * (1 - moves) for side in (treated, control))
        y = np.vstack([rest + moves, rest, rest])
        x = np.vstack([others, others + moves, others])
        y_gram = y @ gram
        with np.errstate(divide="ignore", invalid="ignore"):
            explained = (y_gram * x).sum(axis=1).clip(0) ** 2 / (x @ gram * x).sum(axis=1)
            error = ((y_gram * y).sum(axis=1) - explained) / (y @ sizes) ** 2
        allowed = (y @ sizes <= cap) & (y.sum(axis=1) <= most) & y[:, required].all(axis=1)
        error = np.where(
            allowed & y.any(axis=1) & x.any(axis=1) & np.isfinite(error), error, np.inf
        )
        if not error.min() < best * (1 - 1e-3):
            break
        best, treated, control = error.min(), y[error.argmin()], x[error.argmin()]
    return (treated > 0, control > 0) if np.isfinite(best) else None
