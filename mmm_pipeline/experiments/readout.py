"""What the geo_lift and campaign_impact templates have in common."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError

from .effects import Effect, Projection, t_quantile

type Measure = tuple[float | None, str]
"""A check's value and expert message, or None and the reason why it was skipped."""


@dataclass(frozen=True)
class Readout:
    tables: dict[str, pd.DataFrame]
    measures: dict[str, Measure]
    lift_entry: dict[str, Any] = field(default_factory=dict)

    def measured(self) -> dict[str, Measure]:
        """The measures, with any that came out undefined marked as skipped."""
        undefined = None, "It is undefined for this series."
        return {
            name: m if m[0] is None or np.isfinite(m[0]) else undefined
            for name, m in self.measures.items()
        }


def effect_row(
    method: str, quantity: str, effect: Effect, level: float, periods: int
) -> dict[str, Any]:
    return {
        "method": method,
        "quantity": quantity,
        "level": level,
        "periods": periods,
        **vars(effect),
    }


def series_table(
    method: str, dates: pd.DatetimeIndex, y: Floats, p: Projection, level: float
) -> pd.DataFrame:
    """The observed series and, after the change, its projection and the effect so far."""
    margin = t_quantile(np.inf, level) * p.expected_se
    later = {
        "expected": p.expected,
        "expected_low": p.expected - margin,
        "expected_high": p.expected + margin,
        "cumulative": p.total,
        "cumulative_low": p.low,
        "cumulative_high": p.high,
        "periods": p.counts,
    }
    table = pd.DataFrame({"method": method, "date": dates, "observed": y})
    return table.join(pd.DataFrame(later, index=table.index[-len(p.expected) :]))


def placebo_dates(
    dates: pd.DatetimeIndex,
    n_pre: int,
    length: int,
    least: int,
    analyse: Callable[[int, int], Effect],
) -> tuple[pd.DataFrame, Measure]:
    """The same analysis at earlier dates, when nothing changed. `analyse` takes a start and a stop."""
    first, last = max(int(0.35 * n_pre), least), n_pre - length
    cuts: Any = (
        np.linspace(first, last, int(np.clip(n_pre // 7, 3, 12))).astype(int)
        if last >= first
        else []
    )
    rows = []
    for cut in np.unique(cuts):
        try:
            effect = analyse(int(cut), int(cut) + length)
        except InputError:  # Too little history at that date for the method.
            continue
        alarm = not effect.low <= 0 <= effect.high
        rows.append((f"{dates[cut]:%Y-%m-%d}", strength(effect), alarm))
    table = pd.DataFrame(rows, columns=["placebo", "statistic", "alarm"]).assign(kind="date")
    if len(table) < 3:
        return table, (None, "The history is too short for three placebo dates.")
    return table, (table["alarm"].mean(), f"{table['alarm'].sum()} of {len(table)} placebo dates.")


def strength(effect: Effect) -> float:
    return abs(effect.estimate) / max(effect.se, 1e-300)
