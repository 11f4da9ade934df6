"""How the forecasts that were published earlier compare with what then happened."""

import numpy as np
import pandas as pd

RECENT_WEEKS = 13
SAME_KPI = 0.1
"""How far a forecast's latest known weeks may have been restated before it counts as another KPI's."""


def forecast_as_published(
    version: str, forecast: pd.DataFrame, fitted: pd.DataFrame
) -> pd.DataFrame:
    """A version's forecast as rows of `published_forecasts`."""
    columns = forecast.filter(regex="^(week|(kpi|cumulative)_(mean|q05|q95))$")
    return columns.assign(
        made_by=version,
        first_week=forecast["week"].min(),
        recent_kpi=fitted["observed"].tail(RECENT_WEEKS).sum(),
        observed=np.nan,
    )


def standing(published: list[pd.DataFrame]) -> pd.DataFrame:
    """Of several versions' rows, oldest first, those of the last version for each `first_week`."""
    rows = pd.concat(published, ignore_index=True)
    last = rows.groupby("first_week")["made_by"].transform("last")
    return rows[rows["made_by"] == last].sort_values("first_week", kind="stable")


def score_forecasts(forecasts: pd.DataFrame, fitted: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The tables `published_forecasts`, with what has been observed since, and `forecast_record`.

    A forecast is scored on its weeks up to the first that is still unknown.
    """
    observed = fitted.set_index("week")["observed"]
    recent = {
        first: observed[observed.index < first].tail(RECENT_WEEKS).sum()
        for first in forecasts["first_week"].unique()
    }
    same_kpi = np.isclose(forecasts["first_week"].map(recent), forecasts["recent_kpi"], SAME_KPI)
    forecasts = forecasts.assign(observed=forecasts["week"].map(observed).where(same_kpi))
    unknown_so_far = forecasts["observed"].isna().groupby(forecasts["made_by"]).cummax()
    scores = [
        _score(weeks) | {"made_by": version}
        for version, weeks in forecasts[~unknown_so_far].groupby("made_by", sort=False)
    ]
    record = {"forecast_record": pd.DataFrame(scores)} if scores else {}
    return {"published_forecasts": forecasts} | record


def _score(weeks: pd.DataFrame) -> dict[str, object]:
    last, actual = weeks.iloc[-1], weeks["observed"].sum()
    return {
        "first_week": last["first_week"],
        "weeks": len(weeks),
        **{f"total_{part}": last[f"cumulative_{part}"] for part in ("mean", "q05", "q95")},
        "observed": actual,
        "error_share": last["cumulative_mean"] / actual - 1 if actual else np.nan,
        "weeks_in_range": weeks["observed"].between(weeks["kpi_q05"], weeks["kpi_q95"]).sum(),
    }
