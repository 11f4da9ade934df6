"""Dates and ranges of dates as platforms and spreadsheets write them."""

import calendar
import functools
import re
from datetime import date, timedelta

from .vocabulary import WORDS

type Period = tuple[date, date]

TIME = (
    r"[T,\s]+\d{1,2}:\d\d(:\d\d([.,]\d+)?)?(\s*[AaPp][Mm])?"
    r"(\s*\(?(Z|UTC|GMT))?(\s*\(?[-+]\d\d?(:?\d\d)?)?\)?"
)
WEEK_NUMBER = r"(?:week|wk|w|kw|cw|woche|semaine|semana)\.? ?\d\d?"
RANGE = re.compile(rf"\s+(?:-|{'|'.join(WORDS['range'])})\s+|\s*[–—~]\s*|(?<=\d{{8}})-(?=\d{{8}})")
EXCEL_EPOCH, UNIX_EPOCH = date(1899, 12, 30), date(1970, 1, 1)
YEARS = range(1970, 2101)


def parse_period(text: str, day_first: bool) -> Period | None:
    """The first and last day that a text names, or None. A time of day is ignored."""
    text = re.sub(TIME, "", text).casefold().lstrip("'")
    # Beside dates, a week's number adds nothing: "Sep 9, 2024 to Sep 15, 2024 (Week 37)".
    text = re.sub(rf"\s*\({WEEK_NUMBER}[\d, ]*\)$|^{WEEK_NUMBER}\s*[:(]\s*(?=.{{8}})|\)$", "", text)
    text = re.sub(rf"^({WEEK_NUMBER})[-/, ]+(\d{{4}})$", r"\2 \1", text)
    parts = RANGE.split(text)
    try:
        if len(parts) == 1:
            period = _single(parts[0], day_first)
        else:
            period = _range(parts, day_first) if len(parts) == 2 else None
    except (ValueError, OverflowError):
        return None
    return period if period and period[0].year in YEARS and period[0] <= period[1] else None


def month_of(year: int, month: int, count: int = 1) -> Period:
    last = month + count - 1
    return date(year, month, 1), date(year, last, calendar.monthrange(year, last)[1])


def _range(parts: list[str], day_first: bool) -> Period | None:
    """The start may leave out what it shares with the end, as in "Jan 5 - Jan 11, 2026"."""
    if not (last := _single(parts[1], day_first)):
        return None
    end = last[1]
    for shared in ("", f" {end.year}", f" {end.year - 1}", f" {end:%b} {end.year}".lower()):
        whole = shared or re.search(r"\d{4}|\d+\W+\w+\W+\d+", parts[0])
        first = _single(parts[0] + shared, day_first) if whole else None
        if first and first[0] <= end and not (shared and first[0] != first[1] and last[0] == end):
            return first[0], end
    return None


def _single(text: str, day_first: bool) -> Period | None:
    if re.fullmatch(r"\d+([.,]\d+)?(e\+\d+)?", text) and not re.fullmatch(r"\d\d?\.\d{4}", text):
        return _from_number(text)
    if week := re.fullmatch(rf"(\d{{4}})[-, ]*({WEEK_NUMBER})", text):
        monday = date.fromisocalendar(int(week[1]), int(re.sub(r"\D", "", week[2])), 1)
        return monday, monday + timedelta(6)
    if quarter := re.fullmatch(r"q([1-4])[-/ ]?(\d{4})|(\d{4})[-/ ]?q([1-4])", text):
        return month_of(int(quarter[2] or quarter[3]), 3 * int(quarter[1] or quarter[4]) - 2, 3)
    words = re.findall(r"[^\W\d_]+", text)
    if not all(month_number(word) or _is_filler(word) for word in words):
        return None
    # "mar" starts a month and a weekday; where both are written, the weekday comes first.
    months = [month for word in words if (month := month_number(word))]
    digits = re.findall(r"\d+", text)
    numbers = [int(number) for number in digits]
    if len(digits) + bool(months) == 2:
        return _whole_month(digits, months)
    if len(digits) + bool(months) != 3:
        return None
    if len(digits[0]) == 4:
        day = date(numbers[0], months[-1] if months else numbers[1], numbers[-1])
    elif len(digits[-1]) not in (2, 4):
        return None
    elif months:
        day = date(_year(numbers[1]), months[-1], numbers[0])
    else:
        day = date(_year(numbers[2]), numbers[day_first], numbers[not day_first])
    return day, day


def _whole_month(digits: list[str], months: list[int]) -> Period | None:
    if months:
        return month_of(int(digits[0]), months[-1]) if len(digits[0]) == 4 else None
    month, year = sorted(digits, key=len)
    return month_of(int(year), int(month)) if len(year) == 4 else None


def _from_number(text: str) -> Period | None:
    number = float(text.replace(",", "."))
    whole = str(int(number))
    if len(whole) == 5 and 25_569 < number < 73_000:
        day = EXCEL_EPOCH + timedelta(int(number))
    elif len(whole) == 6:
        return month_of(int(whole[:4]), int(whole[4:]))
    elif len(whole) in (8, 10, 12, 14) and whole.startswith("20"):
        day = date(int(whole[:4]), int(whole[4:6]), int(whole[6:8]))
    elif len(whole) in (10, 13, 16):
        day = UNIX_EPOCH + timedelta(int(whole[:10]) // 86_400)
    else:
        return None
    return day, day


def _year(number: int) -> int:
    return number + 2000 if number < 100 else number


@functools.cache
def month_number(word: str) -> int | None:
    """The month that a word in lower case names or abbreviates, from 1 to 12."""
    found = [
        number
        for number, names in enumerate(WORDS["months"], start=1)
        if len(word) >= 3 and any(name.startswith(word) for name in names.split())
    ]
    return found[0] if len(found) == 1 else None


@functools.cache
def _is_filler(word: str) -> bool:
    return any(f == word or (len(word) > 1 and f.startswith(word)) for f in WORDS["date_filler"])
