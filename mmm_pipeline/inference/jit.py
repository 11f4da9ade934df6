"""Compiling inner loops with Numba, once per installation."""

import functools
import hashlib
import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.extending import register_jitable

# Reordering sums lets loops use vector instructions. Infinities and NaN keep their meaning.
MATHS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}}
_CONFIG: Any = numba.config  # Its settings are made at import, so a type checker cannot see them.


@functools.cache
def cache_root() -> Path:
    """`NUMBA_CACHE_DIR` or the user's cache folder. If that is read-only, one for this process."""
    root = Path(_CONFIG.CACHE_DIR or platformdirs.user_cache_dir("mmm-pipeline"))
    existing = next(folder for folder in (root, *root.parents) if folder.exists())
    writable = existing.is_dir() and os.access(existing, os.W_OK)
    return root if writable else Path(tempfile.mkdtemp(prefix="mmm-pipeline-"))


def digest(parts: Iterable[bytes]) -> str:
    """A short name for a cache entry that depends on all of `parts`."""
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:20]


def loop_sources(function: Callable[..., Any]) -> list[bytes]:
    """The source that a compiled function depends on: its own file, this one and `simd`."""
    here = Path(__file__)
    files = Path(function.__code__.co_filename), here, here.with_name("simd.py")
    return [file.read_bytes() for file in files]


def _cached(decorator: Callable[[Any], Any], function: Callable[..., Any]) -> Any:
    # Numba notices an edit only in a function's own file, so the folder is named for them all.
    users_own = _CONFIG.CACHE_DIR
    _CONFIG.CACHE_DIR = str(cache_root() / digest(loop_sources(function)))
    try:
        return decorator(function)
    finally:
        _CONFIG.CACHE_DIR = users_own


def jit(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, and keep the machine code for later runs."""
    # A callee that is not inlined resolves to one copy just after compiling and to another from the
    # cache. They round differently, so the first run's results would differ from every later one's.
    return _cached(numba.njit(nogil=True, forceinline=True, cache=True, **MATHS), function)


def c_function(signature: Any, function: Callable[..., Any]) -> Any:
    """The same for a function that a library calls through its address."""
    return _cached(numba.cfunc(signature, cache=True, **MATHS), function)


def inner(function: Callable[..., Any]) -> Any:
    """Mark a function that only compiled code calls, which spares compiling its entry points."""
    return register_jitable(forceinline=True, no_cfunc_wrapper=True, **MATHS)(function)
