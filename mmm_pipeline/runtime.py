"""Settings of the process that make a refresh quicker, or possible at all."""

import atexit
import functools
import gc
import importlib
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import platformdirs
from threadpoolctl import ThreadpoolController

THREADS = min(os.cpu_count() or 1, 4)


@functools.cache
def _controller() -> ThreadpoolController:
    # SciPy brings its own BLAS, which must be loaded to be found.
    importlib.import_module("scipy.linalg")
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """The matrices here are small, so threads only add waiting, and chains need the cores."""
    with _controller().limit(limits=1, user_api="blas"):
        yield


def in_threads[Item, Result](work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`work` on each item, on several cores as far as it runs in compiled code."""
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(work, items))


def collect_rarely() -> None:
    """Looking for garbage among the imports, while running and at exit, takes a tenth of a refresh."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


@contextmanager
def without_collection() -> Iterator[None]:
    """Rows of data hold no cycles, and looking for some among so many new lists is slow."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def use_writable_caches(spare: Path) -> None:
    """Move each compile cache that cannot be written, as in a read-only home, into `spare`.

    It must be called before Numba and PyTensor are imported.
    """
    numba = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("mmm-pipeline")
    if not _can_write(Path(numba)):
        os.environ["NUMBA_CACHE_DIR"] = str(spare / "numba")
    flags = os.environ.get("PYTENSOR_FLAGS", "")
    if "compiledir" not in flags and not _can_write(Path("~/.pytensor").expanduser()):
        os.environ["PYTENSOR_FLAGS"] = f"{flags},base_compiledir='{spare / 'pytensor'}'".strip(",")
    if not _can_write(Path(platformdirs.user_cache_dir())):  # Matplotlib and ArviZ write there.
        os.environ["XDG_CACHE_HOME"] = str(spare)
        os.environ.setdefault("MPLCONFIGDIR", str(spare / "matplotlib"))


def _can_write(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True
