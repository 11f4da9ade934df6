"""An experiment's result in sentences: what changed, what it did, and what to do next."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import pandas as pd

from mmm_pipeline.spec import CampaignImpactSpec, GeoLiftSpec

from .inputs import ReportInputs
from .wording import capital, counted, day, days, listed, number, percent


@dataclass(frozen=True)
class Readout:
    """The main method's result for a geo_lift or a campaign_impact model."""

    inputs: ReportInputs

    @cached_property
    def effects(self) -> pd.DataFrame:
        """The main method's rows of `impact`, by quantity."""
        rows = self.inputs["impact"]
        return rows[rows["method"] == rows["method"].iloc[0]].set_index("quantity")

    @property
    def main(self) -> pd.Series:
        return self.effects.loc["mean" if "mean" in self.effects.index else "total"]

    @property
    def level(self) -> float:
        return float(self.main["level"])

    @cached_property
    def period(self) -> str:
        """The series' step: "day" or "week"."""
        return "day" if self.inputs["impact_series"]["date"].diff().iloc[1].days == 1 else "week"

    @cached_property
    def measured(self) -> pd.DataFrame:
        """The main method's rows of `impact_series` that the main result covers."""
        rows = self.inputs["impact_series"]
        rows = rows[rows["method"] == self.main["method"]].dropna(subset=["expected", "observed"])
        return rows.head(self.main["periods"])

    @property
    def span(self) -> str:
        dates = self.measured["date"]
        last = dates.max() + timedelta(6 if self.period == "week" else 0)
        return f"the {counted(len(dates), self.period)} from {days(dates.min(), last)}"

    @property
    def per(self) -> str | None:
        """A ratio's denominator."""
        spec = self.inputs.spec
        return spec.change.per if isinstance(spec, CampaignImpactSpec) else None

    @cached_property
    def variable(self) -> str:
        """The panel's name for the series, or for a ratio's numerator."""
        spec, roles = self.inputs.spec, self._roles[self._roles.index != self.per]
        stated = spec.change.metric if isinstance(spec, CampaignImpactSpec) else None
        return stated or next(iter(roles[roles == "kpi"].index), roles.index[0])

    @cached_property
    def _roles(self) -> pd.Series:
        roles = self.inputs["panel"].drop_duplicates("variable").set_index("variable")["role"]
        return roles[roles.isin(["kpi", "spend"])]

    def name_of(self, variable: str) -> str:
        return self.inputs.units.the_kpi if variable == "kpi" else variable

    @property
    def metric(self) -> str:
        name = self.name_of(self.variable)
        if not self.per:
            return name
        per = self.name_of(self.per)
        is_plural_count = self._roles[self.per] == "kpi" and per.endswith("s")
        return f"{name} per {per[:-1] if is_plural_count else f'unit of {per}'}"

    def amount(self, value: float, signed: bool = True) -> str:
        """An amount of the series, with the currency if that is spend."""
        is_spend = self._roles[self.variable] == "spend"
        in_money = is_spend and (not self.per or self._roles[self.per] != "spend")
        return self.inputs.units.money(value, signed) if in_money else number(value, signed)

    @cached_property
    def denominator(self) -> pd.Series:
        """A ratio's denominator by date."""
        rows = self.inputs["daily" if self.period == "day" else "panel"]
        rows = rows[rows["variable"] == self.per]
        return rows.groupby("date" if self.period == "day" else "week")["value"].sum()

    @property
    def conclusive(self) -> bool:
        return not self.main["low"] <= 0 <= self.main["high"]

    def what_changed(self) -> str:
        spec = self.inputs.spec
        if isinstance(spec, CampaignImpactSpec):
            change = spec.change
            when = (
                f"from {days(change.start, change.end)}"
                if change.end
                else f"on {day(change.start)}"
            )
            return (
                f"The change was made {when}. This compares {self.metric} after it with where that "
                "was heading before."
            )
        assert isinstance(spec, GeoLiftSpec)
        test, by = spec.test, ""
        if "cost" in self.effects.index:
            by = f" by {self.inputs.units.money(self.effects.loc['cost', 'estimate'], True)}"
        cooldown = f", and for {counted(test.cooldown_days, 'day')} more" * bool(test.cooldown_days)
        return (
            f"Spend{f' on {test.channel}' if test.channel else ''} changed{by} in "
            f"{listed(test.treated)}, from {days(test.start, test.end)}. This compares {self.metric} "
            f"there with {listed(test.control) or 'the other regions'} during the test{cooldown}."
        )

    def result(self) -> str:
        main, within = self.main, f"{self.level:.0%} range"
        how = (
            "in total" if main.name == "total" else "on average" if self.per else f"a {self.period}"
        )
        told = (
            f"Over {self.span}, the effect on {self.metric} was {self.amount(main['estimate'])} "
            f"{how} ({within} {_ends(main)}), or "
            f"{percent(self.effects.loc['percent', 'estimate'] / 100, True)}."
        )
        if self.per:
            volume = self.denominator.reindex(self.measured["date"]).sum()
            total = main[["estimate", "low", "high"]] * volume
            told += (
                f" With {self.name_of(self.per)} at {number(volume)} in that time, it comes to "
                f"{self.amount(total['estimate'])} in {self.name_of(self.variable)} ({_ends(total)})."
            )
        elif main.name == "mean":
            total = self.effects.loc["total"]
            told += f" In total that is {self.amount(total['estimate'])} ({_ends(total)})."
        if "iroas" in self.effects.index:
            iroas = self.effects.loc["iroas"]
            told += (
                f" The return was {number(iroas['estimate'])} per {self.inputs.units.money_unit} "
                f"spent ({_ends(iroas, signed=False)})."
            )
        return told

    def conclusion(self) -> str:
        if self.inputs.verdict == "fail":
            return "Not conclusive: the analysis failed its checks, so its range cannot be trusted."
        if not self.conclusive:
            return (
                "Not conclusive: the range includes zero. That does not show that there was no "
                "effect, only that any effect is likely to lie within the range."
            )
        way = "higher" if self.main["estimate"] > 0 else "lower"
        told = f"Conclusive: {self.metric} was {way} than expected, by more than chance explains."
        if isinstance(self.inputs.spec, CampaignImpactSpec):
            told += " Anything else that changed at the same time is counted in the effect."
        return told

    def next_step(self) -> str:
        inputs = self.inputs
        if inputs.verdict == "fail":
            return "Do not act on it yet. Follow the advice beside each failed check, and run it again."
        if isinstance(inputs.spec, GeoLiftSpec):
            use = (
                f"Add `- geo_lift: {inputs.model}` under `calibration.lift_tests` in the mix model's "
                "spec, which weighs the result by its precision."
                if inputs.lift_entry
                else "Give `test.channel` and `test.spend_delta`, so that the mix model can use it."
            )
            again = " For a clear answer, repeat it with a larger change in spend or more regions."
            return use if self.conclusive else use + again
        assert isinstance(inputs.spec, CampaignImpactSpec)
        if self.conclusive:
            return (
                f"Check that nothing else changed around {day(inputs.spec.change.start)}. If nothing "
                "did, keep the change if this is the direction that you wanted, and undo it if not."
            )
        later = (
            inputs.has("impact_windows") and not inputs["impact_windows"]["within_horizon"].all()
        )
        if later or inputs.spec.change.end:
            return "More days will not settle it. To know, make the change in some regions only, as a geo test."
        return f"Leave the change in place, and run this again with more {self.period}s of data."

    @property
    def axis(self) -> str:
        return capital(self.metric.removeprefix("the "))


def _ends(row: pd.Series, signed: bool = True) -> str:
    return f"{number(row['low'], signed)} to {number(row['high'], signed)}"
