"""Public holidays that recur, by name."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import date

import holidays

from mmm_pipeline.errors import InputError, suggest

QUALIFIER = re.compile(r"\s*\((?:observed|estimated|observed, estimated)\)|\*")
"""A lunar holiday is called "estimated" until its date has been announced."""
SUBSTITUTED = re.compile(r"day off|substituted|bridge", re.IGNORECASE)
"""A working day that was swapped for one year alone."""
MOST_PEOPLE = {"GB": "ENG"}
"""Where a country's own calendar has only what all its parts share, the part to use for it."""


def holiday_dates(codes: Sequence[str], years: range) -> dict[str, list[date]]:
    """Each holiday's days in these calendars. A code is a country, or one like `DE-BY`."""
    found = defaultdict(list)
    for code in codes:
        calendar = _calendar(code, years)
        for day in sorted(calendar):
            for name in calendar.get_list(day):
                if not SUBSTITUTED.search(name):
                    found[QUALIFIER.sub("", name)].append(day)
    return dict(sorted(found.items()))


def _calendar(code: str, years: range) -> holidays.HolidayBase:
    known = holidays.list_supported_countries()
    country, _, part = code.strip().partition("-")
    country = country.upper()
    if country not in known:
        choices = holidays.list_supported_countries(include_aliases=False)
        raise InputError(f'model.holidays: no calendar "{code}". {suggest(code, choices)}')
    whole = holidays.country_holidays(country)
    parts = {name.casefold(): name for name in (*known[country], *whole.subdivisions_aliases)}
    if part and part.casefold() not in parts:
        codes = [f"{country}-{name}" for name in known[country]]
        raise InputError(f'model.holidays: no calendar "{code}". {suggest(code, codes)}')
    subdivision = parts[part.casefold()] if part else MOST_PEOPLE.get(whole.country)
    return holidays.country_holidays(
        country, subdiv=subdivision, years=years, observed=False, language="en_US"
    )
