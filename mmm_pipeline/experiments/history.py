"""A panel's variables as tables of periods × geos, by day where the exports have days."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from mmm_pipeline.errors import InputError
from mmm_pipeline.panel.roles import NATIONAL


@dataclass(frozen=True)
class History:
    rows: pd.DataFrame
    """`date`, `geo`, `role`, `variable` and `value`."""
    days: int
    """The length of a period: 1 or 7."""

    @classmethod
    def of(
        cls,
        panel: pd.DataFrame,
        daily: pd.DataFrame,
        grains: pd.DataFrame | None,
        roles: tuple[str, ...],
    ) -> "History":
        """Daily if every variable with one of the `roles` is.

        It begins after the last period for which the KPI was given by month or the like. Spread
        over weeks, such a KPI looks far steadier than it is, and effects are found where none are.
        """
        if grains is not None and len(own := grains[grains["role"] == "kpi"]):
            long = own["period_end"] - own["period_start"] >= pd.Timedelta(days=7)
            panel = panel[panel["week"] > own.loc[long, "period_end"].max()]
        if panel.empty:
            raise InputError(
                "An experiment needs the KPI by day or week, and the sources give it for longer "
                "periods. Download it again with that breakdown."
            )
        needed = panel.loc[panel["role"].isin(roles), "variable"]
        if needed.isin(daily["variable"].unique()).all():
            return cls(daily, 1)
        return cls(panel.rename(columns={"week": "date"}), 7)

    def without(self, start: date, end: date) -> "History":
        """With a gap for each period that has a day from `start` to `end`."""
        first = pd.Timestamp(start) - pd.Timedelta(days=self.days - 1)
        return History(self.rows[~self.rows["date"].between(first, pd.Timestamp(end))], self.days)

    @property
    def dates(self) -> pd.DatetimeIndex:
        return pd.date_range(self.rows["date"].min(), self.rows["date"].max(), freq=f"{self.days}D")

    def names(self, role: str) -> list[str]:
        return sorted(self.rows.loc[self.rows["role"] == role, "variable"].unique())

    def table(self, role: str, variable: str | None = None) -> pd.DataFrame:
        """Periods × geos, summed over the role's variables unless one is named. Gaps are NaN."""
        own = self.rows[self.rows["role"] == role]
        own = own if variable is None else own[own["variable"] == variable]
        return own.groupby(["date", "geo"])["value"].sum(min_count=1).unstack().reindex(self.dates)

    def by_geo(self) -> pd.DataFrame | None:
        """The KPI, if it has geos."""
        kpi = self.table("kpi")
        return None if NATIONAL in kpi or kpi.shape[1] < 2 else kpi

    def period_of(self, day: date) -> int:
        """The index of the period that holds a day. It may lie outside the history."""
        return int(np.floor((pd.Timestamp(day) - self.dates[0]).days / self.days))
