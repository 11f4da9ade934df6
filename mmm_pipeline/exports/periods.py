"""The period that each row covers: which way round its date is, and how long it lasts."""

import re
from datetime import date, timedelta

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError
from mmm_pipeline.spec.sources import Reading

from .dates import RANGE, TIME, Period, parse_period
from .numbered import refuse_fiscal, with_year
from .tables import Table
from .vocabulary import PATTERNS, PERIOD_ENDS, header_is, plain
from .zones import days_in_zone

DAY = np.timedelta64(1, "D")
NO_DAY = np.datetime64("NaT", "D")
MAX_YEARS = 25


def written_periods(table: Table, column: int, reading: Reading) -> tuple[Floats, Floats]:
    """Each row's first and last day as its cells give them; NaT for a row without a date."""
    days, codes = _day_texts(table, column)
    if unit := header_is("ordinal", table.header[column]):
        return _as_arrays(_counted(table, days, unit[1]), codes[table.column(column).codes])
    refuse_fiscal(table, column, days, codes[table.column(column).codes])
    if numbered := with_year(table, column):
        return _as_arrays([parse_period(text, True) for text in numbered[0]], numbered[1])
    end_column = _end_column(table, column, reading)
    last_days, last_codes = ([], codes) if end_column is None else _day_texts(table, end_column)
    day_first = _day_first(table, column, days, last_days, reading)
    if header_is("week", table.header[column]):  # 202601 is then a week, not a month.
        days = [re.sub(r"^(20\d\d)[-/|]?(\d\d)$", r"\1w\2", text) for text in days]

    def periods(index: int, texts: list[str], of_cell: Floats) -> tuple[Floats, Floats]:
        cells = table.column(index)
        first, last = _as_arrays([parse_period(text, day_first) for text in texts], of_cell)
        if reading.timezone:
            moved = days_in_zone(cells.categories, first, reading.timezone)
            first, last = (np.where(first == last, moved, edge) for edge in (first, last))
        return first[cells.codes], last[cells.codes]

    start, end = periods(column, days, codes)
    if end_column is not None:
        _, last = periods(end_column, last_days, last_codes)
        if (wrong := ~np.isnat(start) & ~(last >= start) & (table.filled > 1)).any():
            raise table.refuse(
                wrong, end_column, "is not a date on or after the row's start. Enter its last day."
            )
        end = np.where(np.isnat(last), end, last)
    return start, end


def stated_range(table: Table, start: Floats, end: Floats) -> Period | None:
    """The report's dates as the lines above the header give them, if they fit the rows."""
    first, last = _stated(table, "first_day"), _stated(table, "last_day")
    texts = [f"{first} - {last}"] if first and last else []
    ranges = (line.lstrip("# ") for line in table.preamble if RANGE.search(line))
    texts += [re.sub(r"^\D*:\s*", "", line) for line in ranges]  # "Report period: ..."
    found = {parse_period(text, day_first) for text in texts for day_first in (True, False)}
    fitting = [p for p in found if p and p[0] <= end.min().item() and p[1] >= start.max().item()]
    return min(fitting, key=lambda period: period[1] - period[0], default=None)


def widen(
    table: Table, column: int, rows: Floats, start: Floats, end: Floats, reading: Reading
) -> tuple[Floats, Floats]:
    """Turn single dates into the weeks or months that their spacing shows. `rows` hold data."""
    header, days = table.header[column], np.sort(pd.unique(start[rows]))
    if days[-1] - days[0] > MAX_YEARS * 366 * DAY:
        middle = days[len(days) // 2]
        stray = days[0] if middle - days[0] > days[-1] - middle else days[-1]
        problem = f"makes the file span more than {MAX_YEARS} years, the limit. Check the year."
        raise table.refuse(rows & (start == stray), column, problem)
    if (end[rows] > start[rows]).any():
        if len(days) == 1 and end[rows].max() - days[0] >= 7 * DAY and reading.grain != "month":
            raise InputError(
                f"{table.name} has no breakdown by day or week: every row covers the whole period "
                f"from {days[0]} to {end[rows].max()}. Download it again, broken down by day."
            )
        return start, end
    grain = reading.grain or _grain(days, header)
    if grain == "month":
        month = start.astype("datetime64[M]")
        months = 1 if reading.grain else _month_step(days)
        return month.astype(start.dtype), (month + months).astype(start.dtype) - DAY
    if grain == "day":
        return start, end
    weekday = np.bincount(days.astype(int) % 7).argmax()
    behind = (start.astype(int) - weekday) % 7
    if (stray := rows & (behind != 0) & (start != days[0])).any():
        problem = "is not on the other rows' weekday. Correct it, or set `grain: day`."
        raise table.refuse(stray, column, problem)
    wording = header, re.split(r"\d", table.column(column)[rows.argmax()])[0]
    ending = any(header_is("ending", words) for words in wording)
    if (reading.date_marks or ("end" if ending else "start")) == "end":
        return start - 6 * DAY, end
    return start, start + (6 - behind) * DAY


def names_months(
    table: Table, column: int, rows: Floats, start: Floats, end: Floats, reading: Reading
) -> bool:
    """Whether the last row is a whole month or quarter by its name alone, with no last day stated."""
    latest = start.argmax()
    written = table.column(column)[np.flatnonzero(rows)[latest]]
    stated = _end_column(table, column, reading) is not None or RANGE.search(written)
    return bool(end[latest] - start[latest] >= 27 * DAY and not stated)


def _grain(days: Floats, header: str) -> str:
    if len(days) < 3 and (named := [g for g in ("week", "month") if header_is(g, header)]):
        return named[0]
    if len(days) > 1 and _month_step(days):
        return "month"
    usual = np.bincount(days.astype(int) % 7).max() / len(days)
    weekly = len(days) > 1 and usual >= 0.8 and np.median(np.diff(days).astype(int)) >= 7
    return "week" if weekly else "day"


def _month_step(days: Floats) -> int:
    """3 for the first days of consecutive quarters, 1 for monthly dates, and otherwise 0."""
    months = days.astype("datetime64[M]")
    firsts, lasts = days == months, days + DAY == months + 1
    steps = np.diff(months).astype(int)
    if len(days) > 2 and firsts.all() and (steps == 3).all():
        return 3
    same_day = len(days) > 3 and np.ptp(days - months) == 0 and (steps == 1).all()
    return int(firsts.all() or lasts.all() or same_day or len(days) == 1)


def _day_texts(table: Table, column: int) -> tuple[list[str], Floats]:
    """The distinct texts without their times of day, and each distinct cell's index into them."""
    texts = pd.Series(table.column(column).categories, dtype="str")
    codes, days = pd.factorize(texts.str.replace(TIME, "", regex=True))
    return list(days), codes.astype(np.int32)


def _end_column(table: Table, column: int, reading: Reading) -> int | None:
    if reading.end:
        return table.index(reading.end)
    headers = [plain(header) for header in table.header]
    partners = PERIOD_ENDS.get(headers[column], "").split("|")
    return next((headers.index(name) for name in partners if name and name in headers), None)


def _day_first(table: Table, column: int, days: list[str], more: list[str], how: Reading) -> bool:
    if how.date_order:
        return how.date_order == "day-first"
    readings = {first: [parse_period(t, first) for t in days + more] for first in (True, False)}
    if readings[True] == readings[False]:
        return True
    counts = {first: sum(map(bool, periods)) for first, periods in readings.items()}
    if counts[True] != counts[False]:
        return counts[True] > counts[False]
    differing = [t for t, a, b in zip(days + more, *readings.values(), strict=True) if a != b]
    if all("." in text for text in differing):  # No country writes month.day.year.
        return True
    regular = [first for first, periods in readings.items() if _is_regular(periods[: len(days)])]
    if len(regular) == 1:
        return regular[0]
    raise table.refuse(
        np.asarray(table.column(column).map(lambda t: re.sub(TIME, "", t) in differing)),
        column,
        "can be read day-first or month-first. Set `date_order: day-first` or `month-first`.",
    )


def _is_regular(periods: list[Period | None]) -> bool:
    """Whether the dates are consecutive days, weeks or calendar months."""
    days = np.unique(np.array([period[0] for period in periods if period], "datetime64[D]"))
    months = days.astype("datetime64[M]")
    monthly = (days == months).all() and (np.diff(months).astype(int) == 1).all()
    return len(days) > 2 and (monthly or set(np.diff(days).astype(int)) in ({1}, {7}))


def _counted(table: Table, days: list[str], unit: str) -> list[Period | None]:
    """Periods for a column that counts days or weeks from the report's start."""
    first = parse_period(_stated(table, "first_day") or "", day_first=True)
    if not first or unit != "day":
        raise InputError(
            f"{table.name}: the rows are numbered by {unit}, and their dates are not certain. "
            "Download it again with the Date dimension."
        )
    numbered: list[date | None] = [
        first[0] + timedelta(int(text)) if re.fullmatch(r"\d{1,4}", text) else None for text in days
    ]
    return [(day, day) if day else None for day in numbered]


def _stated(table: Table, what: str) -> str | None:
    found = (re.match(PATTERNS[what], line, re.IGNORECASE) for line in reversed(table.preamble))
    return next((match[1] for match in found if match), None)


def _as_arrays(periods: list[Period | None], codes: Floats) -> tuple[Floats, Floats]:
    pairs = np.array([period or (NO_DAY, NO_DAY) for period in periods], "datetime64[D]")
    return pairs[:, 0][codes], pairs[:, 1][codes]
