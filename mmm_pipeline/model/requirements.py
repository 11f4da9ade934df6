"""The reasons why a panel and a spec cannot be modelled."""

import itertools

import numpy as np
import pandas as pd

from mmm_pipeline.errors import InputError, suggest
from mmm_pipeline.spec import MixSpec

from .data import MixData

MIN_WEEKS, MAX_WEEKS = 26, 1_040
MIN_PERIODS = 18
"""Of the months, or of the weeks that are not left out."""


def check_roles(panel: pd.DataFrame, spec: MixSpec) -> None:
    roles = set(panel["role"].unique())
    results = panel.loc[panel["role"] == "kpi", "variable"].unique()
    several = spec.template == "multi_kpi_mmm"
    if "spend" not in roles:
        raise InputError(
            "No source gives any spend. Name it with `spend: {channel: column}`, or choose the "
            "template geo_lift."
        )
    if several != (len(results) > 1):
        raise InputError(
            f"`kpi` names {', '.join(results)}. Template multi_kpi_mmm takes two or more results, "
            "and the other templates take one."
        )
    if (spec.template == "mediated_mmm") != ("mediator" in roles):
        raise InputError(
            "Template mediated_mmm needs `mediators` with values; no other takes them."
        )


def check_names(names: dict[str, list[str]], spec: MixSpec) -> None:
    paid, organic = names["spend"], names.get("organic", [])
    for name in set(names.get("exposure", [])) - set(paid):
        raise InputError(
            f'"{name}" has exposure but no spend. {suggest(name, paid)} Or use `organic`.'
        )
    for name in set(paid) & set(organic):
        raise InputError(f'"{name}" is both a paid and an organic channel. Rename one.')
    channels = spec.model.channels
    parents = {own.part_of for own in channels.values()} - {None}
    for name in channels.keys() - {*paid, *organic, *parents}:
        raise InputError(f'model.channels: no channel "{name}". {suggest(name, paid + organic)}')
    for name, own in channels.items():
        if own.part_of and (name in parents or name not in paid or own.part_of in organic):
            raise InputError(
                f"model.channels.{name}.part_of: only a paid campaign can be part of a paid channel, "
                "and it cannot have parts of its own."
            )
    for name in {*names.get("reach", []), *names.get("frequency", [])} - set(paid):
        raise InputError(f'"{name}" has reach or frequency but no spend. {suggest(name, paid)}')
    for name in set(names.get("lever", [])) & set(names.get("control", [])):
        raise InputError(f'"{name}" is both a lever and a control. List it once.')
    for name in spec.model.levers.keys() - set(levers := names.get("lever", [])):
        raise InputError(
            f'model.levers: no source lists "{name}" in `levers`. {suggest(name, levers)}'
        )
    for effect in spec.model.cross_effects:
        for name in {effect.cause, effect.to} - set(names["kpi"]):
            raise InputError(
                f'model.cross_effects: no result "{name}". {suggest(name, names["kpi"])}'
            )


def check_variation(data: MixData, paid: int) -> None:
    weeks, where = len(data.weeks), f"from {data.weeks[0]:%Y-%m-%d} to {data.weeks[-1]:%Y-%m-%d}"
    needed = max(MIN_WEEKS, 3 * len(data.channels) // len(data.series))
    if not needed <= weeks <= MAX_WEEKS:
        raise InputError(
            f"The sources share {weeks} weeks, {where}, and this model takes {needed} to "
            f"{MAX_WEEKS:,}. Two years or more is best. `mmm run --only panel` shows which source "
            "sets the window."
        )
    if len(data.periods) < (needed := max(MIN_PERIODS, 2 * len(data.channels) // len(data.series))):
        raise InputError(
            f"The KPI is known for {len(data.periods)} whole {'weeks' if data.is_weekly else 'months'} "
            f"{where}, not counting any in `model.leave_out`, and this model takes {needed}. Add "
            "history, or download the KPI by week or by day."
        )
    for geo, kpi in zip(data.series, data.kpi, strict=True):
        if kpi.mean() <= 0 or np.ptp(kpi) == 0:
            raise InputError(
                f"The KPI ({geo}) is constant, or not above 0 on average. Check its column, or list "
                "the geo in `panel.exclude_geos`."
            )
    for g, k, _ in np.argwhere(np.isnan(data.controls))[:1]:
        raise InputError(
            f"Control {data.control_names[k]} has no rows for {data.geos[g]}. Add them."
        )
    for g, c, t in np.argwhere(np.minimum(data.media.spend, data.media.exposure) < 0)[:1]:
        raise InputError(
            f"{data.channels[c]} is negative in the week of {data.weeks[t]:%Y-%m-%d} "
            f"({data.geos[g]}). Move the refund to the week that it corrects."
        )
    for c, name in enumerate(data.channels):
        series = data.media.exposure[:, c]
        if not series.any():
            what = "spend" if c < paid and not data.media.spend[:, c].any() else "exposure"
            raise InputError(f"Channel {name} has no {what} {where}. Remove it from the spec.")
        if name in data.frequency and not data.frequency[name].any():
            raise InputError(
                f"Channel {name} has impressions but no reach {where}. Check the column of its "
                "`reach` or `frequency`, or remove it from the spec."
            )
        if (np.ptp(series, axis=1) <= 1e-9 * series.max()).all():
            raise InputError(
                f"Channel {name} is constant: it has the same amount in every week, so its effect "
                "cannot be told from the baseline. Remove it from the spec."
            )
    shapes = data.media.exposure / data.media.exposure.sum(axis=(0, 2), keepdims=True)
    for one, other in itertools.combinations(range(len(data.channels)), 2):
        if np.abs(shapes[:, one] - shapes[:, other]).sum() < 1e-4:
            raise InputError(
                f"Channels {data.channels[one]} and {data.channels[other]} are identical but for "
                "scale, so their effects cannot be told apart. Give both columns one channel name."
            )


def check_changes(data: MixData, spec: MixSpec) -> None:
    """An effect can be seen to change only with spend on both sides of the day."""
    for name, own in spec.model.channels.items():
        parts = [n for n in data.channels if name in (n, spec.model.channel(n).part_of)]
        active = data.weeks[data.media.only(*parts).exposure.any(axis=(0, 1))]
        for day in own.changes_on:
            if not active[0].date() < day <= active[-1].date():
                raise InputError(
                    f"model.channels.{name}.changes_on: {day} is not between its first and last "
                    f"weeks of spend, {active[0]:%Y-%m-%d} and {active[-1]:%Y-%m-%d}. Add the day "
                    "once the data has a week after it."
                )
