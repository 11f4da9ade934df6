"""The user's planned values, on the model's geos and weeks."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError, suggest
from mmm_pipeline.model.grain import share_of_weeks
from mmm_pipeline.model.problem import Problem
from mmm_pipeline.panel.geos import locate_geos
from mmm_pipeline.panel.roles import NATIONAL
from mmm_pipeline.spec.sources import PanelSpec
from mmm_pipeline.text import fold

from .usual import typical_amounts


class Supplied(NamedTuple):
    """Arrays are geos × variables × weeks: the channels, then any new ones, then the controls."""

    total: Floats
    """Each value as a weekly rate, times the part of the week that it is given for."""
    covered: Floats
    """The part of each week that has a value."""

    def over(self, others: Floats) -> Floats:
        """With `others` on the days that have no value. Where that is NaN, the week's own rate goes on."""
        rate = self.total / np.where(self.covered > 0, self.covered, np.nan)
        return np.where(np.isnan(others), rate, self.total + (1 - self.covered).clip(0) * others)


def on_weeks(
    planned: pd.DataFrame, problem: Problem, weeks: pd.DatetimeIndex, panel: PanelSpec,
    new_channels: dict[str, str] | None = None,
) -> Supplied:  # fmt: skip
    """The rows of `read_plan` on these weeks. Each new channel comes with the one that it is like.

    A month is spread over its days. An amount for several geos or campaigns is shared as their
    spend has been.
    """
    data, new = problem.data, new_channels or {}
    names, media = [*data.channels, *new, *data.control_names], len(data.channels) + len(new)
    known = {name: [name] for name in names} | problem.campaigns
    by_key = {_key(name): np.flatnonzero(np.isin(names, group)) for name, group in known.items()}
    sources = [data.channels.index(name) for name in [*data.channels, *new.values()]]
    typical = typical_amounts(problem)[:, sources]
    shares = {
        (start, end): share_of_weeks(weeks, start.date(), end.date())
        for start, end in planned[["start", "end"]].drop_duplicates().itertuples(index=False)
    }
    _require_overlap(planned, np.any(list(shares.values())), weeks)
    places = {
        row.geo: _geos(row.geo, problem, panel, row.where)
        for row in planned.drop_duplicates("geo").itertuples()
    }

    total, covered = np.zeros((2, len(data.geos), len(names), len(weeks)))
    for row in planned.dropna(subset="value").itertuples():
        if (members := by_key.get(_key(row.variable))) is None:
            hint = suggest(row.variable, known)
            raise InputError(f'{row.where}: the model has no "{row.variable}". {hint}')
        cells = np.ix_(places[row.geo], members)
        share, value = shares[row.start, row.end], row.value
        if members[0] < media:
            if value < 0:
                raise InputError(
                    f"{row.where}: {row.variable} is negative. Enter 0 if nothing will run."
                )
            per_week = value * 7 / ((row.end - row.start).days + 1)
            value = per_week * (typical[cells] / typical[cells].sum())[..., None]
        total[cells] += value * share
        covered[cells] += share
        if covered[cells].max() > 1 + 1e-9:
            raise InputError(f"{row.where}: {row.variable} is given twice for these dates.")
    return Supplied(total, covered.round(9))


def _key(name: str) -> str:
    return fold(name.replace(".", " "))


def _geos(name: str, problem: Problem, panel: PanelSpec, where: str) -> Floats:
    named = () if fold(name) in ("", NATIONAL) else (name,)
    if named and not problem.data.by_geo:
        raise InputError(f"{where}: the model is national, so give the plan without geos.")
    return locate_geos(named, list(problem.data.geos), panel, where)


def _require_overlap(planned: pd.DataFrame, overlaps: np.bool_, weeks: pd.DatetimeIndex) -> None:
    if not overlaps:
        raise InputError(
            f"{planned['where'].iloc[0].rpartition(', line')[0]} runs from "
            f"{planned['start'].min():%Y-%m-%d} to {planned['end'].max():%Y-%m-%d}, and so misses "
            f"the weeks from {weeks[0]:%Y-%m-%d} to {weeks[-1] + pd.Timedelta(days=6):%Y-%m-%d}. "
            "Correct its dates, or ask about those weeks."
        )
