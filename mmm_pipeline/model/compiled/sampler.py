"""Running nutpie on the compiled density."""

import functools
from typing import Any

import numba
import numpy as np
import nutpie
from numba import types
from nutpie.compile_pymc import CompiledPyMCModel
from scipy import sparse

from mmm_pipeline.arrays import Floats

from .density import log_density
from .jit import c_function, inner
from .layout import Constants, field, pack, unpack

NOT_FINITE = 3  # nutpie counts a positive code as a divergence, and carries on.
ORIGIN, STARTS, COLUMNS, ENTRIES = range(len(Constants._fields), len(Constants._fields) + 4)


@inner
def _place(buffer: Floats, position: Floats, point: Floats) -> None:
    """The point that the sampler's position stands for: origin + matrix @ position."""
    origin, starts = field(buffer, ORIGIN), field(buffer, STARTS)
    columns, entries = field(buffer, COLUMNS), field(buffer, ENTRIES)
    for i in range(len(origin)):
        total = origin[i]
        for n in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            total += entries[n] * position[np.uint64(columns[n])]
        point[i] = total


def _density(size: int, position: Any, gradient: Any, value: Any, address: Any) -> int:
    buffer, slope = numba.carray(address, int(address[0])), numba.carray(gradient, size)
    point, by_point = np.empty(size), np.empty(size)
    _place(buffer, numba.carray(position, size), point)
    value[0] = log_density(point, unpack(buffer), by_point)
    starts, columns, entries = field(buffer, STARTS), field(buffer, COLUMNS), field(buffer, ENTRIES)
    slope[:] = 0.0
    for i in range(size):
        for n in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            slope[np.uint64(columns[n])] += entries[n] * by_point[i]
    return 0 if np.isfinite(value[0] + slope.sum()) else NOT_FINITE


def _keep(size: int, _expanded: int, position: Any, out: Any, address: Any) -> int:
    buffer = numba.carray(address, int(address[0]))
    _place(buffer, numba.carray(position, size), numba.carray(out, size))
    return 0


@functools.cache
def _callbacks() -> tuple[Any, Any]:
    size, floats = types.int64, types.CPointer(types.double)
    return (
        c_function(types.int64(size, floats, floats, floats, floats), _density),
        c_function(types.int64(size, size, floats, floats, floats), _keep),
    )


def run_chains(
    constants: Constants, origin: Floats, matrix: sparse.csr_array, **settings: Any
) -> tuple[Floats, Floats]:
    """NUTS in coordinates where a point is `origin + matrix @ position`, from scattered starts.

    Returns the points, as chains × draws × parameters, and whether each diverged.
    """
    size, (density, keep) = len(origin), _callbacks()
    # The class that nutpie runs C callbacks through; its Python callbacks would share one core.
    compiled = CompiledPyMCModel(
        compiled_logp_func=density,
        compiled_expand_func=keep,
        initial_point_func=lambda seed: np.random.default_rng(seed).uniform(-1, 1, size),
        user_data=pack([*constants, origin, matrix.indptr, matrix.indices, matrix.data]),
        n_expanded=size,
        shape_info=(["point"], [slice(size)], [(size,)]),
        _n_dim=size,
        _shapes={"point": (size,)},
        _coords={},
        dims={},
        shared_data={},
        shared_var_keys={},
        logp_func=None,
        expand_func=None,
    )
    trace = nutpie.sample(compiled, save_warmup=False, progress_bar=False, **settings)
    return trace["posterior"]["point"].values, trace["sample_stats"]["diverging"].values
