"""Numbers, dates and codes as people write them, for the report and the command line alike."""

import math
import re
from collections.abc import Iterable
from datetime import date
from typing import Any

MISSING = "–"
VERDICTS = {
    "pass": "It passed every check.",
    "review": "Usable, but read the points to review first.",
    "fail": "Do not act on these numbers.",
}
MOST_DECIMALS = 9
"""Anything smaller is the rounding error of a sum, and is shown as 0."""
PLAIN_WORDS = {
    "tbr": "time-based regression",
    "structural": "structural time series",
    "sarima": "seasonal ARIMA",
    "before_after": "before against after",
}
ORIGINS = {
    "supplied": "From your plan",
    "seasonal_naive": "In the usual pattern",
    "carry_last": "As in the last week",
    "zero": "Switched off",
    "stopped": "Stopped",
    "kept": "Kept where it is",
    "forecast": "Forecast, with its uncertainty",
}
"""Where a forecast took future values from, by `filled_by`."""
BOUNDS = {"min": "at its lower limit", "max": "at its upper limit", "stopped": "has stopped"}
"""What holds a line of the budget plan back, by `at_bound`."""


def magnitude(size: float) -> tuple[float, str]:
    """The unit in which an amount of this size is written, and its suffix."""
    units = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))
    return next((unit for unit in units if size >= unit[0]), (1, ""))


def number(value: Any, signed: bool = False) -> str:
    """Three significant digits, with k, M, B or T for large amounts and never an exponent."""
    if value is None or not math.isfinite(value):
        return MISSING
    size = abs(float(f"{round(value, MOST_DECIMALS):.3g}"))
    unit, suffix = magnitude(size)
    digits = min(max(2 - math.floor(math.log10(size / unit)), 0), MOST_DECIMALS) if size else 0
    return f"{value / unit:{'+' if signed and size else ''}z,.{digits}f}{suffix}"


def trimmed(value: Any) -> str:
    """As `number`, without zeros at the end of the decimals: for counts and thresholds."""
    return re.sub(r"(\.\d*?[1-9])0+(?!\d)|\.0+(?!\d)", r"\1", number(value))


def percent(share: Any, signed: bool = False) -> str:
    """A fraction in percent, with one decimal below 10%."""
    if share is None or not math.isfinite(share):
        return MISSING
    if not round(share, 3):
        return "0%"
    return f"{share:{'+' if signed else ''},.{int(abs(round(share, 3)) < 0.1)}%}"


def chance(probability: float) -> str:
    """A probability that never claims certainty."""
    if probability > 0.99 or probability < 0.01:
        return "over 99%" if probability > 0.5 else "under 1%"
    return f"{probability:.0%}"


def interval(row: Any, name: str, signed: bool = False) -> str:
    """The 90% range that a table's row holds in the columns `name`_q05 and `name`_q95."""
    return f"{number(row[f'{name}_q05'], signed)} to {number(row[f'{name}_q95'], signed)}"


def day(when: date) -> str:
    return f"{when.day} {when:%b %Y}"


def days(first: date, last: date) -> str:
    return f"{day(first)} to {day(last)}"


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], most: int = 8) -> str:
    """Such as "a, b and c". Beyond `most` names, the rest are counted."""
    shown = list(names)
    if len(shown) > most + 1:
        shown[most:] = [f"{len(shown) - most} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def plain(code: str) -> str:
    """One of the tables' own codes in words. Users' names never pass through here."""
    return PLAIN_WORDS.get(code, code.replace("_", " "))


def without_exponents(message: str) -> str:
    """A check's message with figures such as 1.2e+04 written as `number` writes them."""
    return re.sub(r"(?<=\s)-?\d(\.\d+)?e[-+]\d\d\b", lambda hit: number(float(hit[0])), message)
