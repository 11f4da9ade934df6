"""What every method returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError, suggest

MAX_PERIODS = 2_000


@dataclass(frozen=True)
class Effect:
    estimate: float
    low: float
    high: float
    se: float


@dataclass(frozen=True)
class Projection:
    """What a series would have done after a change. Arrays have one entry per later period."""

    expected: Floats
    expected_se: Floats
    total: Floats
    """The effect summed up to and including each period that was measured."""
    total_se: Floats
    low: Floats
    high: Floats
    counts: Floats
    """How many periods each total holds."""
    residuals: Floats
    """Of the periods before the change, made independent as far as the method can."""

    def effect(self, periods: int = 0, mean: bool = False) -> Effect:
        """The effect over the first `periods`, or over all."""
        count = self.counts[periods - 1] if mean else 1
        parts = self.total, self.low, self.high, self.total_se
        return Effect(*(float(part[periods - 1] / count) for part in parts))


def t_quantile(freedom: Any, level: float) -> Any:
    return special.stdtrit(freedom, (1 + level) / 2)


def checked(values: Any, name: str, dimensions: int = 1, gaps: bool = False) -> Floats:
    """A caller's series as floats."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"`{name}` must hold numbers only.") from None
    if array.ndim != dimensions or not array.size:
        raise InputError(
            f"`{name}` must be {'periods × geos' if dimensions > 1 else 'one value per period'}."
        )
    if len(array) > MAX_PERIODS:
        raise InputError(
            f"`{name}` has more than {MAX_PERIODS:,} periods, the limit. Drop the oldest."
        )
    if (bad := np.isinf(array) if gaps else ~np.isfinite(array)).any():
        raise InputError(f"`{name}` is missing or infinite in period {np.argwhere(bad)[0, 0] + 1}.")
    return array


def check_design(lengths: list[int], n_pre: int, least: int, level: float) -> None:
    if len(set(lengths)) > 1:
        raise InputError(f"The series differ in length: {' and '.join(map(str, lengths))} periods.")
    if not least <= n_pre < lengths[0]:
        raise InputError(
            f"There are {n_pre} periods before the change and {lengths[0] - n_pre} after it. "
            f"The method needs at least {least} before and 1 after."
        )
    if not 0 < level < 1:
        raise InputError("`level` must lie between 0 and 1, such as 0.9.")


def check_method(method: str, known: tuple[str, ...]) -> None:
    if method not in known:
        raise InputError(f'There is no method "{method}". {suggest(method, known)}')


def from_paths(
    actual: Floats, expected: Floats, paths: Floats, level: float, residuals: Floats
) -> Projection:
    """The projection whose uncertainty is that of simulated paths, as draws × periods."""
    totals = np.nancumsum(actual - paths, axis=1)
    low, high = np.quantile(totals, [(1 - level) / 2, (1 + level) / 2], axis=0)
    se = (high - low) / (2 * t_quantile(np.inf, level))
    total, counts = np.nancumsum(actual - expected), np.cumsum(~np.isnan(actual))
    return Projection(expected, paths.std(axis=0), total, se, low, high, counts, residuals)
