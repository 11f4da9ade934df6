"""Finding the series of a table that are sums of some of its other series."""

import numpy as np

from mmm_pipeline.arrays import Floats

from .arithmetic import PROOF, Hint, adds_up, digits

MAX_SOLVED = 30
MAX_PARTS = 300


def sums_of_series(matrix: Floats, hints: Floats) -> tuple[list[int], list[int]]:
    """The columns of dates × series that add up others, and those named as totals that nearly do.

    A subtotal usually stands next to its parts. For one that does not, a regression without
    negative weights on the smaller series gives a weight of 1 to each part, and 0 to the rest.
    """
    subsets = {series: [parts] for series, parts in _neighbours(matrix)}
    for series in _suspects(matrix, hints):
        subsets.setdefault(series, []).append(_regressed(matrix, series))
    exact: list[int] = []
    near = []
    for series in sorted(subsets):
        total = matrix[:, series]
        for subset in subsets[series]:
            parts = matrix[:, subset[matrix[:, subset].any(axis=0)]]
            if not parts.size or (
                parts.shape[1] == 1
                and (hints[series] <= hints[subset].max() or hints[series] < Hint.NAME)
            ):
                continue
            sums = parts.sum(axis=1)
            if adds_up(total, sums, parts.shape[1]).all() and _is_no_accident(
                total, parts, hints[series]
            ):
                exact.append(series)
                break
            close = np.abs(total - sums).sum() < 0.03 * np.abs(total).sum()
            if hints[series] == Hint.NAME and close and digits(total) > 2 * PROOF:
                near.append(series)
    return exact, [series for series in near if series not in exact]


def _is_no_accident(total: Floats, parts: Floats, hint: int) -> bool:
    """Among many series, some add up by chance; and so do budgets that are split 30/20/10."""
    if hint == Hint.NAME:
        return True
    joint = np.count_nonzero(parts, axis=1) > 1
    if digits(total[joint]) < (1 if hint else 2) * PROOF:
        return False
    shares = parts[total != 0] / total[total != 0, None]
    return bool(hint or np.ptp(shares, axis=0).max() > 0.005)


def _neighbours(matrix: Floats) -> list[tuple[int, Floats]]:
    """Each series that is the sum of a run of those just before or after it, with that run."""
    found = []
    for order in (np.arange(matrix.shape[1]), np.arange(matrix.shape[1])[::-1]):
        columns, places = matrix[:, order], np.arange(len(order))
        before = columns.cumsum(axis=1) - columns
        sizes = before.sum(axis=0)
        target = sizes - columns.sum(axis=0)
        above = np.searchsorted(sizes, target).clip(1, len(sizes) - 1)
        first = above - (target - sizes[above - 1] < sizes[above] - target)
        fits = adds_up(columns, before - before[:, first], np.abs(places - first)).all(axis=0)
        found += [
            (int(order[n]), order[first[n] : n]) for n in np.flatnonzero(fits & (first < places))
        ]
    return found


def _suspects(matrix: Floats, hints: Floats) -> list[int]:
    """The series worth a regression: the hinted, and the largest that the smaller ones explain."""
    dates, count = matrix.shape
    sizes = np.linalg.norm(matrix, axis=0)
    order = np.argsort(np.abs(matrix).sum(axis=0))
    explained = np.full(count, count <= MAX_PARTS)
    if count < dates:
        residuals = np.abs(np.diag(np.linalg.qr(matrix[:, order], mode="r")))
        explained[order] = residuals < 0.005 * sizes[order]
    largest = [int(series) for series in order[::-1] if sizes[series]]
    hinted = sorted((series for series in largest if hints[series]), key=lambda n: -hints[n])
    return list(
        {*hinted[:MAX_SOLVED], *[series for series in largest if explained[series]][:MAX_SOLVED]}
    )


def _regressed(matrix: Floats, series: int) -> Floats:
    total = matrix[:, series]
    smaller = (matrix <= 1.03 * np.abs(total)[:, None] + 1).mean(axis=0) >= 0.9
    smaller[series] = False
    columns = np.flatnonzero(smaller & matrix.any(axis=0))[:MAX_PARTS]
    if not len(columns):
        return columns
    from scipy.optimize import nnls

    try:
        return columns[nnls(matrix[:, columns], total)[0] > 0.5]
    except RuntimeError:  # It did not converge, so no subset stands out.
        return columns[:0]
