"""What BI reads: one whole version per model, swapped in one step."""

import json
import shutil
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mmm_pipeline.errors import InputError

from .atomic import remove, replacing
from .project import Project
from .schema import schemas
from .version import Version


@dataclass(frozen=True)
class Publisher:
    """A model's published folder. It is a link to a finished release, so it is never half made."""

    project: Project
    model: str

    @property
    def folder(self) -> Path:
        return self.project.data / "published" / self.model

    @property
    def release(self) -> dict[str, Any]:
        """The record of the live publication; empty if there is none."""
        try:
            return json.loads((self.folder / "release.json").read_bytes())
        except FileNotFoundError:
            return {}

    @property
    def live(self) -> Version | None:
        version = Version(self.project.data / "versions" / self.release.get("version", "-"))
        return version if version.path.exists() else None

    def offer(self, version: Version) -> str | None:
        """Publish a finished refresh if it is acceptable. Otherwise, return why it is not live."""
        _require_finished(version)
        with self.project.lock(self.model):
            release, reason = self.release, None
            if release.get("version") == version.name:
                pass
            elif version.verdict == "fail":
                reason = "It failed its scorecard."
            elif version != self.project.latest(self.model):
                reason = "A later version has been made since. Publish it by hand to roll back."
            elif release.get("in_place_of") == version.name:
                reason = (
                    f"It was rolled back to {release['version']}. Publish it by hand to return."
                )
            else:
                self._swap(version, {})
            self._record(version)
            return reason

    def publish(self, version: Version, reason: str | None = None) -> None:
        """Publish by hand: a rollback, or with a `reason` an override of a failed scorecard."""
        _require_finished(version)
        if version.verdict == "fail" and not (reason or "").strip():
            raise InputError(
                f"{version.name} failed its scorecard. Give a reason to publish it anyway."
            )
        with self.project.lock(self.model):
            latest = self.project.latest(self.model)
            instead = latest.name if latest and latest != version else None
            self._swap(version, {"by_hand": True, "reason": reason, "in_place_of": instead})
            self._record(version)

    def _swap(self, version: Version, how: dict[str, Any]) -> None:
        now, releases = datetime.now(UTC), self.folder.with_name(".releases") / self.model
        release = releases / f"{now:%Y%m%dT%H%M%S%f}"
        record: dict[str, Any] = {
            "version": version.name,
            "verdict": version.verdict,
            "published": now.isoformat(),
        }
        record = {"format_version": 1, "by_hand": False, "reason": None} | record | how
        with replacing(release) as draft:
            draft.mkdir()
            for stage in version.manifest.stages.values():
                for file in map(version.tables.file, stage.tables):
                    shutil.copyfile(file, draft / file.name)
            shutil.copyfile(version.report_file, draft / version.report_file.name)
            (draft / "release.json").write_text(json.dumps(record, indent=2), "utf-8")
        previous = self.folder.resolve()
        if self.folder.is_dir() and not self.folder.is_symlink():  # A copy that followed the link.
            previous = self.folder.rename(releases / f"{release.name}-copied")
        with replacing(self.folder) as link:
            link.symlink_to(release.relative_to(self.folder.parent), target_is_directory=True)
        # The previous release stays, for a reader that is partway through it.
        for old in set(releases.iterdir()) - {release, previous}:
            remove(old)

    def _record(self, version: Version) -> None:
        """Bring the history up to date. It outlives pruning, and repeating this changes nothing."""
        import pandas as pd

        created, release = version.manifest.created, self.release
        rows = {"model": self.model, "created": created, "verdict": version.verdict}
        self._extend("verdict_history", version.name, pd.DataFrame([rows]))
        if version.has_table("roi"):
            roi = version.table("roi")[["channel", "spend", "roi_mean", "roi_q05", "roi_q95"]]
            self._extend("roi_history", version.name, roi.assign(**rows))
        if release:
            entry = {key: release[key] for key in ("verdict", "by_hand", "reason")}
            entry |= {
                "model": self.model,
                "published": datetime.fromisoformat(release["published"]),
            }
            self._extend("publications", release["version"], pd.DataFrame([entry]))

    def _extend(self, table: str, version: str, rows: Any) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        file = self.folder.with_name("_history") / self.model / f"{table}.parquet"
        new = schemas()[table].conform(rows, version)
        old = pq.ParquetFile(file).read() if file.exists() else new.slice(0, 0)
        if new.to_pylist()[0] not in old.to_pylist():
            with replacing(file) as draft:
                pq.write_table(pa.concat_tables([old, new], promote_options="default"), draft)


def _require_finished(version: Version) -> None:
    if "report" not in version.manifest.stages:
        raise InputError(f"{version.name} has not finished. Run it as far as its report first.")
