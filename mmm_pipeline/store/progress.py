"""How far a version has got, and who is working on it."""

import json
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from mmm_pipeline.errors import InputError

from .atomic import PARTIAL, remove, write_text
from .damage import file_hash, reading
from .manifest import FORMAT_VERSION, Manifest, StageRecord


@dataclass(frozen=True)
class Progress:
    """The manifest and the locks in a version's folder."""

    path: Path

    @property
    def manifest(self) -> Manifest:
        with reading(file := self.path / "manifest.json"):
            stored = json.loads(file.read_bytes())
            if stored["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{self.path.name} was stored by a later mmm-pipeline. Upgrade to open it."
                )
            return Manifest.model_validate(stored)

    def lock(self, stage: str) -> FileLock:
        """Held while a stage is computed, so that two runs at once do its work only once."""
        return FileLock(self.path / ".locks" / stage)

    def record(self, name: str, stage: StageRecord) -> None:
        """Mark a stage as finished, after all its files are in place."""
        with self.lock("manifest"):
            manifest = self.manifest
            manifest.stages[name] = stage
            write_text(self.path / "manifest.json", manifest.model_dump_json(indent=2))

    def damaged_files(self, *stages: str) -> list[Path]:
        """The files of these finished stages that are missing or differ from their checksums."""
        records = self.manifest.stages
        return [
            file
            for stage in stages
            for name, checksum in records[stage].checksums.items()
            if not (file := self.path / name).is_file() or file_hash(file) != checksum
        ]

    @property
    def is_running(self) -> bool:
        return any(map(is_held, self.path.glob(".locks/*")))

    def sweep(self) -> None:
        """Delete what killed runs left half written. No stage may be running."""
        for leftover in [*self.path.rglob(f".*{PARTIAL}*"), *self.path.glob(".locks/run-*")]:
            remove(leftover)


def is_held(lock: str | Path) -> bool:
    """Whether a living process holds the lock file. The system releases a dead one's locks."""
    try:
        with FileLock(lock, timeout=0):
            return False
    except Timeout:
        return True
