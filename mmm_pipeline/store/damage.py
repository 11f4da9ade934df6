"""Stored files that can no longer be trusted, and a disk that can take no more."""

import errno
import functools
import hashlib
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mmm_pipeline.errors import InputError

DISK_FULL = "The disk is full. Free some space, with `mmm prune` or otherwise, and run it again."
# SQLite, DuckDB and Arrow each raise an error of their own, and keep only the system's words.
_NO_ROOM = re.compile(r"No space left on device|Disk quota exceeded|database or disk is full")


class DamagedFile(InputError):
    """A file that the pipeline stored is missing, or is not what was written."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.what = f"{path} is {'damaged' if path.exists() else 'missing'}."
        super().__init__(
            f"{self.what} Restore it from a backup. If it belongs to the current version, "
            "`mmm run` makes it again."
        )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name `path` as damaged if the block cannot find or parse it."""
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError) as error:
        # A refusal by the system, such as a lost mount, says nothing about the file's content.
        if getattr(error, "errno", None) not in (None, errno.ENOENT, errno.EISDIR, errno.ENOTDIR):
            raise
        raise DamagedFile(path) from None


@functools.cache
def warn(message: str) -> None:
    """Tell of damage that was worked around, once per process."""
    logging.getLogger("mmm_pipeline.damage").warning(message)


def file_hash(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_disk_full(error: BaseException | None) -> bool:
    """Whether the error, or one that led to it, came from a full disk."""
    while error and not _NO_ROOM.search(str(error)):
        error = error.__cause__ or error.__context__
    return error is not None
