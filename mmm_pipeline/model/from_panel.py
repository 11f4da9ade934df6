"""The panel as the model's arrays."""

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError
from mmm_pipeline.exports.vocabulary import header_is
from mmm_pipeline.panel.geos import geo_sizes, kpi_by_geo
from mmm_pipeline.panel.roles import FLOWS, NATIONAL
from mmm_pipeline.spec import MixSpec

from .data import MixData
from .grain import left_out_weeks, observe
from .media_plan import MediaPlan
from .requirements import check_changes, check_names, check_roles, check_variation

MAX_CELLS = 2_000_000
GRAINS = ["role", "variable", "period_start", "period_end"]
ADDED_OVER_GEOS = [*FLOWS, "reach"]


def mix_data(panel: pd.DataFrame, spec: MixSpec, grains: pd.DataFrame | None = None) -> MixData:
    """From the tables `panel` and, if anything was given by month, `grains`."""
    weeks = pd.DatetimeIndex(panel["week"].unique()).sort_values().as_unit("ns")
    check_roles(panel, spec)
    by_geo, panel = _is_geo_model(panel, spec), _with_impressions(panel)
    rows = panel if by_geo else _nationwide(panel)
    geos = sorted(rows.loc[rows["role"] == "kpi", "geo"].unique())
    names = {role: sorted(own.unique()) for role, own in rows.groupby("role")["variable"]}
    check_names(names, spec)
    paid, organic = names["spend"], names.get("organic", [])
    controls, levers, reached = (names.get(role, []) for role in ("control", "lever", "reach"))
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
    grains = pd.DataFrame(columns=GRAINS) if grains is None else grains
    months = grains.loc[grains["role"] == "kpi", GRAINS[2:]].drop_duplicates()
    spans = [(start.date(), end.date()) for start, end in months.itertuples(index=False)]
    left_out = left_out_weeks(weeks, spec.model.leave_out)
    kpi, periods, observed = observe(kpi.reshape(-1, len(weeks)), weeks, spans, left_out)
    impressions, reach = cube("exposure", reached), cube("reach", reached)
    frequency = np.divide(impressions, reach, out=np.zeros_like(reach), where=reach > 0)
    data = MixData(
        geos=tuple(geos),
        outcomes=tuple(names["kpi"]),
        kpi=kpi,
        periods=periods,
        observed=observed,
        media=MediaPlan(weeks, (*paid, *organic), spend, exposure),
        control_names=(*controls, *levers),
        controls=np.concatenate([cube("control", controls), cube("lever", levers)], axis=1),
        population=(
            geo_sizes(rows, "population")[geos].to_numpy()
            if by_geo and "population" in names
            else None
        ),
        unit_value=unit_value(panel, spec),
        levers=tuple(levers),
        frequency=dict(zip(reached, frequency.swapaxes(0, 1), strict=True)),
        coarse_channels=tuple(sorted(set(grains.loc[grains["role"] == "spend", "variable"]))),
    )
    check_variation(data, len(paid))
    check_changes(data, spec)
    return data


def value_per_unit(panel: pd.DataFrame, spec: MixSpec) -> float | None:
    """What a unit of the KPI is worth: as the spec says, or a column's mean weighted by the KPI."""
    values = panel[panel["role"] == "value_per_unit"]
    if spec.model.value_per_unit or values.empty:
        return spec.model.value_per_unit
    kpi = panel[panel["role"] == "kpi"]
    keys = ["week", "geo"] if values["geo"].isin(kpi["geo"].unique()).any() else ["week"]
    both = kpi.merge(values, on=keys, suffixes=("_of_kpi", "")).dropna()
    return float(np.average(both["value"], weights=both["value_of_kpi"]))


def with_unit_shown(spec: MixSpec, reconciliation: pd.DataFrame) -> MixSpec:
    """The spec with `kpi_unit: money` if it leaves the unit open and the KPI's cells carry a currency."""
    currencies = reconciliation[reconciliation["role"] == "kpi"].get("currency")
    valued = spec.model.value_per_unit or any(source.value_per_unit for source in spec.sources)
    if spec.model.kpi_unit or valued or currencies is None or currencies.isna().any():
        return spec
    return spec.model_copy(update={"model": spec.model.model_copy(update={"kpi_unit": "money"})})


def unit_value(panel: pd.DataFrame, spec: MixSpec) -> float | None:
    """What a unit of the KPI is worth in the currency of spend, or None if that is not known."""
    stated, value = spec.model.kpi_unit, value_per_unit(panel, spec)
    if stated == "money" and value:
        raise InputError(
            "model.kpi_unit is money, but the KPI also has a `value_per_unit`. Set `kpi_unit: count`, "
            "or remove the value."
        )
    columns = [column for source in spec.sources for column in source.kpi.values()]
    # "Sales" alone is not enough, since it is as often a count.
    is_money = (
        stated == "money" if stated else all(header_is("money", column) for column in columns)
    )
    return value or (1.0 if is_money else None)


def mediators(panel: pd.DataFrame, weeks: pd.DatetimeIndex) -> pd.DataFrame:
    """The intermediate measures as weeks × names, empty where they were not measured."""
    rows = _nationwide(panel).query("role == 'mediator'")
    return rows.pivot(index="week", columns="variable", values="value").reindex(weeks)


def reported_kpi(panel: pd.DataFrame, data: MixData) -> Floats:
    """Series × weeks as the files have it, even in weeks that are left out, where it may be NaN."""
    rows = panel[panel["role"] == "kpi"]
    rows = rows if list(data.geos) == sorted(rows["geo"].unique()) else _nationwide(rows)
    return _cube(rows, list(data.geos), list(data.outcomes), data.weeks).reshape(data.kpi.shape)


def _is_geo_model(panel: pd.DataFrame, spec: MixSpec) -> bool:
    flows = panel[panel["role"].isin(ADDED_OVER_GEOS)]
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


def _with_impressions(panel: pd.DataFrame) -> pd.DataFrame:
    """The panel with each channel's reach and frequency as reach and impressions, which add over geos."""
    names = panel.loc[panel["role"].isin(["reach", "frequency"]), "variable"].unique()
    own = panel["variable"].isin(names) & panel["role"].isin(["reach", "frequency", "exposure"])
    if not own.any():
        return panel
    wide = panel[own].pivot(index=["week", "geo", "variable"], columns="role", values="value")
    wide = wide.reindex(columns=["reach", "frequency", "exposure"])
    given = wide.groupby("variable").count().gt(0).sum(axis=1)
    for name in given.index[given < 2]:
        raise InputError(f"{name} needs two of `reach`, `frequency` and `exposure` (impressions).")
    # A national frequency holds in every geo, as when a source's reach is shared out.
    national = wide["frequency"].where(wide.index.get_level_values("geo") == NATIONAL)
    national = national.groupby(["week", "variable"]).transform("first")
    wide["frequency"] = wide["frequency"].fillna(national)
    wide["exposure"] = (wide["reach"] * wide["frequency"]).fillna(wide["exposure"])
    wide["reach"] = wide["reach"].fillna(wide["exposure"] / wide["frequency"].replace(0, np.nan))
    rows = wide[["reach", "exposure"]].fillna(0).stack().reset_index(name="value")
    return pd.concat([panel[~own], rows], ignore_index=True)


def _nationwide(panel: pd.DataFrame) -> pd.DataFrame:
    """Flows summed over geos, and levels averaged with the geos' KPI as weights."""
    sizes = kpi_by_geo(panel).clip(lower=1e-12)
    is_flow = panel["role"].isin(ADDED_OVER_GEOS)
    weight = panel["geo"].map(sizes).fillna(1.0).mask(is_flow, 1.0)
    keys = [panel[key] for key in ("week", "role", "variable")]
    total = weight.groupby(keys).transform("sum").mask(is_flow, 1.0)
    return (
        (panel["value"] * weight / total)
        .groupby(keys)
        .sum(skipna=False)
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
