"""Settings of the process that make a refresh quicker."""

import atexit
import functools
import gc
import importlib
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import ThreadpoolController


@functools.cache
def _controller() -> ThreadpoolController:
    importlib.import_module(
        "scipy.linalg"
    )  # It brings its own BLAS, which must be loaded to be found.
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """The matrices here are small, so threads only add waiting, and chains need the cores."""
    with _controller().limit(limits=1, user_api="blas"):
        yield


def collect_rarely() -> None:
    """Looking for garbage among the imports, while running and at exit, takes a tenth of a refresh."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
