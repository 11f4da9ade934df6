"""Names and summaries for arrays of draws."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]


def summary(name: str, draws: Floats) -> dict[str, Any]:
    """The mean and the central 90% interval over the first axis, as flat table columns."""
    low, high = np.quantile(draws, [0.05, 0.95], axis=0)
    columns = {f"{name}_mean": draws.mean(axis=0), f"{name}_q05": low, f"{name}_q95": high}
    return {key: value.ravel() if value.ndim else float(value) for key, value in columns.items()}


def evenly(count: int, most: int) -> Floats:
    """Up to `most` evenly spaced indices below `count`."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def times(stack: Floats, matrix: Floats) -> Floats:
    """`stack @ matrix` as one matrix product, which is far faster than a product per draw."""
    rows = stack.reshape(int(np.prod(stack.shape[:-1])), stack.shape[-1])
    return (rows @ matrix).reshape(*stack.shape[:-1], matrix.shape[1])
