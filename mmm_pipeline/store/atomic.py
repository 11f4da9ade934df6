"""Writes that a reader sees whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

PARTIAL = ".partial"
_WRITTEN: ContextVar[list[Path]] = ContextVar("written")


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A hidden path to build a file, folder or link at, which becomes `target` on success."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        yield draft
        if not draft.is_symlink():
            for path in [*draft.rglob("*"), draft]:
                _flush(path)
        draft.replace(target)
        _WRITTEN.get([]).append(target)
    finally:
        remove(draft)


@contextmanager
def noting_writes() -> Iterator[list[Path]]:
    """A list that gains each path that `replacing` puts in place during the block."""
    written: list[Path] = []
    token = _WRITTEN.set(written)
    try:
        yield written
    finally:
        _WRITTEN.reset(token)


def write_text(target: Path, text: str) -> None:
    with replacing(target) as draft:
        draft.write_text(text, encoding="utf-8")


def remove(path: Path) -> None:
    """Delete a file, link or folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
