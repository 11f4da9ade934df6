"""Access to vocabulary.toml, the one place that knows platforms and languages."""

import re
import tomllib
from pathlib import Path

_DATA = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))

PATTERNS: dict[str, str] = _DATA["patterns"]
PERIOD_ENDS: dict[str, str] = _DATA["period_ends"]
ROLES: dict[str, list[str]] = _DATA["roles"]
RULED_OUT: dict[str, str] = _DATA["ruled_out"]
WORDS: dict[str, list[str]] = _DATA["words"]
SIGNS: dict[str, list[str]] = _DATA["signs"]

_MARKS = sorted([*WORDS["currencies"], *SIGNS], key=len, reverse=True)
CURRENCY_MARK = "|".join(re.sub(r"([$.])", r"\\\1", mark) for mark in _MARKS)


def plain(header: str) -> str:
    """A header in lower case, with underscores and points as spaces."""
    return " ".join(re.sub(r"[_.]", " ", header.casefold()).split())


def header_is(kind: str, header: str) -> re.Match[str] | None:
    return re.search(PATTERNS[f"{kind}_header"], plain(header))


def currency_in(header: str) -> str | None:
    """The currency code or sign that a header ends with, as "Cost (EUR)" does."""
    found = re.search(rf"[ (\[_]({CURRENCY_MARK})[)\]]?$", header, re.IGNORECASE)
    return found and (found[1].upper() if len(found[1]) == 3 else found[1])


def guess(role: str, headers: list[str]) -> list[str]:
    """The headers that match the likeliest of a role's patterns that any of them matches."""
    found = ([h for h in headers if re.search(pattern, plain(h))] for pattern in ROLES[role])
    return next(filter(None, found), [])
