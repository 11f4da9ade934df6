"""What an analyst should look at in a panel before trusting a model of it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

FLAT_CV = 0.1
COLLINEAR = 0.9
OUTLIER_SDS = 6
OUTLIER_SPEND = 4


def national(panel: pd.DataFrame, role: str) -> pd.DataFrame:
    """A flow as weeks × variables, summed over geos."""
    return panel[panel["role"] == role].groupby(["week", "variable"])["value"].sum().unstack()


def data_checks(
    panel: pd.DataFrame, notes: dict[str, list[str]], unstated: float, for_mix: bool
) -> pd.DataFrame:
    """One row per finding. `notes` are those made while the panel was built, by kind.

    `unstated` is the share of the KPI's days that no file gives.
    """
    spend = national(panel, "spend")
    found: list[tuple] = [
        (kind, None, None, text) for kind, texts in notes.items() for text in texts
    ]
    if unstated:
        found.append(
            ("missing", None, unstated, f"The files omit {unstated:.1%} of the KPI's days.")
        )
    found += [*_kpi_outliers(national(panel, "kpi")), *_spend_outliers(spend)]
    found += [*_flat(spend), *_collinear(spend)] if for_mix else []
    table = pd.DataFrame(found, columns=["check", "variable", "value", "message"])
    return table.astype({"check": "str", "variable": "str", "value": float, "message": "str"})


def _kpi_outliers(kpi: pd.DataFrame) -> Iterator[tuple]:
    for name, series in kpi.items():
        gap = series - series.rolling(9, center=True, min_periods=1).median()
        scale = 1.4826 * series.diff().abs().median()
        for week in gap.index[(gap.abs() > OUTLIER_SDS * scale) & (scale > 0)]:
            text = f"The KPI in the week of {week:%Y-%m-%d} is far from the weeks around it."
            yield "outlier", name, series[week], text


def _spend_outliers(spend: pd.DataFrame) -> Iterator[tuple]:
    for name, series in spend.items():
        usual = series[series > 0].quantile(0.95, interpolation="lower")
        for week, value in series[series > OUTLIER_SPEND * usual].items():
            text = f"{name} spent {value / usual:.0f} times a busy week's on {week:%Y-%m-%d}."
            yield "outlier", name, value, text


def _flat(spend: pd.DataFrame) -> Iterator[tuple]:
    for name, variation in (spend.std() / spend.mean()).items():
        if variation < FLAT_CV:
            text = (
                f"Spend on {name} barely varies, so its effect is hard to tell from the baseline."
            )
            yield "flat_spend", name, variation, text


def _collinear(spend: pd.DataFrame) -> Iterator[tuple]:
    correlation = spend.corr()
    for i, j in np.argwhere(np.triu(correlation.to_numpy() > COLLINEAR, 1)):
        one, other = spend.columns[i], spend.columns[j]
        text = f"Spend on {one} and {other} moves together, so their effects are hard to separate."
        yield "collinearity", one, correlation.iloc[i, j], text
