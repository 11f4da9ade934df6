"""The geo_lift template: a geo test read by TBR and by synthetic control."""

from datetime import timedelta

import numpy as np
import pandas as pd
from scipy import special

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError, suggest
from mmm_pipeline.panel.geos import locate_geos
from mmm_pipeline.spec import GeoLiftSpec

from .effects import Effect, t_quantile
from .gls import BETWEEN_GROUPS, estimate
from .history import History
from .readout import Measure, Readout, effect_row, placebo_dates, series_table, strength
from .synthetic import MIN_PRE, placebo_ratios, synthesise
from .tbr import correlation, iroas, tbr

MAX_PRETEST = 365


def read_geo_lift(name: str, spec: GeoLiftSpec, history: History) -> Readout:
    test, level = spec.test, spec.test.level
    if (kpi := history.by_geo()) is None or len(history.names("kpi")) > 1:
        raise InputError(
            "A geo_lift model needs one KPI, by geo. Name its `kpi` and `geo` columns."
        )
    treated = locate_geos(test.treated, list(kpi.columns), spec.panel, "test.treated")
    control = locate_geos(test.control, list(kpi.columns), spec.panel, "test.control")
    if (test.control and (treated & control).any()) or not (control := control & ~treated).any():
        raise InputError(
            "test: the control geos must be other than the treated ones, and at least one."
        )
    start, stop = (
        history.period_of(test.start),
        history.period_of(test.end + timedelta(test.cooldown_days)) + 1,
    )
    if start < MIN_PRE or stop > len(kpi):
        raise InputError(
            f"test: the data runs from {kpi.index[0]:%Y-%m-%d} to {kpi.index[-1]:%Y-%m-%d}. It must "
            f"hold {MIN_PRE} periods before `start`, and reach the end of the cooldown."
        )
    span = slice(max(start - MAX_PRETEST, 0), stop)
    kpi, n_pre = kpi.iloc[span], start - span.start
    y, donors = kpi.loc[:, treated].sum(axis=1).to_numpy(), kpi.loc[:, control].to_numpy()
    x = donors.sum(axis=1)
    synthetic, weights = synthesise(y, donors, n_pre, level)
    methods = {"tbr": tbr(y, x, n_pre, level, test.method), "synthetic_control": synthetic}

    channel, cost = _cost(spec, history, span, n_pre, kpi.columns[treated], kpi.columns[control])
    periods = len(y) - n_pre
    rows = [effect_row("tbr", "cost", cost, level, periods)] if cost else []
    for method, projection in methods.items():
        total, without = projection.effect(), projection.expected.sum()
        relative = Effect(*(100 * value / without for value in vars(total).values()))
        quantities = {"total": total, "percent": relative} | (
            {"iroas": iroas(total, cost, level)} if cost else {}
        )
        rows += [
            effect_row(method, quantity, e, level, periods) for quantity, e in quantities.items()
        ]

    in_time, alarms = placebo_dates(
        kpi.index, n_pre, min(periods, n_pre // 3), 8,
        lambda cut, end: tbr(y[:end], x[:end], cut, level, test.method).effect(),
    )  # fmt: skip
    own, others = placebo_ratios(y, donors, n_pre)
    in_space = pd.DataFrame(
        {"placebo": kpi.columns[control][list(others)], "statistic": list(others.values())}
    )
    in_space = in_space.assign(kind="geo", alarm=in_space["statistic"] >= own)
    tables = {
        "impact": pd.DataFrame(rows),
        "impact_series": pd.concat(
            series_table(m, kpi.index, y, p, level) for m, p in methods.items()
        ),
        "impact_weights": pd.DataFrame({"geo": kpi.columns[control], "weight": weights}),
        "impact_placebos": pd.concat(
            [in_time.assign(actual=strength(methods["tbr"].effect())), in_space.assign(actual=own)]
        ),
    }
    one, other = (projection.effect() for projection in methods.values())
    cooling = stop - history.period_of(test.end) - 1
    measures: dict[str, Measure] = {
        "pre_periods": (n_pre, f"{n_pre} periods of {history.days} days."),
        "placebo_alarms": alarms,
        "pretest_correlation": (correlation(y[:n_pre], x[:n_pre]), "Between the two groups' sums."),
        "pretest_stability": _tail_p(y[:n_pre], x[:n_pre], n_pre - n_pre // 4, n_pre // 4),
        "flattened": _tail_p(y, x, n_pre, -(-cooling // 2))
        if cooling
        else (None, "There is no cooldown."),
        "method_gap": (
            abs(one.estimate - other.estimate) / max(one.se, other.se, 1e-300),
            f"TBR gives {one.estimate:,.0f}, and synthetic control {other.estimate:,.0f}.",
        ),
    }
    if not (channel and cost):
        return Readout(tables, measures)
    chosen = methods[test.lift_from].effect()
    measured_until = (kpi.index[-1] + timedelta(history.days - 1)).date()
    entry = {
        "id": name,
        "channel": channel,
        "geo": list(kpi.columns[treated]),
        "start": test.start.isoformat(),
        "end": test.end.isoformat(),
        "cooldown_days": (measured_until - test.end).days,
        "spend_delta": cost.estimate,
        "kpi_delta": chosen.estimate,
        "se": float((chosen.high - chosen.low) / (2 * t_quantile(np.inf, level))),
        "in_data": True,
    }
    return Readout(tables, measures, entry)


def _cost(
    spec: GeoLiftSpec,
    history: History,
    span: slice,
    n_pre: int,
    treated: pd.Index,
    control: pd.Index,
) -> tuple[str | None, Effect | None]:
    """The channel, and its change in spend: as stated, as spent if it is new, or estimated."""
    test, channels = spec.test, history.names("spend")
    channel = test.channel or (channels[0] if len(channels) == 1 else None)
    if test.spend_delta:
        return channel, Effect(test.spend_delta, test.spend_delta, test.spend_delta, 0.0)
    if not channels:
        return channel, None
    if channel not in channels:
        hint = suggest(channel or "", channels)
        raise InputError(
            f"test: name a `channel` whose spend is in `sources`, or give `spend_delta`. {hint}"
        )
    spend = history.table("spend", channel).iloc[span]
    if not treated.isin(spend.columns).all():
        raise InputError(f"test: {channel} has no spend by geo. Give `spend_delta`.")
    y, x = (spend[geos].sum(axis=1).to_numpy() for geos in (treated, control))
    if np.ptp(y[:n_pre]):
        return channel, tbr(
            y, x, n_pre, test.level, "classic" if test.method == "classic" else "robust"
        ).effect()
    if not (change := float((y[n_pre:] - y[0]).sum())):
        raise InputError(
            f"test: spend on {channel} in the treated geos did not change. Check the dates."
        )
    return channel, Effect(change, change, change, 0.0)


def _tail_p(y: Floats, x: Floats, n_pre: int, last: int) -> Measure:
    """The p-value of an effect in the `last` periods alone."""
    series = np.array([np.ones(len(y)), x - x.mean(), y - y.mean()])[:, None]
    sums = (np.arange(n_pre, len(y)) >= len(y) - last)[None] * 1.0
    found = estimate(series, np.arange(len(y)), n_pre, sums, BETWEEN_GROUPS)
    effect = found.effect[0, 0]
    p_value = 2 * special.stdtr(found.freedom, -abs(effect) / found.scale[0, 0])
    return float(p_value), f"The last {last} periods show {effect:,.0f}."
