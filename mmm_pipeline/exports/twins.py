"""A table that only sums up the others in its file, as a pivot sheet does its flat twin."""

import numpy as np

from mmm_pipeline.arrays import Floats
from mmm_pipeline.text import fold

from .arithmetic import PROOF, adds_up, digits
from .rows import Aside, Request, Rows

TWIN = "the same amounts in another table"
MAX_TWINS = 40


def without_twins(parts: list[Rows], request: Request) -> list[Rows]:
    """The tables whose amounts no others hold. Of two twins, the one with more detail stays."""
    kept = list(parts)
    if not request.amounts or not 1 < len(parts) <= MAX_TWINS:
        return kept
    for part in sorted(parts, key=lambda p: (len(p.start), len(p.labels), -len(p.set_aside))):
        others = [other for other in kept if other is not part]
        choices = [[other] for other in others] + [others] * (len(others) > 1)
        if any(_sums_up(part, some, request) for some in choices):
            kept = others
            amounts = {name: float(np.nansum(part.values[name])) for name in request.amounts}
            entry = Aside(TWIN, int(part.lines[0]), len(part.start), amounts)
            kept[0].set_aside += [*part.set_aside, entry]
    return kept


def _sums_up(part: Rows, others: list[Rows], request: Request) -> bool:
    """Whether each of a table's periods has the sum of the other tables' rows that start in it."""
    if part.covers[0] > max(o.covers[1] for o in others) or part.covers[1] < min(
        o.covers[0] for o in others
    ):
        return False
    first, period = np.unique(part.start, return_inverse=True)
    last = first.copy()
    last[period] = part.end
    start = np.concatenate([other.start for other in others])
    place = np.searchsorted(first, start, "right") - 1
    inside = (place >= 0) & (start <= last[place])
    evidence = 0.0
    for name in request.amounts:
        theirs: Floats = np.nan_to_num(np.concatenate([other.values[name] for other in others]))
        totals = np.bincount(period, np.nan_to_num(part.values[name]))
        sums, counts = (np.bincount(place[inside], w, len(first)) for w in (theirs[inside], None))
        if not adds_up(totals, sums, counts).all():
            return False
        evidence += digits(totals)
    # Sheets for two regions may plan the same amounts; their labels then tell them apart.
    named: dict[str, set[str]] = {}
    for other in others:
        for header, cells in other.labels.items():
            named.setdefault(fold(header), set()).update(cells.unique())
    shared = [
        bool(named[fold(h)] & set(c.unique())) for h, c in part.labels.items() if fold(h) in named
    ]
    unequal = any(len(other.labels) != len(part.labels) for other in others)
    return all(shared) and (evidence >= PROOF or unequal)
