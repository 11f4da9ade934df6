"""Interrupted time series: one series against where it was heading."""

from typing import Any, get_args

import numpy as np

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError
from mmm_pipeline.spec.experiments import SeriesMethod

from .effects import Effect, Projection, check_design, check_method, checked, t_quantile
from .gls import OF_ONE_SERIES, project

MIN_PRE = 14
ANCHOR = 7


def series_effect(
    values: Any,
    n_pre: int,
    window: int | None = None,
    level: float = 0.95,
    method: str = "structural",
) -> Effect:
    """The mean effect over the first `window` days after `n_pre`. A missing day is NaN.

    Without a window it reads as far as the projection is sharper than the series' own swing.
    """
    y = checked(values, "values", gaps=True)
    check_design([len(y)], n_pre, MIN_PRE, level)
    check_method(method, get_args(SeriesMethod))
    if window is not None and not 1 <= window <= len(y) - n_pre:
        raise InputError(
            f"`window` must be from 1 to the {len(y) - n_pre} periods after the change."
        )
    projection = interrupted(y, n_pre, level, method, np.empty((0, len(y))), weekly=True)
    return mean_effect(projection, window or read_horizon(projection, y[:n_pre]))


def mean_effect(projection: Projection, window: int) -> Effect:
    if not projection.counts[window - 1]:
        raise InputError(f"The series has no value in the {window} periods after the change.")
    return projection.effect(window, mean=True)


def read_horizon(projection: Projection, before: Floats) -> int:
    """The periods for which a projected one's error stays within the series' spread: at least one."""
    # A series that is only noise is never predicted within its spread, yet no day is worse than the first.
    limit = max(np.nanstd(before, ddof=1), 1.25 * projection.expected_se[0])
    sharp = np.logical_and.accumulate(projection.expected_se <= limit)
    return max(int(sharp.sum()), int(np.argmax(projection.counts > 0)) + 1)


def interrupted(
    y: Floats, n_pre: int, level: float, method: str, controls: Floats, weekly: bool
) -> Projection:
    """`controls` is regressors × periods. `weekly` asks for a pattern over seven periods."""
    before = y[:n_pre][~np.isnan(y[:n_pre])]
    if len(before) < MIN_PRE:
        raise InputError(
            f"Only {len(before)} periods before the change have a value, and {MIN_PRE} are needed."
        )
    if not np.ptp(before):
        raise InputError(
            "The series has the same value in every period before the change. Check its column."
        )
    if method == "sarima":
        from .sarima import sarima

        return sarima(y, n_pre, level, controls, weekly)
    if method == "drift":
        if len(controls):
            raise InputError(
                "The method drift takes no controls or yearly pattern. Use structural."
            )
        return _drift(y, n_pre, level)
    t = np.arange(len(y))
    weekdays = t % 7 == np.arange(1, 7 if weekly else 1)[:, None]
    centred = controls - controls[:, :n_pre].mean(axis=1, keepdims=True)
    return project(
        y, np.vstack([np.ones(len(y)), t / n_pre, weekdays, centred]), n_pre, level, OF_ONE_SERIES
    )


def _drift(y: Floats, n_pre: int, level: float) -> Projection:
    """The last week's level, carried on at the series' average pace, with random-walk errors."""
    times = np.flatnonzero(~np.isnan(y[:n_pre]))
    values, ahead, seen = y[times], np.arange(n_pre, len(y)), ~np.isnan(y[n_pre:])
    pace = (values[-1] - values[0]) / (times[-1] - times[0])
    expected = values[-ANCHOR:].mean() + pace * (ahead - times[-ANCHOR:].mean())
    steps = (np.diff(values) - pace * np.diff(times)) / np.sqrt(np.diff(times))
    covariance = steps.var(ddof=1) * (np.minimum.outer(ahead, ahead) - times[-1])
    se = np.sqrt(np.diag((covariance * np.outer(seen, seen)).cumsum(axis=0).cumsum(axis=1)))
    total, margin = np.nancumsum(y[n_pre:] - expected), t_quantile(np.inf, level) * se
    spread = np.sqrt(np.diag(covariance))
    return Projection(
        expected, spread, total, se, total - margin, total + margin, seen.cumsum(), steps
    )
