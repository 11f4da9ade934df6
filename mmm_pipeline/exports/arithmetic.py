"""Whether amounts add up to others, and whether that could be chance."""

from enum import IntEnum

import numpy as np

from mmm_pipeline.arrays import Floats

PROOF = 5
"""Digits that must agree before a sum proves anything without the help of a name."""


class Hint(IntEnum):
    """How far a row's labels suggest a total."""

    NONE = 0
    VAGUE = 1
    """As "All regions", "Total Glow Serum" or a missing label does."""
    NAME = 2
    """As "Subtotal" or "Total: Video" does."""


def adds_up(total: Floats | float, parts: Floats | float, count: Floats | int) -> Floats:
    """Whether a total equals the sum of `count` parts, each of which may have been rounded."""
    step = np.where(_is_whole(total) & _is_whole(parts), 1, 0.01)
    rounding = np.maximum(
        step * np.sqrt(count), np.minimum(0.5 * np.sqrt(count), 1e-4 * np.abs(total))
    )
    return np.abs(total - parts) <= np.maximum(np.minimum(rounding, 0.005 * np.abs(total)), 1e-9)


def digits(totals: Floats) -> float:
    """How many digits agree if sums match these totals. Round and repeated amounts have few.

    A budget of 1,000 may be the sum of two others by chance, and 1,037.28 hardly is.
    """
    cents = np.unique(np.round(np.abs(totals) * 100).clip(max=1e17).astype(np.int64))
    cents = cents[cents > 0]
    zeros = sum(cents % 10**power == 0 for power in range(1, 12))
    return float(np.clip(np.log10(cents) - zeros - 0.5, 0.5, 3.5).sum())


def _is_whole(amounts: Floats | float) -> Floats:
    return np.abs(amounts - np.round(amounts)) < 1e-6
