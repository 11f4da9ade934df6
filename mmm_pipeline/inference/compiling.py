"""A PyMC model as machine code that serves data of any size, compiled once per installation.

Every size is symbolic and all data is an argument, so a new week, a fold or another prior needs no
compiling. The machine code is kept on disk, and a later run loads it without importing PyMC.
"""

import importlib.metadata
import logging
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from .jit import cache_root, digest

if TYPE_CHECKING:
    import pymc as pm

LIBRARIES = ("pymc", "pytensor", "numba", "numpy", "scipy")
COMPILED_FROM = ("callback", "compiler", "compiling", "jit", "ops", "simd")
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
    """The model that `build` makes, which may differ between calls only if `sources` do.

    `build` must be picklable, since another process does the compiling.
    """
    context = cpu_target.target_context
    rtsys.initialize(context)
    versions = [sys.version, *map(importlib.metadata.version, LIBRARIES)]
    machine = repr([context.codegen().magic_tuple(), *versions])
    own = [Path(__file__).with_name(f"{name}.py") for name in COMPILED_FROM]
    folder = cache_root() / "models"
    pointer = folder / digest([machine.encode(), *(file.read_bytes() for file in (*own, *sources))])
    if not pointer.exists():
        with FileLock(folder / "lock"):
            if not pointer.exists():
                progress.info(
                    "Compiling the model, which takes under a minute, once after each install."
                )
                _compile_elsewhere(build, machine, pointer)
    layout, name, code = pickle.loads((folder / pointer.read_text()).read_bytes())
    library = context.codegen().unserialize_library(code)
    return CompiledModel(layout, library.get_pointer_to_function(name), library)


def _compile_elsewhere(*job: Any) -> None:
    done = subprocess.run(
        [sys.executable, "-m", f"{__package__}.compiler"],
        input=pickle.dumps(job),
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    if done.returncode:
        raise RuntimeError(
            f"The model could not be compiled.\n{done.stderr.decode(errors='replace')}"
        )
