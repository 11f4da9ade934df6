"""What the numbers are measured in: the KPI, the currency, and what ties the two together."""

from dataclasses import dataclass

import pandas as pd

from .wording import number

MOST_NAMES = 3
"""More results than this are together just called the KPI."""


@dataclass(frozen=True)
class Units:
    kpi_names: tuple[str, ...]
    """As the user wrote them; empty if the KPI is only called that."""
    currency: str | None
    value: float | None = None
    """What one unit of the KPI is worth in the currency: 1 if it is money, None if unknown."""
    margin: float | None = None

    @property
    def kpi(self) -> str:
        """The KPI's name, as a heading."""
        return " + ".join(self.kpi_names) if 0 < len(self.kpi_names) <= MOST_NAMES else "KPI"

    @property
    def the_kpi(self) -> str:
        """The KPI's name, inside a sentence."""
        return "the KPI" if self.kpi == "KPI" else self.kpi

    @property
    def kpi_axis(self) -> str:
        return f"{self.kpi} ({self.currency})" if self.value == 1 and self.currency else self.kpi

    @property
    def spend_axis(self) -> str:
        return f"Spend ({self.currency})" if self.currency else "Spend"

    @property
    def roi_basis(self) -> str:
        """What an ROI measures."""
        spent = f"per {self.money_unit} spent"
        if self.value in (None, 1):
            return f"{self.the_kpi} {spent}"
        return f"the value of {self.the_kpi} {spent}"

    @property
    def roi_axis(self) -> str:
        return f"ROI ({'revenue' if self.value else self.kpi} ÷ spend)"

    @property
    def money_unit(self) -> str:
        return f"1 {self.currency}" if self.currency else "unit of money"

    @property
    def break_even(self) -> float | None:
        """The ROI at which spend is paid back: in profit with a margin, or else in revenue."""
        return 1 / (self.margin or 1) if self.value else None

    @property
    def worth(self) -> float | None:
        """What one unit of the KPI counts for in `worth_name`, or None if it has no known value."""
        return self.value and self.value * (self.margin or 1)

    @property
    def worth_name(self) -> str:
        return "profit" if self.margin else "revenue"

    def money(self, amount: float, signed: bool = False) -> str:
        return f"{number(amount, signed)} {self.currency or ''}".strip()

    def of_kpi(self, amount: float, signed: bool = False) -> str:
        """An amount of the KPI, with the currency if it is money."""
        return self.money(amount, signed) if self.value == 1 else number(amount, signed)

    def named(self, amount: float) -> str:
        """An amount of the KPI with its name, and with its worth if it is a count that has one."""
        if self.value in (None, 1):
            return f"{self.of_kpi(amount)} of {self.the_kpi}"
        name = self.kpi if self.kpi_names else "of the KPI"
        return f"{number(amount)} {name}, worth {self.money(amount * (self.value or 0))}"

    def roi_in_money(self, table: pd.DataFrame, *also: str) -> pd.DataFrame:
        """The table with its ROI columns, and those named, in money where the KPI has a value."""
        columns = [*table.filter(regex=r"^(marginal_)?roi(_|$)"), *also]
        return table.assign(**{name: table[name] * (self.value or 1) for name in columns})
