"""An amount that is repeated on several rows, as a nation's spend is on each product's."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError
from mmm_pipeline.spec.sources import Reading

from .labels import follows_date, hashed, sample_of_dates
from .rows import Rows
from .vocabulary import guess, header_is

MIN_DATES = 3


def repeats(
    part: Rows, column: str, keep: Floats, reading: Reading, geo: str | None = None
) -> Floats:
    """Which of the rows in `keep` only repeat an amount that another row has.

    That is certain where the rows divide something else: spend on the rows of products, or revenue
    on the rows of campaigns. Equal amounts may otherwise be an even split, which the spec must say.
    """
    values, found = np.asarray(part.values[column]), np.zeros_like(keep)
    live = keep & (np.abs(values) > 0)
    if reading.repeated_amounts == "sum" or part.table.merged(part.table.index(column)) is not None:
        return found
    sample = sample_of_dates(part.start, keep & ~np.isnan(values))
    for group, across in _groupings(part, sample):
        amounts = (
            pd.Series(values[sample])
            .groupby(_keys(part, group, sample))
            .agg(["min", "max", "size"])
        )
        amounts = amounts[(amounts["size"] > 1) & ((amounts["min"] != 0) | (amounts["max"] != 0))]
        same = amounts["min"] == amounts["max"]
        if (
            len(amounts) < MIN_DATES
            or same.mean() < 0.9
            or 2 * amounts["size"].sum() < live[sample].sum()
        ):
            continue
        certain = same.all() and _divides_something_else(part, column, group, across, sample)
        if not (certain or reading.repeated_amounts or amounts["max"].nunique() >= MIN_DATES):
            return found  # Equal, steady budgets.
        if geo and part.table.header[part.table.index(geo)] in across:
            raise _unsure(
                part,
                column,
                live,
                geo,
                "If it is a national amount, give it a source of its own with `repeated_amounts: once` "
                "and no `geo`. If each has its own, set `repeated_amounts: sum`.",
            )
        if not (certain or reading.repeated_amounts):
            fix = "Set `repeated_amounts: once` if it is one amount, or `sum` if each has its own."
            raise _unsure(part, column, live, across[0], fix)
        rows = np.flatnonzero(live)
        found[rows] = pd.DataFrame(
            {"key": _keys(part, group, rows), "amount": values[rows]}
        ).duplicated()
        break
    return found


def _groupings(part: Rows, sample: Floats) -> Iterator[tuple[list[str], list[str]]]:
    """Labels within which an amount might be repeated, and the labels that it is repeated across."""
    labels = [
        h
        for h, cells in part.labels.items()
        if len(sample) and not follows_date(cells[sample], part.start[sample])
    ][:8]
    singles = [(header,) for header in labels]
    all_but_one = [tuple(other for other in labels if other != header) for header in labels]
    for group in dict.fromkeys([(), *singles, *all_but_one]):
        if across := [header for header in labels if header not in group]:
            yield list(group), across


def _keys(part: Rows, group: list[str], rows: Floats) -> Floats:
    keys = hashed((part.labels[header][rows] for header in group), len(rows))
    return keys + part.start[rows].view(np.uint64)


def _divides_something_else(
    part: Rows, column: str, group: list[str], across: list[str], sample: Floats
) -> bool:
    header = [name for name in part.table.header if name and name not in part.labels]
    media = [bool(header_is("campaign", name) or guess("channel", [name])) for name in across]
    if guess("kpi", [column]):
        others = guess("spend", header) if any(media) else []
    else:
        others = (
            guess("kpi", header)
            if not any(media) and any(header_is("product", name) for name in across)
            else []
        )
    keys = _keys(part, group, sample)
    cells = (
        part.table.column(part.table.header.index(name)).codes[part.kept][sample] for name in others
    )
    return any((pd.Series(codes).groupby(keys).nunique() > 1).mean() > 0.5 for codes in cells)


def _unsure(part: Rows, column: str, rows: Floats, across: str, fix: str) -> InputError:
    first = np.arange(len(rows)) == rows.argmax()
    return part.refuse(first, column, f"is repeated: every {across} has the same amount. {fix}")
