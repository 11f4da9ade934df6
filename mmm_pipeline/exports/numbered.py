"""Periods that are numbered, not dated: a week or month beside its year, and fiscal weeks."""

import re

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats

from .dates import month_number
from .tables import Table
from .vocabulary import PATTERNS, header_is

NUMBER = r"(?i)(?:w|wk|week|kw|cw|semana|semaine|m|q)?\.? ?(\d\d?)(?:\.0)?"
YEAR = r"((?:19|20)\d\d)(?:\.0)?"
FISCAL = (
    "is a fiscal period, whose dates depend on your company's calendar. Add a column with each "
    "period's first day, such as 2026-03-02, and name that as `date`."
)


def refuse_fiscal(table: Table, column: int, days: list[str], codes: Floats) -> None:
    """Week 1 of a fiscal year may start on any day. `days` are the column's distinct texts."""
    beside = [i for i, header in enumerate(table.header) if header_is("year", header)]
    headed = any(header_is("fiscal", table.header[i]) for i in (column, *beside))

    def is_fiscal(text: str) -> bool:
        numbered = _number(text) or re.fullmatch(r"(?i)p\d.*|20\d\d[-/ ]?[wpq]?\d\d?", text)
        return bool(re.match(PATTERNS["fiscal_period"], text, re.I) or (headed and numbered))

    fiscal = [is_fiscal(text) for text in days]
    if (rows := np.array(fiscal)[codes] & (table.filled > 1)).sum() > len(codes) / 2:
        raise table.refuse(rows, column, FISCAL)


def with_year(table: Table, column: int) -> tuple[list[str], Floats] | None:
    """Texts such as 2026w9 or 2026-3 and each row's index into them, if the year has its own column.

    Weeks are ISO weeks, which start on a Monday.
    """

    def find(unit: str) -> int | None:
        return next((i for i, header in enumerate(table.header) if header_is(unit, header)), None)

    year, month = find("year"), find("month")
    if year is None:
        return None
    if column == year:
        column = next((i for i in (find("week"), month) if i is not None), year)
    units = ("week", "month", "quarter", "day")
    unit = next((u for u in units if header_is(u, table.header[column])), None)
    sample = table.sample(column).drop_duplicates()
    if not unit or 2 * sum(bool(_number(text)) for text in sample) <= len(sample):
        return None
    if unit == "day" and month is None:
        return None
    parts = [year, *([month] if unit == "day" and month is not None else []), column]
    codes, distinct = pd.MultiIndex.from_arrays([table.column(i) for i in parts]).factorize()
    joint = {"week": "w", "quarter": "q"}.get(unit, "-")
    texts = []
    for first, *rest in distinct:
        written, numbers = re.fullmatch(YEAR, first), [_number(text) for text in rest]
        texts.append(joint.join([written[1], *numbers]) if written and all(numbers) else "")
    if unit == "week" and (wrong := np.array([_is_no_iso_week(t) for t in texts])[codes]).any():
        problem = "is not an ISO week of its year. If these are fiscal or US weeks, add a column "
        raise table.refuse(
            wrong, column, problem + "with each week's first day, and name it as `date`."
        )
    return texts, codes


def _number(text: str) -> str:
    if found := re.fullmatch(NUMBER, text):
        return found[1]
    return str(month_number(text.casefold().rstrip(".")) or "")


def _is_no_iso_week(text: str) -> bool:
    year, _, week = text.partition("w")
    return bool(text) and not 1 <= int(week) <= pd.Timestamp(int(year), 12, 28).week
