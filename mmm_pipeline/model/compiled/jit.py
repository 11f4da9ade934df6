"""Compiling the model's inner loops with Numba, once per installation."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.extending import register_jitable

# Reordering sums lets loops use vector instructions. Infinities and NaN keep their meaning.
MATHS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}}
_CONFIG: Any = numba.config  # Its settings are made at import, so a type checker cannot see them.


def _cache_folder() -> str:
    """Numba notices an edit only in a function's own file, so the folder is named for them all."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    digest = hashlib.sha256(b"".join(sources)).hexdigest()
    root = _CONFIG.CACHE_DIR or platformdirs.user_cache_dir("mmm-pipeline")
    return str(Path(root) / digest[:16])


_CACHE = _cache_folder()


def _cached(decorator: Callable[[Any], Any], function: Any) -> Any:
    users_own, _CONFIG.CACHE_DIR = _CONFIG.CACHE_DIR, _CACHE
    try:
        return decorator(function)
    finally:
        _CONFIG.CACHE_DIR = users_own


def jit(function: Callable[..., Any]) -> Any:
    """For a function that Python calls."""
    # A callee that is not inlined resolves to one copy just after compiling and to another from the
    # cache. They round differently, so the first run's draws would differ from every later one's.
    return _cached(numba.njit(nogil=True, forceinline=True, cache=True, **MATHS), function)


def inner(function: Callable[..., Any]) -> Any:
    """For one that only compiled code calls, which spares compiling its entry points."""
    return register_jitable(forceinline=True, no_cfunc_wrapper=True, **MATHS)(function)


def c_function(signature: Any, function: Callable[..., Any]) -> Any:
    return _cached(numba.cfunc(signature, cache=True, **MATHS), function)
