"""What an analyst should look at in a panel before trusting a model of it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mmm_pipeline.timeseries.outliers import outlying_weeks

from .findings import Finding
from .roles import NATIONAL
from .spikes import spend_spikes

SMALLEST_SHARE = 0.0005
SMALLEST_SPIKE = 0.01
FLAT_CV = 0.1
COLLINEAR = 0.9


def national(panel: pd.DataFrame, role: str) -> pd.DataFrame:
    """A flow as weeks × variables, summed over geos; unknown if it is for any of them."""
    values = panel[panel["role"] == role].groupby(["week", "variable"])["value"]
    return values.sum(skipna=False).unstack()


def data_checks(
    panel: pd.DataFrame, found: list[Finding], unstated: float, for_mix: bool
) -> pd.DataFrame:
    """One row per finding, from the one that moves a total most. Those of 0.0% are left out.

    `found` are those made while the panel was built, and `unstated` is the share of the KPI's days
    that no file gives.
    """
    spend = national(panel, "spend")
    text = f"The files omit {unstated:.1%} of the KPI's days."
    found = [*found, Finding("missing", text, unstated, value=unstated)]
    found += [*_kpi_outliers(national(panel, "kpi")), *_spend_outliers(panel)]
    found += [*_flat(spend), *_collinear(spend)] if for_mix else []
    types = {"check": "str", "variable": "str", "value": float, "share": float, "message": "str"}
    table = pd.DataFrame(found)[list(types)].astype(types).drop_duplicates()
    table = table[~(table["share"] < SMALLEST_SHARE)]
    return table.sort_values("share", ascending=False, kind="stable", ignore_index=True)


def _kpi_outliers(kpi: pd.DataFrame) -> Iterator[Finding]:
    for name, series in kpi.items():
        for week, gap in outlying_weeks(series).items():
            text = (
                f"The KPI in the week of {week:%Y-%m-%d} is far from what the other weeks predict."
            )
            yield Finding("outlier", text, abs(gap) / series.abs().sum(), name, series[week])


def _spend_outliers(panel: pd.DataFrame) -> Iterator[Finding]:
    spikes = spend_spikes(panel)
    for week in spikes[spikes["share"] >= SMALLEST_SPIKE].itertuples():
        place = "" if week.geo == NATIONAL else f" in {week.geo}"
        when = f"in the week of {week.week:%Y-%m-%d}"
        text = f"{week.variable} spent {week.ratio:.0f} times its usual{place} {when}."
        yield Finding("outlier", text, week.share, week.variable, week.value)


def _flat(spend: pd.DataFrame) -> Iterator[Finding]:
    for name, variation in (spend.std() / spend.mean()).items():
        if variation < FLAT_CV:
            text = (
                f"Spend on {name} barely varies, so its effect is hard to tell from the baseline."
            )
            yield Finding("flat_spend", text, None, name, variation)


def _collinear(spend: pd.DataFrame) -> Iterator[Finding]:
    correlation = spend.corr()
    for i, j in np.argwhere(np.triu(correlation.to_numpy() > COLLINEAR, 1)):
        one, other = spend.columns[i], spend.columns[j]
        text = f"Spend on {one} and {other} moves together, so their effects are hard to separate."
        yield Finding("collinearity", text, None, one, correlation.iloc[i, j])
