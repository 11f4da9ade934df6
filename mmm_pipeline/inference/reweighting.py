"""Pareto-smoothed importance sampling (Vehtari et al. 2024)."""

import numpy as np
from arviz_stats.base import array_stats

from mmm_pipeline.arrays import Floats

MAX_PARETO_K = 0.7


def smoothed_weights(log_ratios: Floats) -> tuple[Floats, Floats]:
    """Weights that sum to 1 along the last axis, and the Pareto k of each set of them."""
    # ArviZ takes a log likelihood to divide by, and refuses a tail of equal values.
    tie_breaker = 1e-9 * np.linspace(0, 1, log_ratios.shape[-1])
    relative = (log_ratios - log_ratios.max(axis=-1, keepdims=True)).clip(-1e6) + tie_breaker
    with np.errstate(all="ignore"):
        logs, pareto_k = array_stats.psislw(-relative)
    return np.exp(logs), np.nan_to_num(pareto_k, nan=np.inf)


def effective_draws(weights: Floats) -> Floats:
    return 1 / (weights**2).sum(axis=-1)
