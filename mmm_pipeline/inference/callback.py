"""The compiled code around a model's graph: reading its arrays, and changing coordinates.

The sampler hands a callback one address. Here that is a table with a row for each array: its
address, then its sizes. A parameter's row holds its place in the point instead of an address.
"""

from typing import Any

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic

from mmm_pipeline.arrays import Floats

from .jit import inner

ROW = 4
"""The length of a row of the table, which allows three dimensions."""
ORIGIN, STARTS, COLUMNS, ENTRIES, KEPT, FIRST_INPUT = range(6)
"""The first rows: the change of coordinates as a sparse matrix, and room for the named values."""
NOT_FINITE = 3
"""nutpie counts a positive code as a divergence, and carries on."""


def _as_pointer(_typing: Any, address: Any) -> Any:
    def convert(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], cgutils.voidptr_t)

    return numba.types.voidptr(address), convert


address_as_void_pointer: Any = intrinsic(_as_pointer)


@inner
def _floats(table: Floats, row: int) -> Floats:
    return numba.carray(address_as_void_pointer(table[row, 0]), table[row, 1], np.float64)


@inner
def _indices(table: Floats, row: int) -> Floats:
    return numba.carray(address_as_void_pointer(table[row, 0]), table[row, 1], np.uint64)


@inner
def place(table: Floats, position: Floats) -> Floats:
    """The point that the sampler's position stands for: origin + matrix @ position."""
    point, starts = _floats(table, ORIGIN).copy(), _indices(table, STARTS)
    columns, entries = _indices(table, COLUMNS), _floats(table, ENTRIES)
    for i in range(len(point)):
        total = 0.0
        for n in range(starts[i], starts[i + 1]):
            total += entries[n] * position[columns[n]]
        point[i] += total
    return point


@inner
def pull_back(table: Floats, by_point: Floats, by_position: Floats) -> float:
    """Fill the gradient by position from that by point, and return the latter's sum."""
    starts, columns = _indices(table, STARTS), _indices(table, COLUMNS)
    entries, total = _floats(table, ENTRIES), 0.0
    by_position[:] = 0.0
    for i in range(len(by_point)):
        total += by_point[i]
        for n in range(starts[i], starts[i + 1]):
            by_position[columns[n]] += entries[n] * by_point[i]
    return total


@inner
def append(values: Floats, target: Floats, start: int) -> int:
    """Copy an array of any shape into `target` from `start`, and return where it ends."""
    for value in values.flat:
        target[start] = value
        start += 1
    return start


def callback_source(parameters: list[int], inputs: list[tuple[int, str]], kept: int) -> str:
    """The source of a nutpie callback around a function called `graph`.

    `graph` takes parameters of these ranks, then inputs of these ranks and types. It returns the
    log density, the gradient by each parameter, and `kept` more arrays.
    """

    def shape(row: int, rank: int) -> str:
        return f"({''.join(f'table[{row}, {1 + axis}], ' for axis in range(rank))})"

    arguments = [
        f"carray(pointer(point.ctypes.data + 8 * table[{row}, 0]), {shape(row, rank)}, np.float64)"
        for row, rank in enumerate(parameters, FIRST_INPUT + len(inputs))
    ]
    arguments += [
        f"carray(pointer(table[{row}, 0]), {shape(row, rank)}, np.{dtype})"
        for row, (rank, dtype) in enumerate(inputs, FIRST_INPUT)
    ]
    outputs = range(1, 1 + len(parameters) + kept)
    lines = [
        "def callback(size, position, gradient, value, address):",
        "    value[0] = np.nan",
        f"    table = carray(address, ({FIRST_INPUT + len(arguments)}, {ROW}))",
        "    point = place(table, carray(position, size))",
        f"    out = graph({', '.join(arguments)})",
        "    by_point, end = np.empty_like(point), 0",
        *(f"    end = append(out[{n}], by_point, end)" for n in outputs[: len(parameters)]),
        f"    if table[{KEPT}, 1]:",
        f"        kept, end = floats(table, {KEPT}), 0",
        *(f"        end = append(out[{n}], kept, end)" for n in outputs[len(parameters) :]),
        "    value[0] = out[0].item()",
        # The graph reads the point through raw addresses, so it must be in use until here.
        "    total = value[0] + pull_back(table, by_point, carray(gradient, size)) + point[0]",
        f"    return 0 if np.isfinite(total) else {NOT_FINITE}",
    ]
    return "\n".join(lines)


def compile_callback(source: str, graph: Any) -> Any:
    """The Numba C function for `callback_source`, around a compiled `graph`."""
    names = {"np": np, "carray": numba.carray, "pointer": address_as_void_pointer, "graph": graph}
    names |= {"place": place, "pull_back": pull_back, "append": append, "floats": _floats}
    exec(source, names)
    size, floats = numba.int64, numba.types.CPointer(numba.float64)
    signature = size(size, floats, floats, floats, numba.types.CPointer(size))
    return numba.cfunc(signature, error_model="numpy")(names["callback"])
