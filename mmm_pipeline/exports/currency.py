"""Which currencies amounts are in, and what converts them."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError

from .rows import Rows
from .vocabulary import SIGNS, WORDS


def meanings(mark: str) -> set[str]:
    """The currency codes that a sign or code may stand for."""
    return set(SIGNS.get(mark, [mark.upper()]))


def marks_used(part: Rows, column: str) -> dict[str, Floats]:
    """Each currency sign or code beside an amount that is not zero, and the rows that have it."""
    cells, nonzero = part.currencies[column], np.abs(np.asarray(part.values[column])) > 0
    present = cells.categories[pd.unique(cells.codes[nonzero])]
    return {m: np.asarray(cells == m) & nonzero for m in present if m and m not in WORDS["dashes"]}


def one_currency(columns: Sequence[tuple[Rows, str]]) -> None:
    """Refuse amounts that cannot all be in the same currency."""
    possible: set[str] = set()
    for part, column in columns:
        for mark, rows in marks_used(part, column).items():
            if possible and not possible & meanings(mark):
                raise part.refuse(
                    rows,
                    column,
                    f"is in {mark}, but other amounts are in {'/'.join(sorted(possible)[:3])}. "
                    "To mix currencies, give `panel.currency` and `panel.rates`.",
                )
            possible = possible & meanings(mark) or meanings(mark)


def conversion(
    part: Rows, column: str, own: str | None, target: str, rates: Mapping[str, float]
) -> Floats:
    """Each row's factor into the `target` currency. `own` is for rows that name none."""
    known = {**rates, target: 1.0}
    if own and own not in known:
        raise InputError(f"{part.table.name} is in {own}. Add its rate to `panel.rates`.")
    factors = np.full(len(part.start), known[own or target])
    for mark, rows in marks_used(part, column).items():
        codes = [own] if own in meanings(mark) else sorted(meanings(mark) & known.keys())
        if len(codes) != 1:
            fix = "Set the source's `currency`." if codes else "Add its rate to `panel.rates`."
            raise part.refuse(rows, column, f"is in the currency {mark}, not {target}. {fix}")
        factors[rows] = known[codes[0]]
    return factors
