"""Months, quarters and years laid over the data's weeks. A period divides a week by its days."""

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats

MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
DAY = pd.Timedelta(days=1)


def calendar(weeks: pd.DatetimeIndex, first_month: int = 1) -> pd.DataFrame:
    """A row for every period that the weeks touch, in a fiscal year that starts in `first_month`.

    `first_day` and `last_day` bound the part of it that the weeks cover.
    """
    first, last, rows = weeks[0], weeks[-1] + 6 * DAY, []
    origin = pd.Timestamp(first.year - 1, first_month, 1)
    for grain, months in MONTHS_IN.items():
        for start in pd.date_range(origin, last, freq=f"{months}MS"):
            end = start + pd.DateOffset(months=months) - DAY
            if end >= first:
                rows.append(
                    {
                        "grain": grain,
                        "period": _name(grain, start, first_month),
                        "period_start": start,
                        "first_day": max(start, first),
                        "last_day": min(end, last),
                        "complete": first <= start and end <= last,
                    }
                )
    return pd.DataFrame(rows)


def week_shares(periods: pd.DataFrame, weeks: pd.DatetimeIndex) -> Floats:
    """Weeks × periods: the share of each week's days that lie from `first_day` to `last_day`."""
    starts = 7 * np.arange(len(weeks))[:, None]
    first, last = (
        (periods[end] - weeks[0]).dt.days.to_numpy() for end in ("first_day", "last_day")
    )
    return (np.minimum(starts + 6, last) - np.maximum(starts, first) + 1).clip(0) / 7


def a_year_before(periods: pd.DataFrame) -> pd.DataFrame:
    """The same calendar days one year earlier. A February still ends on its last day."""
    year = pd.DateOffset(years=1)
    return periods.assign(
        first_day=periods["first_day"] - year, last_day=periods["last_day"] + DAY - year - DAY
    )


def _name(grain: str, start: pd.Timestamp, first_month: int) -> str:
    """Such as "Jun 2025", "Q2 2025" and "2025"; or in a fiscal year "Q1 FY2025/26" and "FY2025/26"."""
    years_back, month = divmod(start.month - first_month, 12)
    began = start.year + years_back
    year = str(began) if first_month == 1 else f"FY{began}/{(began + 1) % 100:02}"
    return {"month": f"{start:%b %Y}", "quarter": f"Q{month // 3 + 1} {year}", "year": year}[grain]
