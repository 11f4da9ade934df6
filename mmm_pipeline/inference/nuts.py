"""Running nutpie's No-U-Turn sampler on a compiled density."""

import functools
from types import SimpleNamespace
from typing import Any, NamedTuple

import numba
import numpy as np
from scipy import sparse

from mmm_pipeline.arrays import Floats

from .density import Density
from .jit import c_function


class Chains(NamedTuple):
    points: Floats
    """Chains × draws × parameters, unbounded."""
    diverging: Floats
    """Chains × draws."""

    @property
    def flat(self) -> Floats:
        """The points, one chain after another."""
        return self.points.reshape(self.diverging.size, -1)


def _keep(size: int, _expanded: int, position: Any, out: Any, _address: Any) -> int:
    for i in range(size):
        out[i] = position[i]
    return 0


@functools.cache
def _keeper() -> Any:
    size, floats = numba.int64, numba.types.CPointer(numba.float64)
    return c_function(size(size, size, floats, floats, floats), _keep)


def run_chains(
    density: Density, origin: Floats, matrix: sparse.csr_array, **settings: Any
) -> tuple[Chains, float]:
    """NUTS in coordinates where a point is `origin + matrix @ position`, from scattered starts.

    It also gives the mean number of gradients that a draw took.
    """
    # Importing it takes a second, which a program that only reads draws is spared.
    import nutpie
    from nutpie.compile_pymc import CompiledPyMCModel

    size, table = density.size, density.table(origin, matrix)
    # The class that nutpie runs C callbacks through; its Python callbacks would share one core.
    compiled = CompiledPyMCModel(
        compiled_logp_func=SimpleNamespace(address=density.model.address),  # type: ignore[arg-type]
        compiled_expand_func=_keeper(),
        initial_point_func=lambda seed: np.random.default_rng(seed).uniform(-1, 1, size),
        user_data=table.rows,
        n_expanded=size,
        shape_info=(["position"], [slice(size)], [(size,)]),
        _n_dim=size,
        _shapes={"position": (size,)},
        _coords={},
        dims={},
        shared_data={},
        shared_var_keys={},
        logp_func=None,
        expand_func=None,
    )
    trace = nutpie.sample(compiled, save_warmup=False, progress_bar=False, **settings)
    positions = trace["posterior"]["position"].values
    points = origin + (matrix @ positions.reshape(-1, size).T).T
    stats = trace["sample_stats"]
    return Chains(points.reshape(positions.shape), stats["diverging"].values), float(
        stats["n_steps"].mean()
    )
