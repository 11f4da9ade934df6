"""Everything that a report or a workbook is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

import pandas as pd

from mmm_pipeline.spec import MixSpec, Spec

from .units import Units
from .wording import counted, days


@dataclass(frozen=True)
class ReportInputs:
    spec: Spec
    tables: Mapping[str, pd.DataFrame]
    """By name, as docs/tables.md describes them. What needs an absent table is left out."""
    model: str = "main"
    version: str | None = None
    created: datetime | None = None
    release: str | None = None
    """The release of mmm-pipeline that computed the tables."""
    verdict: str | None = None
    currency: str | None = None
    """What the files show. A currency that the spec names comes first."""
    skipped: Mapping[str, str] = field(default_factory=dict)
    """Why each skipped stage had nothing to do."""
    prior_issues: Sequence[str] = ()
    lift_entry: str | None = None
    """A geo test's result as the YAML of a lift test."""

    def __getitem__(self, table: str) -> pd.DataFrame:
        return self.tables[table]

    def has(self, *tables: str) -> bool:
        """Whether all these tables exist and have rows."""
        return all(name in self.tables and len(self.tables[name]) > 0 for name in tables)

    @property
    def mix_spec(self) -> MixSpec:
        assert isinstance(self.spec, MixSpec)
        return self.spec

    @cached_property
    def channels(self) -> pd.DataFrame:
        """`roi` from the best channel down, with campaigns summed and ROI in money if it can be."""
        rows = self["roi"]
        if self.has("roi_by_parent"):
            parents = self["roi_by_parent"]
            alone = rows["part_of"].isna() & ~rows["channel"].isin(parents["channel"])
            rows = pd.concat([parents, rows[alone]], ignore_index=True)
        return self.units.roi_in_money(rows).sort_values("roi_mean", ascending=False)

    @cached_property
    def units(self) -> Units:
        sources = self.spec.sources
        names = [
            column if name == "kpi" else name
            for source in sources
            for role, name, column in source.roles()
            if role == "kpi"
        ]
        named = tuple(name for name in dict.fromkeys(names) if name.casefold() != "kpi")
        stated = [self.spec.panel.currency, *(source.currency for source in sources)]
        currency = next(filter(None, stated), self.currency)
        if not isinstance(self.spec, MixSpec):
            return Units(named, currency)
        model = self.spec.model
        value = 1.0 if model.kpi_unit == "money" else model.value_per_unit
        if not value and self.has("roi") and self["roi"]["value_roi_mean"].notna().any():
            # The value came from a column of the data, or the KPI was found to be money.
            value = float((self["roi"]["value_roi_mean"] / self["roi"]["roi_mean"]).median())
        return Units(named, currency, value, model.margin)

    @cached_property
    def weeks(self) -> pd.DatetimeIndex:
        """The first day of each week in the data."""
        return pd.DatetimeIndex(self["panel"]["week"].unique()).sort_values()

    @property
    def window(self) -> str:
        """The data's weeks in words."""
        return span_of(self.weeks)


def span_of(weeks: pd.DatetimeIndex | pd.Series) -> str:
    """Such as "the 13 weeks from 6 Jan 2025 to 6 Apr 2025", from the weeks' first days."""
    dates = days(weeks.min(), weeks.max() + timedelta(6))
    return f"the {counted(weeks.nunique(), 'week')} from {dates}"
