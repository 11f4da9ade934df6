"""A version's fitted model. Every stage reads it from the file, so that all see the same draws."""

import functools
from typing import TYPE_CHECKING

from mmm_pipeline import interop
from mmm_pipeline.store import Version, replacing
from mmm_pipeline.store.damage import reading

if TYPE_CHECKING:
    from mmm_pipeline.model import Posterior


def store_posterior(version: Version, posterior: "Posterior") -> "Posterior":
    """Store the posterior, and return it as it was stored: with its draws rounded."""
    with replacing(version.posterior_file) as draft:
        interop.save_posterior(posterior, draft)
    return stored_posterior(version)


def stored_posterior(version: Version) -> "Posterior":
    """The version's posterior. Callers in one process share it, and what it has worked out."""
    with reading(file := version.posterior_file):
        status = file.stat()
        return _read(version, (status.st_ino, status.st_size, status.st_mtime_ns))


@functools.lru_cache(maxsize=2)  # A refresh reads its own, and the live version's.
def _read(version: Version, _file_state: tuple[int, ...]) -> "Posterior":
    if interop.stored_format(file := version.posterior_file) == 1:
        return interop.from_format_1(file, version.mix_spec, version.table("panel"))
    return interop.load_posterior(file)
