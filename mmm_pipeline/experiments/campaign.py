"""The campaign_impact template: the effect of a dated change on one series."""

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.diagnostic import acorr_ljungbox
from statsmodels.tsa.stattools import breakvar_heteroskedasticity_test

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError, suggest
from mmm_pipeline.panel.roles import CONTROLS
from mmm_pipeline.spec import CampaignImpactSpec
from mmm_pipeline.spec.experiments import Change

from .effects import Effect, Projection
from .history import History
from .readout import Measure, Readout, effect_row, placebo_dates, series_table, strength
from .series import interrupted, mean_effect, read_horizon

MAX_BEFORE, MAX_AFTER = 1_100, 730
YEARLY_HARMONICS = 3


def read_campaign(spec: CampaignImpactSpec, history: History) -> Readout:
    change, level, dates = spec.change, spec.change.level, history.dates
    start = history.period_of(change.start)
    stop = min(
        history.period_of(change.end) + 1 if change.end else len(dates),
        len(dates),
        start + MAX_AFTER,
    )
    if not 0 < start < len(dates):
        raise InputError(
            f"change.start must lie inside the data: {dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}."
        )
    span = slice(max(start - MAX_BEFORE, 0), stop)
    dates, n_pre, y = dates[span], start - span.start, _metric(change, history)[span]
    two_years = n_pre * history.days >= 728
    pattern = change.pattern or (
        "weekly" if history.days == 1 else "yearly" if two_years else "none"
    )
    if pattern == "weekly" and history.days > 1:
        raise InputError("change.pattern: a weekly pattern needs daily rows.")
    angles = np.outer(np.arange(1, YEARLY_HARMONICS + 1), 2 * np.pi * dates.day_of_year / 365.25)
    given = [
        history.table(role, name).mean(axis=1).to_numpy()[span]
        for role in CONTROLS
        for name in history.names(role)
    ]
    controls = np.reshape(
        [*given, *([*np.sin(angles), *np.cos(angles)] * (pattern == "yearly"))], (-1, len(y))
    )
    y = np.where(np.isnan(controls).any(axis=0), np.nan, y)
    controls = pd.DataFrame(controls).ffill(axis=1).bfill(axis=1).to_numpy(float)

    def analyse(cut: int, end: int) -> Projection:
        weekly = history.days == 1 and pattern != "none"
        return interrupted(y[:end], cut, level, change.method, controls[:, :end], weekly)

    projection = analyse(n_pre, len(y))
    horizon = read_horizon(projection, y[:n_pre])
    window = min(change.window or horizon, len(y) - n_pre)
    effect, count = mean_effect(projection, window), int(projection.counts[window - 1])
    without = projection.expected[:window][~np.isnan(y[n_pre:][:window])].mean()
    naive = np.nanmean(y[n_pre:]) - np.nanmean(y[:n_pre])
    quantities = {
        "mean": effect,
        "percent": Effect(*(100 * v / abs(without) for v in vars(effect).values())),
    }
    if not change.per:
        quantities["total"] = projection.effect(window)
    rows = [effect_row(change.method, name, e, level, count) for name, e in quantities.items()]
    rows.append(
        effect_row(
            "before_after",
            "mean",
            Effect(float(naive), *[np.nan] * 3),
            level,
            int(projection.counts[-1]),
        )
    )

    placebos, alarms = placebo_dates(
        dates,
        n_pre,
        min(window, n_pre // 3),
        20,
        lambda cut, end: mean_effect(analyse(cut, end), end - cut),
    )
    measured = (np.flatnonzero(projection.counts) + 1).tolist()
    windows = pd.DataFrame(
        [{"window": w, **vars(projection.effect(w, mean=True))} for w in measured]
    )
    tables = {
        "impact": pd.DataFrame(rows),
        "impact_series": series_table(change.method, dates, y, projection, level),
        "impact_windows": windows.assign(within_horizon=windows["window"] <= horizon),
        "impact_placebos": placebos.assign(actual=strength(effect)),
    }
    known = int((~np.isnan(y[:n_pre])).sum())
    measures: dict[str, Measure] = {
        "pre_periods": (known, f"{known} periods of {history.days} days."),
        "post_periods": (int(projection.counts[-1]), f"The read horizon is {horizon} periods."),
        "undefined_share": (
            np.isnan(y).mean(),
            f"{np.isnan(y).sum()} of {len(y)} periods have no value.",
        ),
        "placebo_alarms": alarms,
    }
    return Readout(tables, measures | _residual_checks(projection.residuals))


def _metric(change: Change, history: History) -> Floats:
    """The series, summed over geos. It is NaN where a part is missing or a ratio is undefined."""
    roles = {name: role for role in ("spend", "kpi") for name in history.names(role)}

    def series(name: str) -> Floats:
        if name not in roles:
            raise InputError(f'change: there is no KPI or channel "{name}". {suggest(name, roles)}')
        return history.table(roles[name], name).sum(axis=1, skipna=False).to_numpy()

    choices = [name for name in history.names("kpi") if name != change.per] or list(
        roles.keys() - {change.per}
    )
    if not change.metric and len(choices) != 1:
        raise InputError(f"change.metric: name the series to analyse. {suggest('', roles)}")
    values = series(change.metric or choices[0])
    if not change.per:
        return values
    per = series(change.per)
    if np.nanmin(per) == np.nanmax(per):
        raise InputError(
            f"{change.per} is {np.nanmax(per):g} in every period, so the ratio would only rescale "
            "the other series. Download the real counts."
        )
    return values / np.where(per > 0, per, np.nan)


def _residual_checks(residuals: Floats) -> dict[str, Measure]:
    lags = [lag for lag in (7, 14) if lag < len(residuals) - 1]
    names = ("residual_independence", "residual_normality", "residual_steadiness")
    if not lags:
        return dict.fromkeys(names, (None, "There are too few residuals."))
    independence = acorr_ljungbox(residuals, lags=lags, model_df=2)["lb_pvalue"].min() * len(lags)
    values = (
        min(independence, 1),
        stats.jarque_bera(residuals).pvalue,
        breakvar_heteroskedasticity_test(residuals)[1],
    )
    detail = f"Measured on {len(residuals)} residuals."
    return {name: (float(value), detail) for name, value in zip(names, values, strict=True)}
