"""The program that turns a PyMC model into machine code. `compiling.py` runs it in its own process."""

import functools
import gc
import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from llvmlite import binding as llvm
from llvmlite import ir
from numba.core import codegen
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from pymc.pytensorf import compile as compile_graph
from pytensor import scalar
from pytensor.compile.ops import DeepCopyOp
from pytensor.graph import graph_replace, rewrite_graph
from pytensor.link.numba.dispatch import basic
from pytensor.xtensor import as_xtensor

from . import callback, simd
from .compiling import Layout
from .jit import MATHS, digest, loop_sources
from .ops import Sheared

_INLINED: dict[str, Any] = {
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "forceinline": True,
}
_scalar = numba.njit(**_INLINED, **MATHS)
VECTORISED = {
    scalar.Exp: _scalar(lambda x: simd.exp(x)),
    scalar.Expm1: _scalar(lambda x: simd.exp(x) - 1.0),
    scalar.Log: _scalar(lambda x: simd.log(x) if x > 1e-300 else -np.inf),
}
"""Used in place of the C library's, which keep a loop from using vector instructions."""
_same = _scalar(lambda x: x)


def compile_model(build: Callable[[], pm.Model], machine: str, pointer: Path) -> None:
    """Write the machine code beside `pointer`, and its name into it. The same graph reuses it."""
    model = build()
    layout, inputs, outputs = _graph(model)
    described = [machine, repr(layout), str(pytensor.dprint(outputs, file="str"))]
    parts = [
        *map(str.encode, described),
        *loop_sources(callback.place),
        Path(__file__).read_bytes(),
    ]
    file = pointer.with_name(f"{digest(parts)}.code")
    if not file.exists():
        # Shapes were checked when the data was labelled, and constraints hold by transformation.
        mode = pytensor.compile.mode.get_mode("NUMBA").including("local_remove_all_assert")
        with pytensor.config.change_flags(numba__cache=False), model:
            function = compile_graph(inputs, outputs, mode=mode, on_unused_input="ignore")
            source = callback.callback_source(
                [len(dims) for dims in layout.parameters.values()],
                [(variable.ndim, variable.dtype) for variable in inputs[len(layout.parameters) :]],
                len(layout.kept),
            )
            _translate_equal_operations_once()
            _optimise_only_the_whole()
            code = callback.compile_callback(source, basic.numba_funcify(function.maker.fgraph))
        machine_code = code._library.serialize_using_object_code()
        _write(file, pickle.dumps((layout, code.native_name, machine_code)))
    _write(pointer, file.name.encode())


def _graph(model: pm.Model) -> tuple[Layout, list[Any], list[Any]]:
    """The log density, its gradients and the kept values, as functions of plain tensors."""
    named = [*model.free_RVs, *model.deterministics]
    outputs: Any = [model.logp(), *(x.values for x in model.replace_rvs_by_values(named))]
    for rv, transform in model.rvs_to_transforms.items():
        if isinstance(transform, Sheared):
            value, (offset,) = (
                model.rvs_to_values[rv],
                model.replace_rvs_by_values([transform.offset]),
            )
            outputs = graph_replace(outputs, {value: value - offset})
    lengths = list(model.dim_lengths.values())
    labelled = [*model.value_vars, *model.data_vars]
    plain = {x: pt.tensor(x.name, dtype=x.dtype, shape=(None,) * x.ndim) for x in labelled}
    sizes = {length: length.type(name) for name, length in model.dim_lengths.items()}
    replaced = {x: as_xtensor(tensor, dims=x.dims) for x, tensor in plain.items()} | sizes
    outputs = graph_replace(outputs, replaced, strict=False)
    outputs = rewrite_graph(outputs, include=("lower_xtensor", "canonicalize", "stabilize"))
    density, *kept = outputs
    parameters, data = ([plain[x] for x in part] for part in (model.value_vars, model.data_vars))
    layout = Layout(
        parameters={rv.name: rv.dims for rv in model.free_RVs},
        lengths=list(model.dim_lengths),
        data={x.name: (x.dims, x.dtype) for x in model.data_vars},
        kept={x.name: x.dims for x in named},
    )
    inputs = [*parameters, *(sizes[length] for length in lengths), *data]
    gradients: Any = pt.grad(density, parameters)
    return layout, inputs, [density, *gradients, *kept]


def _write(file: Path, content: bytes) -> None:
    draft = file.with_suffix(f".{os.getpid()}")
    draft.write_bytes(content)
    draft.replace(file)


def _translate_equal_operations_once() -> None:
    """PyTensor would make a new Numba function for each of the graph's hundreds of products and sums."""
    known: dict[Any, Any] = {}

    def translate(op: Any, node: Any = None, **options: Any) -> Any:
        if type(op) in VECTORISED and node.inputs[0].type.dtype == "float64":
            return VECTORISED[type(op)]
        if isinstance(op, DeepCopyOp):  # The callback copies every output anyway.
            return _same
        function, key = basic.numba_funcify_and_cache_key(op, node=node, **options)
        if key is None or node is None:
            return function
        return known.setdefault((key, *(x.type for x in node.inputs)), function)

    basic.numba_funcify = translate  # type: ignore[assignment]


def _optimise_only_the_whole() -> None:
    """Numba would optimise and assemble each of a thousand pieces, and then again inside the whole.

    Sparing the pieces halves the time. It leaves Numba unfit for other work, hence the own process.
    """
    library: Any = codegen.CPUCodeLibrary
    optimise, assemble = library._optimize_final_module, library._finalize_final_module

    def optimise_whole(self: Any) -> None:
        if self.name == "callback":
            for function in self._final_module.functions:
                if function.linkage.name == "linkonce_odr" and not function.is_declaration:
                    function.linkage = "internal"
            _simplify(self._final_module, self._codegen._tm)
            optimise(self)

    def assemble_whole(self: Any) -> None:
        if self.name == "callback":
            assemble(self)
        self._finalized = True

    library._optimize_final_module, library._finalize_final_module = optimise_whole, assemble_whole
    library._optimize_functions = lambda self, module: setattr(
        module, "data_layout", self._codegen._data_layout
    )
    codegen.JITCPUCodegen.set_env = lambda *_: None  # type: ignore[method-assign]


def _simplify(module: Any, machine: Any) -> None:
    """Inline the pieces and remove the reference counting between them, but leave loops as they are.

    A loop that still counts references cannot use vector instructions, and once unrolled it never will.
    """
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_unrolling = options.loop_vectorization = options.loop_interleaving = False
    builder = llvm.create_pass_builder(machine, options)
    passes = builder.getModulePassManager()
    passes.add_refprune_pass()
    passes.run(module, builder)


def _count_references_plainly() -> None:
    """No array in the graph is shared between threads, and atomic counts take a sixth of its time."""

    def update(builder: Any, operation: str, pointer: Any, value: Any, ordering: str) -> Any:
        before = builder.load(pointer)
        builder.store(getattr(builder, operation)(before, value), pointer)
        return before

    ir.IRBuilder.atomic_rmw = update


def _let_sums_be_reordered() -> None:
    """PyTensor adds up its sums in strict order, which keeps their loops from vector instructions."""
    ir.IRBuilder.fadd = functools.partialmethod(ir.IRBuilder.fadd, flags=sorted(MATHS["fastmath"]))


if __name__ == "__main__":
    gc.disable()
    _let_sums_be_reordered()
    _count_references_plainly()
    rtsys.initialize(cpu_target.target_context)
    compile_model(*pickle.load(sys.stdin.buffer))
