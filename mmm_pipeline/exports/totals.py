"""Telling total rows from campaigns. A name is a hint, and the arithmetic decides."""

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats

from .arithmetic import adds_up
from .tables import Table
from .vocabulary import PATTERNS, WORDS

NO_LABEL = ["", *WORDS["dashes"]]


def says(kind: str, cells: pd.Categorical) -> Floats:
    """Which cells hold the vocabulary's pattern of that name."""
    texts = pd.Series(cells.categories, dtype="str")
    return texts.str.match(f".*(?:{PATTERNS[kind]})", case=False).to_numpy()[cells.codes]


def dated_totals(
    table: Table, labels: dict[int, pd.Categorical], start: Floats, end: Floats, amounts: Floats
) -> Floats:
    """Which dated rows sum up others. `amounts` is NaN for rows that hold no data."""
    live = ~np.isnan(amounts)
    totals, suspects = np.zeros_like(live), np.zeros_like(live)
    vague = {}
    for index, cells in labels.items():
        totals |= live & says("platform_total", cells)
        # A label is vague if it sounds like a total, or is missing where most rows have one.
        blank = cells.isin(NO_LABEL)
        vague[index] = says("total_word", cells) | (blank & (blank[live].mean() < 0.5))
        suspects |= live & vague[index]

    rest = live & ~totals
    if rest.sum() > 2:
        spans_all = (start == start[rest].min()) & (end == end[rest].max())
        whole = rest & (suspects | spans_all) & (amounts != 0)
        whole[whole] = adds_up(amounts[whole], amounts[rest].sum() - amounts[whole], rest.sum())
        totals |= whole

    # Rows with the same vague labels stand or fall together, so that one coincidence proves nothing.
    places = np.flatnonzero(suspects & ~totals)
    kinds = pd.DataFrame(
        {i: np.where(v[places], labels[i].codes[places], -1) for i, v in vague.items()}
    )
    groups = kinds.groupby(list(vague)).indices.values() if len(places) else ()
    for members in sorted(groups, key=len, reverse=True):
        rows = places[members]
        hidden = [i for i in labels if vague[i][rows[0]] or labels[i][rows].isin(NO_LABEL).all()]
        named = [i for i in hidden if says("bare_total", labels[i][rows[:1]])[0]]
        others = live & ~totals
        for index in hidden:
            others &= ~says("bare_total", labels[index])
        others[rows] = False
        keys = [start.view(int), *(labels[i].codes for i in labels if i not in hidden)]
        parts, counts = _sums_beside(keys, amounts, others, rows)
        agree = adds_up(amounts[rows], parts, counts)
        if agree.all() and (named or counts.max() > 1):
            totals[rows] = True
        elif named and counts.max() > 1 and (amounts[rows] >= 0.98 * parts).mean() > 0.9:
            raise table.refuse(
                np.isin(np.arange(len(live)), rows[~agree]),
                named[0],
                "looks like a total, but the other rows do not add up to it. Delete such rows, "
                "or rename the campaign.",
            )
    return totals


def _sums_beside(
    keys: list[Floats], amounts: Floats, others: Floats, rows: Floats
) -> tuple[Floats, Floats]:
    """For each of `rows`, the sum and number of the `others` that share its keys.

    A few dates are enough to clear a real campaign, which spares a pass over a large file.
    """
    for dates in (np.unique(keys[0][rows])[:3], keys[0][rows]):
        near = others & np.isin(keys[0], dates)
        frame = pd.DataFrame({n: key[near] for n, key in enumerate(keys)}).assign(x=amounts[near])
        by = list(range(len(keys)))
        sums = frame.groupby(by)["x"].agg(["sum", "size"]).reset_index()
        found = pd.DataFrame({n: key[rows] for n, key in enumerate(keys)}).merge(sums, "left", by)
        if (amounts[rows] < 0.5 * found["sum"]).any():
            break
    return found["sum"].fillna(0).to_numpy(), found["size"].fillna(0).to_numpy()
