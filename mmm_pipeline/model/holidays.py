"""Public holidays as weekly controls."""

from collections.abc import Sequence

import holidays
import pandas as pd

from mmm_pipeline.errors import InputError, suggest

PREFIX = "holiday: "


def holiday_flags(countries: Sequence[str], weeks: pd.DatetimeIndex) -> pd.DataFrame:
    """Weeks × holidays: 1 in a week that holds the holiday. `DE-BY` names a subdivision."""
    flags: dict[str, pd.Series] = {}
    for code in countries:
        country, _, part = code.upper().partition("-")
        years = range(weeks[0].year, weeks[-1].year + 2)
        try:
            calendar = holidays.country_holidays(
                country, subdiv=part or None, years=years, observed=False, language="en_US"
            )
        except NotImplementedError:
            known = holidays.list_supported_countries(include_aliases=False)
            choices = [f"{country}-{p}" for p in known[country]] if country in known else known
            raise InputError(
                f'model.holidays: no calendar "{code}". {suggest(code, choices)}'
            ) from None
        for day in calendar:
            week = (pd.Timestamp(day) - weeks[0]).days // 7
            for name in calendar.get_list(day) if 0 <= week < len(weeks) else ():
                flags.setdefault(PREFIX + name, pd.Series(0.0, weeks)).iloc[week] = 1.0
    return pd.DataFrame(dict(sorted(flags.items())), index=weeks, dtype=float)
