"""Geos in the finished panel: their names, their populations and their share of national media."""

from collections.abc import Sequence

import duckdb
import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError, suggest
from mmm_pipeline.spec.sources import PanelSpec, Source

from .mapping import geo_key
from .roles import MEDIA, NATIONAL


def name_geos(table: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    return table.assign(geo=table["geo"].map(names | {NATIONAL: NATIONAL}))


def with_population(panel: pd.DataFrame, spec: PanelSpec) -> pd.DataFrame:
    """The panel with the populations that the spec lists, in place of any from a source."""
    if not spec.population:
        return panel
    people = {geo_key(geo, spec): count for geo, count in spec.population.items()}
    rows = panel.loc[panel["role"] == "kpi", ["week", "geo"]].drop_duplicates()
    rows = rows.assign(role="population", variable="population", value=rows["geo"].map(people))
    return pd.concat([panel[panel["role"] != "population"], rows.dropna()], ignore_index=True)


def kpi_by_geo(panel: pd.DataFrame) -> pd.Series:
    return panel[panel["role"] == "kpi"].groupby("geo")["value"].sum()


def geo_sizes(panel: pd.DataFrame, role: str) -> pd.Series:
    """The mean population or KPI of each of the KPI's geos."""
    geos = panel.loc[panel["role"] == "kpi", "geo"].unique()
    sizes = panel[panel["role"] == role].groupby("geo")["value"].mean().reindex(geos)
    if lacking := list(sizes.index[~(sizes > 0)]):
        raise InputError(
            f"{', '.join(lacking[:5])} has no {role} above 0. Give it in a source or under "
            "`panel.population`, or list the geo in `panel.exclude_geos`."
        )
    return sizes


def share_out(
    panel: pd.DataFrame, db: duckdb.DuckDBPyConnection, sources: Sequence[Source]
) -> pd.DataFrame:
    """The panel with national media divided among geos, for the sources that ask."""
    for number, source in enumerate(sources):
        if not source.share_out:
            continue
        own = db.execute("select distinct variable from stated where source = ?", [number]).df()
        national = panel["role"].isin(set(MEDIA) - {"frequency"}) & (panel["geo"] == NATIONAL)
        national &= panel["variable"].isin(own["variable"])
        sizes = geo_sizes(panel, source.share_out)
        shares = (sizes / sizes.sum()).rename("share").reset_index()
        parts = panel[national].drop(columns="geo").merge(shares, how="cross")
        parts["value"] *= parts.pop("share")
        keys = ["week", "geo", "role", "variable"]
        both = pd.concat([panel[~national], parts])
        panel = both.groupby(keys, as_index=False)["value"].sum(min_count=1)
    return panel


def locate_geos(names: tuple[str, ...], known: list[str], panel: PanelSpec, where: str) -> Floats:
    """Which of the known geos are named; all of them if none is."""
    keys = [geo_key(geo, panel) for geo in known]
    for name in names:
        if geo_key(name, panel) not in keys:
            raise InputError(f'{where}: the KPI has no geo "{name}". {suggest(name, known)}')
    return np.isin(keys, [geo_key(name, panel) for name in names] or keys)
