"""How far a version has got, and who is working on it."""

import json
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from mmm_pipeline.errors import InputError

from .atomic import PARTIAL, remove, write_text
from .manifest import FORMAT_VERSION, Manifest, StageRecord


@dataclass(frozen=True)
class Progress:
    """The manifest and the locks in a version's folder."""

    path: Path

    @property
    def manifest(self) -> Manifest:
        stored = json.loads((self.path / "manifest.json").read_bytes())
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

    @property
    def is_running(self) -> bool:
        try:
            for lock in self.path.glob(".locks/*"):
                with FileLock(lock, timeout=0):
                    pass
        except Timeout:
            return True
        return False

    def sweep(self) -> None:
        """Delete what killed runs left half written. No stage may be running."""
        for leftover in list(self.path.rglob(f".*{PARTIAL}*")):
            remove(leftover)
