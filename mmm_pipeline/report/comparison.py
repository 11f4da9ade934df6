"""Two mix models side by side: their ROIs with ranges, and their errors on held-out weeks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from .inputs import ReportInputs
from .tables import Column, Table, estimate, text
from .wording import day, listed, plain

SIDES = ("a", "b")
ROI = ["roi_mean", "roi_q05", "roi_q95"]
ROUNDING = 1e-5
"""A change below this share of the ROI is the rounding of draws in single precision."""


@dataclass(frozen=True)
class Comparison:
    a: ReportInputs
    b: ReportInputs

    @cached_property
    def _in_money(self) -> bool:
        """ROI is in money only if it can be on both sides."""
        return bool(self.a.units.value and self.b.units.value)

    @cached_property
    def _roi(self) -> pd.DataFrame:
        sides = {}
        for side, inputs in zip(SIDES, (self.a, self.b), strict=True):
            rows = inputs.units.roi_in_money(inputs["roi"]) if self._in_money else inputs["roi"]
            sides[side] = rows.set_index("channel")[ROI].add_prefix(f"{side}_")
        both = sides["a"].join(sides["b"], how="outer").reset_index()
        apart = (both["a_roi_q05"] > both["b_roi_q95"]) | (both["b_roi_q05"] > both["a_roi_q95"])
        cases = [both["b_roi_mean"].isna(), both["a_roi_mean"].isna(), apart]
        return both.assign(remark=np.select(cases, ["only in A", "only in B", "ranges apart"], ""))

    def roi(self) -> Table:
        columns = [
            text("Channel", "channel"),
            estimate("ROI in A", "a_roi"),
            estimate("ROI in B", "b_roi"),
        ]
        columns += [text("Remark", "remark")] * bool(self._roi["remark"].str.len().any())
        windows = [inputs.window for inputs in (self.a, self.b)]
        over = windows[0] if len({*windows}) == 1 else f"{windows[0]} in A, and {windows[1]} in B"
        basis = "in money" if self._in_money else "in units of the KPI"
        return Table("ROI", f"ROI is {basis}, over {over}.", self._roi, columns)

    def causes(self, drift: pd.DataFrame) -> Table:
        """The table `drift` from A to B."""
        causes = list(drift.filter(like="from_"))
        amounts = drift[["change", *causes]]
        drift = drift.assign(
            **amounts.mask(amounts.abs().lt(ROUNDING * drift["roi_after"], axis=0), 0)
        )
        rows = self.b.units.roi_in_money(drift, "change", *causes) if self._in_money else drift
        columns = [text("Channel", "channel"), Column("Change in ROI", "change", "change")]
        columns += [
            Column(plain(c.removeprefix("from_")).capitalize(), c, "change") for c in causes
        ]
        return Table("Why ROI moved", "The causes add up to the change.", rows, columns)

    @cached_property
    def _held_out(self) -> list[pd.DataFrame]:
        """Each side's forecasts of the weeks that both held out, if they are of the same KPI."""
        if not (self.a.has("holdout") and self.b.has("holdout")):
            return []
        a, b = (
            inputs["holdout"].dropna(subset="observed").set_index("week")
            for inputs in (self.a, self.b)
        )
        weeks = a.index.intersection(b.index).sort_values()
        a, b = a.loc[weeks], b.loc[weeks]
        return [a, b] if len(weeks) and np.allclose(a["observed"], b["observed"], rtol=0.02) else []

    def held_out(self) -> Table | None:
        if not self._held_out:
            return None
        rows = [
            {
                "model": side.upper(),
                "error": (weeks["kpi_mean"] - weeks["observed"]).abs().sum()
                / weeks["observed"].abs().sum(),
                "crps": weeks["crps"].mean(),
                "covered": weeks["observed"].between(weeks["kpi_q05"], weeks["kpi_q95"]).mean(),
            }
            for side, weeks in zip(SIDES, self._held_out, strict=True)
        ]
        columns = [
            text("Model", "model"),
            Column("Held-out error", "error", "percent"),
            Column("Score (CRPS)", "crps"),
            Column("Weeks in 90% range", "covered", "percent"),
        ]
        note = f"On what both held out since {day(self._held_out[0].index[0])}. A lower score is better."
        return Table("Held-out weeks", note, pd.DataFrame(rows), columns)

    def conclusions(self) -> list[str]:
        told = [self._better_forecaster()]
        if len(apart := self._roi.loc[self._roi["remark"] == "ranges apart", "channel"]):
            told.append(
                f"They disagree about {listed(apart)}. A better forecast does not prove a better "
                "ROI, so a lift test is the way to settle it."
            )
        return told

    def _better_forecaster(self) -> str:
        if not self._held_out:
            return "Their forecasts cannot be compared: they hold out no weeks of the same KPI."
        a, b = self._held_out
        gap = b["crps"] - a["crps"]
        # Errors of neighbouring weeks are alike, so the weeks count as fewer independent ones.
        alike = np.clip(np.nan_to_num(gap.autocorr()), 0, 0.9) if len(gap) > 2 and gap.std() else 0
        if not abs(gap.mean()) > 2 * gap.sem() * np.sqrt((1 + alike) / (1 - alike)):
            return "Neither forecasts clearly better: the gap is within two standard errors."
        return (
            f"{'A' if gap.mean() > 0 else 'B'} forecasts better, by more than two standard errors."
        )
