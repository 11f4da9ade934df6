"""Running nutpie's No-U-Turn sampler on a compiled density."""

import functools
from collections.abc import Sequence
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, NamedTuple, Self

import numba
import numpy as np
import pyarrow as pa
from scipy import sparse

from mmm_pipeline.arrays import Floats

from .density import Density, Table
from .jit import c_function

POLL_MS = 10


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


class Sampler:
    """NUTS chains that draw only as far as they are asked to, and can then be asked for more.

    They move in coordinates where a point is `origin + matrix @ position`, from scattered starts.
    Each chain has its own thread and seed, so its draws do not depend on when it was paused.
    Room is reserved for `longest` draws, and no more can be asked for.
    """

    def __init__(
        self, density: Density, origin: Floats, matrix: sparse.csr_array, seeds: Sequence[int],
        tune: int, longest: int, **settings: Any,
    ) -> None:  # fmt: skip
        # Importing it takes a third of a second, which a program that only reads draws is spared.
        import nutpie

        self._origin, self._matrix, self._tune = origin, matrix, tune
        self._table = density.table(origin, matrix)
        self._done = done = [0] * len(seeds)
        self.gradients = 0
        """How many the draws so far took, tuning included."""

        def note(chain: int, progress: Any) -> None:
            done[chain] = progress[0].finished_draws

        model = _nutpie_model(density, self._table)
        self._traces: dict[int, Any] = {}
        self._unfinished: dict[int, Any] = {
            chain: nutpie.sample(
                model, chains=1, seed=seed, tune=tune, draws=longest, blocking=False,
                return_raw_trace=True, progress_bar=False,
                progress_callback=functools.partial(note, chain),
                progress_rate=POLL_MS, **settings,
            )
            for chain, seed in enumerate(seeds)
        }  # fmt: skip

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for job in self._unfinished.values():
            job.cancel()

    def draw(self, draws: int) -> Chains:
        """Each chain's first so many draws after tuning."""
        total = self._tune + draws
        self._run_until(total)
        positions, diverging, self.gradients = [], [], 0
        for _, trace in sorted(self._traces.items()):
            (values,), (stats,) = trace
            values, stats = (pa.record_batch(part).slice(0, total) for part in (values, stats))
            positions.append(values["position"].flatten().to_numpy().reshape(total, -1))
            diverging.append(stats["diverging"].to_numpy(zero_copy_only=False))
            self.gradients += int(stats["n_steps"].to_numpy().sum())
        points = [self._origin + own[self._tune :] @ self._matrix.T for own in positions]
        return Chains(np.array(points), np.array(diverging)[:, self._tune :])

    def _run_until(self, total: int) -> None:
        """Bring each chain's trace to at least this length, and pause the chain there."""
        running = dict(self._unfinished)
        for job in running.values():
            job.resume()
        while running:
            for chain, job in list(running.items()):
                if self._done[chain] >= total:
                    running.pop(chain).pause()
                    self._traces[chain] = job.inspect().get_arrow_trace()
                    continue
                with suppress(TimeoutError):
                    trace = job.wait(timeout=POLL_MS / 1_000 / len(running))
                    self._traces[chain] = trace.get_arrow_trace()
                    del running[chain], self._unfinished[chain]


def _nutpie_model(density: Density, table: Table) -> Any:
    """The class that nutpie runs C callbacks through. Its Python callbacks would share one core."""
    from nutpie.compile_pymc import CompiledPyMCModel

    size = density.size
    return CompiledPyMCModel(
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
