"""How precise a geo test would be, from pseudo-experiments on the history (Kerman et al. 2017)."""

import itertools
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError, NotApplicable
from mmm_pipeline.panel.geos import locate_geos
from mmm_pipeline.spec.experiments import GeoDesign
from mmm_pipeline.spec.sources import PanelSpec

from .effects import t_quantile
from .gls import BETWEEN_GROUPS, Estimate, Noises, estimate
from .history import History
from .markets import match_markets, stratified

POWER = 0.8
LIFTS_PCT = (1, 2, 3, 5, 10, 20)
SPEND_SHARES = (0.25, 0.5, 1.0)
MAX_PERIODS = 1_100
MAX_DESIGNS = 2_000


def pseudo_experiments(
    y: Floats, x: Floats, n_pre: int, lengths: list[int], noises: Noises = BETWEEN_GROUPS
) -> Estimate:
    """TBR on the window that starts at each period, wrapping round, summed over each length."""
    times = np.arange(n_pre + max(lengths))
    windows = (np.arange(len(y))[:, None] + times) % len(y)
    series = np.array([np.ones(len(y)), x - x.mean(), y - y.mean()])[:, windows]
    return estimate(series, times, n_pre, (times[:-n_pre] < np.c_[lengths]) * 1.0, noises)


def precision(found: Estimate, column: int, unwrapped: int, level: float) -> dict[str, Any]:
    """The median precision of one length, and its false alarms in the windows that do not wrap."""
    effect, scale = found.effect[:unwrapped, column], found.scale[:, column]
    critical, se = t_quantile(found.freedom, level), float(np.median(scale))
    return {
        "effect_se": se,
        "effect_half_width": critical * se,
        "detectable_effect": (critical + special.stdtrit(found.freedom, POWER)) * se,
        "false_alarm_rate": (np.abs(effect) > critical * scale[:unwrapped]).mean(),
    }


def tbr_power(
    history: History, spend: pd.Series, spec: GeoDesign, panel: PanelSpec, seed: int
) -> dict[str, pd.DataFrame]:
    """The tables `tbr_power`, `tbr_power_curve` and `matched_markets`.

    `spend` is a usual week's, by geo or as a national total.
    """
    if (kpi := history.by_geo()) is None:
        raise NotApplicable("A geo test needs the KPI by geo.")
    if not (spec.spend or spend.sum() > 0):
        raise NotApplicable("There is no spend to size a test by. Give `geo_design.spend`.")
    names, where = list(kpi.columns), "geo_design"
    required = locate_geos(spec.required, names, panel, where) & bool(spec.required)
    usable = ~(locate_geos(spec.excluded, names, panel, where) & bool(spec.excluded))
    if (required & ~usable).any() or not (usable & ~required).any() or usable.sum() < 2:
        raise InputError(f"{where}: `required` and `excluded` overlap, or leave no control geo.")
    sizes = kpi.mean() / kpi.mean().sum()
    by_geo = spend.reindex(names).fillna(0) + spend.drop(names, errors="ignore").sum() * sizes
    kpi, required = kpi.loc[:, usable].dropna().tail(MAX_PERIODS), required[usable]
    per_week, values = 7 // history.days, kpi.to_numpy()

    pretests = spec.pretest_weeks or ((8, 26) if history.days == 1 else (26, 52))
    lengths = list(itertools.product(spec.test_weeks, spec.cooldown_weeks))
    if (count := len(pretests) * len(lengths) * len(spec.treated_share)) > MAX_DESIGNS:
        raise InputError(f"{where} asks for {count:,} designs, and the limit is {MAX_DESIGNS:,}.")
    designs = []
    curves: list[pd.DataFrame] = []
    for share, pretest in itertools.product(spec.treated_share, pretests):
        fitting = [pair for pair in lengths if (pretest + sum(pair)) * per_week <= len(values)]
        if not fitting or pretest * per_week < 4:
            continue
        treated = stratified(values.mean(axis=0), share, required, np.random.default_rng(seed))
        y, periods = values[:, treated].sum(axis=1), [sum(pair) * per_week for pair in fitting]
        found = pseudo_experiments(y, values[:, ~treated].sum(axis=1), pretest * per_week, periods)
        for column, (test, cooldown) in enumerate(fitting):
            unwrapped = len(values) - pretest * per_week - periods[column] + 1
            row = precision(found, column, unwrapped, spec.level)
            usual = y.mean() * test * per_week
            row |= {
                "design": len(curves) + 1,
                "treated_share": share,
                "treated_geos": int(treated.sum()),
                "treated": "|".join(kpi.columns[treated]),
                "pretest_weeks": pretest,
                "test_weeks": test,
                "cooldown_weeks": cooldown,
                "detectable_lift_pct": 100 * row["detectable_effect"] / usual,
                "spend_needed": row["effect_half_width"] / spec.target_half_width,
            }
            typical = by_geo[kpi.columns[treated]].sum() * test or by_geo.sum() * test * share
            for amount in spec.spend or [part * typical for part in SPEND_SHARES]:
                designs.append(
                    row | {"spend": amount, "half_width": row["effect_half_width"] / amount}
                )
            shifted = found.effect[:unwrapped, column] + usual * np.c_[list(LIFTS_PCT)] / 100
            detected = (
                shifted > t_quantile(found.freedom, spec.level) * found.scale[:unwrapped, column]
            )
            curves.append(
                pd.DataFrame(
                    {"design": row["design"], "lift_pct": LIFTS_PCT, "power": detected.mean(axis=1)}
                )
            )
    if not designs:
        raise NotApplicable(
            "The history is shorter than every design's pretest, test and cooldown."
        )
    tables = {
        "tbr_power": pd.DataFrame(designs),
        "tbr_power_curve": pd.concat(curves).drop_duplicates(),
    }
    return tables | _matched(kpi, required, spec, min(pretests), per_week)


def _matched(
    kpi: pd.DataFrame, required: Floats, spec: GeoDesign, pretest: int, per_week: int
) -> dict[str, pd.DataFrame]:
    """Search on the earlier periods, and judge each split on tests that fall in the later ones."""
    values, n_pre = kpi.to_numpy(), pretest * per_week
    length = (max(spec.test_weeks) + min(spec.cooldown_weeks)) * per_week
    seen = min(2 * len(values) // 3, len(values) - length)
    if seen < n_pre or n_pre < 4:
        if spec.budget:
            raise InputError(
                "geo_design: the history is too short to judge a search on unseen weeks."
            )
        return {}
    rows = []
    for cap in sorted(spec.treated_share):
        if (
            split := match_markets(values[:seen], required, cap, spec.max_treated, per_week)
        ) is None:
            continue
        y, x = (values[seen - n_pre :, side].sum(axis=1) for side in split)
        found = pseudo_experiments(y, x, n_pre, [length])
        unseen = len(y) - n_pre - length + 1
        row = precision(found._replace(scale=found.scale[:unseen]), 0, unseen, spec.level)
        # A split is held to the errors that it really made, where they exceed what it promised.
        made = np.quantile(np.abs(found.effect[:unseen, 0]), spec.level)
        needed = max(row["effect_half_width"], made) / spec.target_half_width
        names = {
            key: "|".join(kpi.columns[side])
            for key, side in zip(("treated", "control"), split, strict=True)
        }
        share = values[:, split[0]].sum() / values.sum()
        over = spec.budget is not None and needed > spec.budget
        binding = f"budget: the target precision needs {needed:,.0f}" if over else None
        rows.append(
            row
            | names
            | {"kpi_share": share, "spend_needed": needed, "feasible": not over, "binding": binding}
        )
    if not rows:
        binding = "required: those geos exceed `max_treated` or every `treated_share` of the KPI"
        reason = (
            binding if required.any() else "treated_share: every geo is a larger share of the KPI"
        )
        blank = dict.fromkeys(["treated", "control", "kpi_share", "spend_needed", "effect_se"])
        blank |= dict.fromkeys(["effect_half_width", "detectable_effect", "false_alarm_rate"])
        rows = [blank | {"feasible": False, "binding": reason}]
    return {
        "matched_markets": pd.DataFrame(rows).sort_values("spend_needed").drop_duplicates("treated")
    }
