"""The record of what a version was made from, and how far it has got."""

import functools
import hashlib
import importlib.metadata
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel

FORMAT_VERSION = 1
LIBRARIES = ("dagster", "duckdb", "numba", "numpy", "nutpie", "pandas", "pymc-marketing", "scipy")

type Fact = bool | int | float | str | None


class StageRecord(BaseModel):
    """One finished stage."""

    seconds: float
    tables: list[str] = []
    figures: list[str] = []
    facts: dict[str, Fact] = {}
    skipped: str | None = None


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    version: str
    model: str
    template: str
    created: datetime
    seed: int
    spec_hash: str
    data_hash: str
    code_hash: str
    libraries: dict[str, str]
    files: dict[str, str]
    """The SHA-256 of each file in the snapshot, by its path inside the data folder."""
    matches: dict[str, list[str]]
    """The files that each of the spec's globs matched, from the least recently saved."""
    stages: dict[str, StageRecord] = {}


@functools.cache
def library_versions() -> dict[str, str]:
    return {name: importlib.metadata.version(name) for name in ("mmm-pipeline", *LIBRARIES)}


@functools.cache
def code_hash() -> str:
    """Changes when the library's source or a numerical dependency does."""
    digest = hashlib.sha256(repr(library_versions()).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.*")):
        if path.suffix != ".pyc" and not path.name.startswith("."):
            digest.update(path.read_bytes())
    return digest.hexdigest()
