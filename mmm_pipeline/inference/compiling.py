"""A PyMC model as machine code that serves data of any size, compiled once per installation.

Every size is symbolic and all data is an argument, so a new week, a fold or another prior needs no
compiling. The machine code is kept on disk, and a later run loads it without importing PyMC.
"""

import importlib.metadata
import logging
import pickle
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from . import callback
from .jit import cache_root, digest, loop_sources

if TYPE_CHECKING:
    import pymc as pm

LIBRARIES = ("pymc", "pytensor", "numba", "numpy", "scipy")
progress = logging.getLogger("mmm_pipeline.progress")

type Dims = tuple[str, ...]


@dataclass(frozen=True)
class Layout:
    """The named dimensions of what a compiled model takes and gives, in its order."""

    parameters: dict[str, Dims]
    lengths: list[str]
    """The dimensions whose lengths it takes."""
    data: dict[str, tuple[Dims, str]]
    """Each array's dimensions and type."""
    kept: dict[str, Dims]
    """The parameters on their own scales, then the model's deterministics."""


@dataclass(frozen=True)
class CompiledModel:
    layout: Layout
    address: int
    """That of a C function, as `callback.callback_source` writes it."""
    library: Any
    """Holds the machine code in memory."""


def compiled(build: Callable[[], "pm.Model"], sources: Iterable[Path]) -> CompiledModel:
    """The model that `build` makes, which may differ between calls only if `sources` do."""
    context = cpu_target.target_context
    rtsys.initialize(context)
    machine = repr([context.codegen().magic_tuple(), *map(importlib.metadata.version, LIBRARIES)])
    own = [*sorted(Path(__file__).parent.glob("*.py")), *sources]
    folder = cache_root() / "models"
    pointer = folder / digest([machine.encode(), *(file.read_bytes() for file in own)])
    if not pointer.exists():
        with FileLock(folder / "lock"):
            if not pointer.exists():
                _write(pointer, _compile(build(), machine, folder).name.encode())
    layout, name, code = pickle.loads((folder / pointer.read_text()).read_bytes())
    library = context.codegen().unserialize_library(code)
    return CompiledModel(layout, library.get_pointer_to_function(name), library)


def _compile(model: "pm.Model", machine: str, folder: Path) -> Path:
    """The file of the model's machine code. An edit that leaves the graph alone reuses it."""
    import pytensor
    from pymc.pytensorf import compile as compile_graph
    from pytensor.link.numba.dispatch.basic import numba_funcify

    layout, inputs, outputs = _graph(model)
    described = [machine, repr(layout), pytensor.dprint(outputs, file="str")]
    parts = [*map(str.encode, described), *loop_sources(callback.place)]
    file = folder / f"{digest([*parts, Path(__file__).read_bytes()])}.code"
    if file.exists():
        return file
    progress.info("Compiling the model, which takes about a minute once after each install.")
    # Shapes were checked when the data was labelled, and constraints hold by transformation.
    mode = pytensor.compile.mode.get_mode("NUMBA").including("local_remove_all_assert")
    with pytensor.config.change_flags(numba__cache=False), model:
        function = compile_graph(inputs, outputs, mode=mode, on_unused_input="ignore")
        source = callback.callback_source(
            [len(dims) for dims in layout.parameters.values()],
            [(variable.ndim, variable.dtype) for variable in inputs[len(layout.parameters) :]],
            len(layout.kept),
        )
        code = callback.compile_callback(source, numba_funcify(function.maker.fgraph))
    _write(
        file, pickle.dumps((layout, code.native_name, code._library.serialize_using_object_code()))
    )
    return file


def _graph(model: "pm.Model") -> tuple[Layout, list[Any], list[Any]]:
    """The log density, its gradients and the kept values, as functions of plain tensors."""
    import pytensor.tensor as pt
    from pytensor.graph import graph_replace, rewrite_graph
    from pytensor.xtensor import as_xtensor

    named = [*model.free_RVs, *model.deterministics]
    outputs = [model.logp(), *(x.values for x in model.replace_rvs_by_values(named))]
    lengths = list(model.dim_lengths.values())
    labelled = [*model.value_vars, *model.data_vars]
    plain = {x: pt.tensor(x.name, dtype=x.dtype, shape=(None,) * x.ndim) for x in labelled}
    sizes = {length: length.type(name) for name, length in model.dim_lengths.items()}
    replaced = {x: as_xtensor(tensor, dims=x.dims) for x, tensor in plain.items()} | sizes
    outputs = graph_replace(outputs, replaced, strict=False)
    density, *kept = rewrite_graph(outputs, include=("lower_xtensor", "canonicalize", "stabilize"))
    parameters, data = ([plain[x] for x in part] for part in (model.value_vars, model.data_vars))
    layout = Layout(
        parameters={rv.name: rv.dims for rv in model.free_RVs},
        lengths=list(model.dim_lengths),
        data={x.name: (x.dims, x.dtype) for x in model.data_vars},
        kept={x.name: x.dims for x in named},
    )
    inputs = [*parameters, *(sizes[length] for length in lengths), *data]
    return layout, inputs, [density, *pt.grad(density, parameters), *kept]


def _write(file: Path, content: bytes) -> None:
    draft = file.with_suffix(".partial")
    draft.write_bytes(content)
    draft.replace(file)
