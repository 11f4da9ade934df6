"""Which rows of a download a source keeps, and the channel and geo that each belongs to."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.exports.labels import NO_LABEL, filtered, matches
from mmm_pipeline.exports.rows import Rows
from mmm_pipeline.exports.vocabulary import WORDS
from mmm_pipeline.spec.sources import PanelSpec, Source
from mmm_pipeline.text import fold

from .roles import NATIONAL


def selected(part: Rows, source: Source, panel: PanelSpec) -> Floats:
    """The rows that the spec does not leave out."""
    keep = filtered(part.label, source.where, source.exclude, len(part.start))
    if source.geo and panel.exclude_geos:
        keep &= ~geos(part, source, panel).isin([geo_key(g, panel) for g in panel.exclude_geos])
    return keep


def geo_key(name: str, panel: PanelSpec) -> str:
    """What a geo is matched by: its name, or what that is an alias of, folded."""
    aliases = {fold(other): fold(name) for other, name in panel.geo_aliases.items()}
    key = re.sub(r"^(\d+)\.0$", r"\1", fold(name))
    return aliases.get(key, key)


def geos(part: Rows, source: Source, panel: PanelSpec) -> pd.Categorical:
    """Each row's geo key."""
    if not source.geo:
        return constant(NATIONAL, len(part.start))
    return renamed(part.label(source.geo), lambda name: geo_key(name, panel))


def channels(part: Rows, source: Source, spending: Floats) -> pd.Categorical:
    """Each row's channel, or an empty name. Every row marked as `spending` must have one."""
    if source.channel:
        names = renamed(part.label(source.channel), channel_name)
        column, fix = source.channel, "Fill it in, or leave such rows out with `exclude`."
    else:
        codes = np.zeros(len(part.start), np.int16)
        for code, rule in enumerate(source.channels.values(), start=1):
            codes[(codes == 0) & np.logical_and.reduce(matches(part.label, rule))] = code
        names = pd.Categorical.from_codes(codes, ["", *source.channels])
        column = next((c for rule in source.channels.values() for c in rule), source.date)
        fix = "Add a pattern for it to `channels`, or leave it out with `exclude`."
    if (unmapped := spending & np.asarray(names == "")).any():
        raise part.refuse(unmapped, column, f"has spend but belongs to no channel. {fix}")
    return names


def channel_name(label: str) -> str:
    """A label in the form of a spec's keys: "Paid Search" becomes paid_search."""
    return "" if label in NO_LABEL else "_".join(label.casefold().split())


def yes_or_no(cells: pd.Categorical) -> Floats | pd.Categorical:
    """1 and 0 if the cells only say yes or no, so that a lever can be set to either; else the cells."""
    cells = renamed(cells, str.casefold).remove_unused_categories()
    if not set(cells.categories) <= {*WORDS["yes"], *WORDS["no"], ""}:
        return cells
    return np.asarray(cells.isin(WORDS["yes"]), float)


def constant(name: str, rows: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.zeros(rows, np.int8), [name])


def renamed(cells: pd.Categorical, rename: Callable[[str], str]) -> pd.Categorical:
    return pd.Categorical([rename(name) for name in cells.categories.tolist()]).take(cells.codes)
