"""The panel as the model's arrays, and the reasons why a panel cannot be modelled."""

import itertools

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError, suggest
from mmm_pipeline.panel.geos import geo_sizes, kpi_by_geo
from mmm_pipeline.panel.roles import FLOWS, NATIONAL
from mmm_pipeline.spec import MixSpec

from .data import MixData
from .holidays import holiday_flags

MIN_WEEKS, MAX_WEEKS = 26, 1_040
MAX_CELLS = 2_000_000


def mix_data(panel: pd.DataFrame, spec: MixSpec) -> MixData:
    weeks = pd.DatetimeIndex(panel["week"].unique()).sort_values().as_unit("ns")
    by_outcome = _check_roles(panel, spec)
    by_geo = _is_geo_model(panel, spec)
    rows = panel if by_geo else _nationwide(panel)
    geos = sorted(rows.loc[rows["role"] == "kpi", "geo"].unique())
    names = {role: sorted(own.unique()) for role, own in rows.groupby("role")["variable"]}
    paid, organic = names["spend"], names.get("organic", [])
    if (cells := len(geos) * (len(paid) + len(organic)) * len(weeks)) > MAX_CELLS:
        raise InputError(
            f"Geos × channels × weeks is {cells:,}, and the limit is {MAX_CELLS:,}. Group the geos, "
            "or set `model.level: national`."
        )

    def cube(role: str, variables: list[str]) -> Floats:
        return _cube(rows[rows["role"] == role], geos, variables, weeks)

    kpi, spend = cube("kpi", names["kpi"]), cube("spend", paid)
    exposure = np.concatenate(
        [_at_cost(cube("exposure", paid), spend), cube("organic", organic)], 1
    )
    spend = np.concatenate([spend, np.zeros((len(geos), len(organic), len(weeks)))], axis=1)
    flags = holiday_flags(spec.model.holidays, weeks)
    controls = [cube("control", names.get("control", [])), np.tile(flags.T, (len(geos), 1, 1))]
    copies = (len(names["kpi"]), 1, 1)
    data = MixData(
        weeks=weeks,
        geos=tuple(names["kpi"] if by_outcome else geos),
        channels=(*paid, *organic),
        control_names=(*names.get("control", []), *flags.columns),
        kpi=kpi.reshape(-1, len(weeks)),
        spend=np.tile(spend / copies[0], copies),
        exposure=np.tile(exposure, copies),
        controls=np.tile(np.concatenate(controls, axis=1), copies),
        population=(
            geo_sizes(rows, "population")[geos].to_numpy()
            if by_geo and "population" in names
            else None
        ),
        by_outcome=by_outcome,
    )
    _check_names(names, spec)
    _check_variation(data, len(paid))
    return data


def value_per_unit(panel: pd.DataFrame, spec: MixSpec) -> float | None:
    """What a unit of the KPI is worth: as the spec says, or a column's mean weighted by the KPI."""
    values = panel[panel["role"] == "value_per_unit"]
    if spec.model.value_per_unit or values.empty:
        return spec.model.value_per_unit
    keys = ["week"] if (values["geo"] == NATIONAL).all() else ["week", "geo"]
    both = panel[panel["role"] == "kpi"].merge(values, on=keys)
    return float(np.average(both["value_y"], weights=both["value_x"]))


def mediators(panel: pd.DataFrame, weeks: pd.DatetimeIndex) -> pd.DataFrame:
    """The intermediate measures as weeks × names, empty where they were not measured."""
    rows = _nationwide(panel).query("role == 'mediator'")
    return rows.pivot(index="week", columns="variable", values="value").reindex(weeks)


def _check_roles(panel: pd.DataFrame, spec: MixSpec) -> bool:
    """Whether the series are several results."""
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
    return several


def _is_geo_model(panel: pd.DataFrame, spec: MixSpec) -> bool:
    flows = panel[panel["role"].isin(FLOWS)]
    national = flows.loc[flows["geo"] == NATIONAL, "variable"].unique()
    possible = not len(national) and spec.template == "mmm"
    if spec.model.level == "geo" and not possible:
        raise InputError(
            f"model.level is geo, but {', '.join(national)} has no geos. Give its source a `geo`, "
            "or divide national media with `share_out: population`."
            if len(national)
            else f"model.level: template {spec.template} is national."
        )
    return possible and spec.model.level != "national"


def _nationwide(panel: pd.DataFrame) -> pd.DataFrame:
    """Flows summed over geos, and levels averaged with the geos' KPI as weights."""
    sizes = kpi_by_geo(panel).clip(lower=1e-12)
    is_flow = panel["role"].isin(FLOWS)
    weight = panel["geo"].map(sizes).fillna(1.0).mask(is_flow, 1.0)
    keys = [panel[key] for key in ("week", "role", "variable")]
    total = weight.groupby(keys).transform("sum").mask(is_flow, 1.0)
    return (
        (panel["value"] * weight / total)
        .groupby(keys)
        .sum()
        .reset_index(name="value")
        .assign(geo=NATIONAL)
    )


def _cube(rows: pd.DataFrame, geos: list[str], names: list[str], weeks: pd.DatetimeIndex) -> Floats:
    """Geos × names × weeks. A national row holds in every geo; a name without rows is NaN."""
    cube = np.full((len(geos), len(names), len(weeks)), np.nan)
    geo = pd.Index(geos).get_indexer(rows["geo"])
    name, week = pd.Index(names).get_indexer(rows["variable"]), weeks.get_indexer(rows["week"])
    values, everywhere = rows["value"].to_numpy(), (rows["geo"] == NATIONAL).to_numpy()
    everywhere = everywhere & (name >= 0)
    cube[:, name[everywhere], week[everywhere]] = values[everywhere]
    own = (geo >= 0) & (name >= 0)
    cube[geo[own], name[own], week[own]] = values[own]
    return cube


def _at_cost(exposure: Floats, spend: Floats) -> Floats:
    """Impressions valued at the channel's average cost, or spend where there are none."""
    totals = exposure.sum(axis=(0, 2), keepdims=True)
    cost = spend.sum(axis=(0, 2), keepdims=True) / np.where(totals == 0, 1, totals)
    return np.where(np.isnan(exposure), spend, exposure * cost)


def _check_names(names: dict[str, list[str]], spec: MixSpec) -> None:
    paid, organic = names["spend"], names.get("organic", [])
    for name in set(names.get("exposure", [])) - set(paid):
        raise InputError(
            f'"{name}" has exposure but no spend. {suggest(name, paid)} Or use `organic`.'
        )
    for name in set(paid) & set(organic):
        raise InputError(f'"{name}" is both a paid and an organic channel. Rename one.')
    for name in spec.model.channels.keys() - {*paid, *organic}:
        raise InputError(f'model.channels: no channel "{name}". {suggest(name, paid + organic)}')
    for effect in spec.model.cross_effects:
        for name in {effect.cause, effect.to} - set(names["kpi"]):
            raise InputError(
                f'model.cross_effects: no result "{name}". {suggest(name, names["kpi"])}'
            )


def _check_variation(data: MixData, paid: int) -> None:
    weeks, where = len(data.weeks), f"from {data.weeks[0]:%Y-%m-%d} to {data.weeks[-1]:%Y-%m-%d}"
    needed = max(MIN_WEEKS, 4 * len(data.channels) // len(data.geos))
    if not needed <= weeks <= MAX_WEEKS:
        raise InputError(
            f"The sources share {weeks} weeks, {where}, and this model takes {needed} to "
            f"{MAX_WEEKS:,}. Two years or more is best. `mmm run --only panel` shows which source "
            "sets the window."
        )
    for geo, kpi in zip(data.geos, data.kpi, strict=True):
        if kpi.mean() <= 0 or np.ptp(kpi) == 0:
            raise InputError(
                f"The KPI ({geo}) is constant, or not above 0 on average. Check its column, or list "
                "the geo in `panel.exclude_geos`."
            )
    for g, k, _ in np.argwhere(np.isnan(data.controls))[:1]:
        raise InputError(
            f"Control {data.control_names[k]} has no rows for {data.geos[g]}. Add them."
        )
    for g, c, t in np.argwhere(np.minimum(data.spend, data.exposure) < 0)[:1]:
        raise InputError(
            f"{data.channels[c]} is negative in the week of {data.weeks[t]:%Y-%m-%d} "
            f"({data.geos[g]}). Move the refund to the week that it corrects."
        )
    for c, name in enumerate(data.channels):
        series = data.exposure[:, c]
        if not series.any():
            what = "spend" if c < paid and not data.spend[:, c].any() else "exposure"
            raise InputError(f"Channel {name} has no {what} {where}. Remove it from the spec.")
        if (np.ptp(series, axis=1) <= 1e-9 * series.max()).all():
            raise InputError(
                f"Channel {name} is constant: it has the same amount in every week, so its effect "
                "cannot be told from the baseline. Remove it from the spec."
            )
    shapes = data.exposure / data.exposure.sum(axis=(0, 2), keepdims=True)
    for one, other in itertools.combinations(range(len(data.channels)), 2):
        if np.abs(shapes[:, one] - shapes[:, other]).sum() < 1e-4:
            raise InputError(
                f"Channels {data.channels[one]} and {data.channels[other]} are identical but for "
                "scale, so their effects cannot be told apart. Give both columns one channel name."
            )
