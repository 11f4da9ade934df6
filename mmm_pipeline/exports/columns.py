"""A table's column as numbers, and the currency that they are in."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats

from .cell_styles import UNCALCULATED
from .numbers import NUMBER_LIKE, Numbers, parse_numbers
from .tables import Table
from .vocabulary import CURRENCY_MARK, currency_in, guess, header_is


def is_text(table: Table, index: int, rows: Floats) -> bool:
    """Whether the marked rows hold words and no numbers."""
    cells = table.column(index)
    numeric = np.asarray(cells.categories.str.match(NUMBER_LIKE))[cells.codes[rows]]
    return not numeric.any() and bool((cells[rows] != "").any())


def read_numbers(
    table: Table, index: int, rows: Floats, decimal: str | None = None, nothing: Sequence[str] = ()
) -> tuple[Floats, Numbers]:
    """Every row's number, and what each distinct cell says. The marked `rows` must be readable.

    An empty cell is NaN, and so is one that holds a word in `nothing`.
    """
    cells = table.column(index)
    numbers = parse_numbers(cells.categories, table.grid.delimiter)
    blank = numbers.blank.copy()
    if nothing:  # An accountant's dash has a currency beside it.
        blank |= (
            cells.categories.str.replace(CURRENCY_MARK, "", regex=True)
            .str.strip()
            .str.lower()
            .isin(nothing)
        )
    if (formulas := rows & np.asarray(cells == UNCALCULATED)).any():
        problem = "is a formula that was never calculated. Open the workbook in Excel and save it."
        raise table.refuse(formulas, index, problem)
    if (text := rows & ~(numbers.valid | blank)[cells.codes]).any():
        fix = "Enter its value." if nothing else "Enter the amount, or 0 if nothing ran."
        raise table.refuse(text, index, f"is not a number. {fix}")

    def marks_elsewhere() -> set[str]:
        others = (i for i in range(len(table.header)) if i != index and table.is_measure(i))
        return {mark for i in others for mark in parse_numbers(pd.Index(table.sample(i))).marks}

    values = numbers.values(decimal, marks_elsewhere)
    if (unsure := rows & (numbers.ambiguous & np.isnan(values))[cells.codes]).any():
        problem = 'has two readings. Name the decimal mark with `decimal: "."` or `decimal: ","`.'
        raise table.refuse(unsure, index, problem)
    values[blank] = np.nan
    unit = 1e6 if header_is("micros", table.header[index]) else 1
    return (values / unit)[cells.codes], numbers


def is_money(header: str, numbers: Numbers, stated: bool | None) -> bool:
    """Whether a column is money: as the file shows, or else as `stated`, or else unless it names a count."""
    if (numbers.currency != "").any() or currency_in(header) or header_is("money", header):
        return True
    counts = header_is("count", header) or header_is("counted", header)
    return bool(guess("spend", [header]) or not counts) if stated is None else stated


def currency_marks(table: Table, index: int, numbers: Numbers) -> pd.Categorical:
    """Each row's currency: from the header, else a currency column, else the number's own sign."""
    cells, signs = table.column(index), pd.Categorical(numbers.currency)
    if len(set(signs.categories) - {""}) < 2:
        if mark := currency_in(table.header[index]):
            return pd.Categorical.from_codes(np.zeros(len(cells), np.int8), [mark])
        for column, header in enumerate(table.header):
            if header_is("currency", header) and not table.is_measure(column):
                return table.column(column)
    return signs.take(cells.codes)
