"""What is particular to the rows of a KPI: repeats, holes, and orders that were taken back."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.exports.labels import hashed, says
from mmm_pipeline.exports.tables import DATE_LIKE
from mmm_pipeline.exports.vocabulary import header_is

from .downloads import Block
from .findings import Finding


def refuse_stray_repeats(block: Block, column: str, geos: pd.Categorical) -> None:
    """Where nearly every date has one KPI row, a second is a duplicate whatever its labels say."""
    if block.source.repeated_rows == "sum" or block.is_ledger:
        return
    rows = block.used & (np.abs(np.asarray(block.rows.values[column])) > 0)
    keys = pd.Series(block.start[rows] * len(geos.categories) + geos.codes[rows])
    repeated = np.zeros_like(rows)
    repeated[rows] = keys.duplicated()
    if 0 < repeated.sum() < 0.05 * rows.sum():
        problem = "appears twice, while other dates appear once. Delete the duplicate."
        raise block.rows.refuse(repeated, block.source.date, problem)


def holes(block: Block, column: str) -> Floats:
    """The rows without a value in a series that has values, such as a dash for one of several stores.

    The sum of the other rows of that day is then not the KPI. An order's further lines are no holes.
    """
    empty = block.used & np.isnan(np.asarray(block.rows.values[column]))
    if not empty.any() or block.source.missing == "zero" or block.is_ledger:
        return np.zeros_like(empty)
    labels = (
        c
        for c in block.rows.labels.values()
        if c.categories[:200].str.match(DATE_LIKE).mean() < 0.5
    )
    series = hashed(labels, len(empty))
    days, filled = series + block.start.view(np.uint64), block.used & ~empty
    return empty & np.isin(series, series[filled]) & ~np.isin(days, days[filled])


def orders_taken_back(block: Block, column: str) -> Iterator[Finding]:
    """Cancelled and refunded orders count as they were placed, which the user should know."""
    values, rows = (
        np.nan_to_num(np.asarray(block.rows.values[column])),
        block.used & ~block.replaced,
    )
    taken_back, rules = np.zeros_like(rows), []
    for header, cells in block.rows.labels.items():
        if header_is("cancelled", header):
            marked, patterns = np.asarray(cells != ""), '"2*"'
        elif header_is("status", header):
            marked = says("taken_back", cells)
            patterns = f"[{', '.join(cells[marked & rows].unique())}]"
        else:
            continue
        if (marked := marked & rows & (values != 0)).any():
            taken_back |= marked
            rules.append(f"{header}: {patterns}")
    if taken_back.any():
        amount = values[taken_back].sum()
        text = (
            f"{block.file}: {taken_back.sum():,} cancelled or refunded orders count in full, on the day "
            f"they were placed: {amount:,.2f} of {column}. To leave them out, set "
            f"`exclude: {{{', '.join(rules)}}}`."
        )
        yield Finding("cells", text, abs(amount) / np.abs(values[rows]).sum())
