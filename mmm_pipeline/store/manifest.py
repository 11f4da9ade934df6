"""The record of what a version was made from, and how far it has got."""

from datetime import datetime

from pydantic import BaseModel

FORMAT_VERSION = 2

type Fact = bool | int | float | str | None


class StageRecord(BaseModel):
    """One finished stage."""

    seconds: float
    tables: list[str] = []
    figures: list[str] = []
    facts: dict[str, Fact] = {}
    skipped: str | None = None
    checksums: dict[str, str] = {}
    """The SHA-256 of each file that it wrote, by its path in the version. Format 1 may have none."""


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
    """The files that each of the spec's globs matched."""
    stages: dict[str, StageRecord] = {}
