"""Compiling the model's inner loops with Numba, once per installation."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs

# Reordering sums lets loops use vector instructions. Infinities and NaN keep their meaning.
OPTIONS: dict[str, Any] = {
    "cache": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
}
_CONFIG: Any = numba.config  # Its settings are made at import, so a type checker cannot see them.


def _cache_folder() -> str:
    """Numba notices an edit only in a function's own file, so the folder is named for them all."""
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    digest = hashlib.sha256(b"".join(s for s in sources if b"from .jit import" in s)).hexdigest()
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
    # A callee that is not inlined resolves to one copy just after compiling and to another from the
    # cache. They round differently, so the first run's draws would differ from every later one's.
    return _cached(numba.njit(nogil=True, forceinline=True, **OPTIONS), function)


def c_function(signature: Any, function: Callable[..., Any]) -> Any:
    return _cached(numba.cfunc(signature, **OPTIONS), function)
