"""What BI reads: one whole version per model, swapped in one step."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from mmm_pipeline.errors import InputError

from .atomic import remove, replacing
from .damage import DamagedFile, file_hash, reading, warn
from .database_copy import copy_to_database
from .history import History
from .project import Project
from .release import Release, published_files, verify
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
    def history(self) -> History:
        return History(self.project, self.model)

    @property
    def release(self) -> Release | None:
        """The record of the live publication. If it is damaged, it is worked out again."""
        try:
            return self._stored_release()
        except DamagedFile as error:
            if release := self._release_from_history():
                warn(f"{error.what} The next refresh writes it again from the history.")
            elif self.folder.exists():
                warn(f"{error.what} Nothing counts as live until a version is published.")
            return release

    @property
    def live(self) -> Version | None:
        release = self.release
        version = release and Version(self.project.data / "versions" / release.version)
        return version if version and version.path.exists() else None

    def offer(self, version: Version) -> str | None:
        """Publish a finished refresh if it is acceptable. Otherwise, return why it is not live."""
        with self.project.lock(self.model):
            _require_finished(version)
            release, reason = self.release, None
            if release and release.version == version.name:
                pass
            elif version.verdict == "fail":
                reason = "It failed its scorecard."
            elif version != self.project.latest(self.model):
                reason = "A later version has been made since. Publish it by hand to roll back."
            elif release and release.in_place_of == version.name:
                reason = f"It was rolled back to {release.version}. Publish it by hand to return."
            else:
                release = _release_of(version)
                self._swap(version, release)
            self._restore(thorough=True)
            self._record(version, release)
            if release and not reason:
                copy_to_database(self.project, version, release)
            return reason

    def publish(self, version: Version, reason: str | None = None) -> None:
        """Publish by hand: a rollback, or with a `reason` an override of a failed scorecard."""
        with self.project.lock(self.model):
            _require_finished(version)
            if version.verdict == "fail" and not (reason or "").strip():
                raise InputError(
                    f"{version.name} failed its scorecard. Give a reason to publish it anyway."
                )
            latest = self.project.latest(self.model)
            instead = latest.name if latest and latest != version else None
            release = _release_of(version, by_hand=True, reason=reason, in_place_of=instead)
            self._swap(version, release)
            self._record(version, release)
            copy_to_database(self.project, version, release)

    def restore(self) -> None:
        """Put back published files that were deleted or cut short. It is cheap enough to poll."""
        with self.project.lock(self.model):
            self._restore(thorough=False)

    def _restore(self, thorough: bool) -> None:
        if not (release := self.release) or not (live := self.live):
            return
        try:
            if damaged := self._damaged_copies(live, thorough):
                found = DamagedFile(damaged[0]).what
                self._swap(live, release)
                warn(f"{found} The folder was published again from {live.name}.")
        except DamagedFile as error:
            warn(f"{error.what} So {self.folder} cannot be checked against it or restored.")

    def _damaged_copies(self, live: Version, thorough: bool) -> list[Path]:
        """Unless `thorough`, a copy is read only if its size is not that of its original."""
        try:
            self._stored_release()
        except DamagedFile as error:
            return [error.path]
        damaged = []
        for original, checksum in published_files(live).items():
            if not (copy := self.folder / original.name).is_file():
                damaged.append(copy)
                continue
            with reading(original):
                suspect = thorough or copy.stat().st_size != original.stat().st_size
                if suspect and file_hash(copy) != (checksum or file_hash(original)):
                    damaged.append(copy)
        return damaged

    def _stored_release(self) -> Release:
        with reading(file := self.folder / "release.json"):
            return Release.model_validate_json(file.read_bytes())

    def _release_from_history(self) -> Release | None:
        """The last publication. If it was by hand, a version that it replaced stays rolled back."""
        if not (last := self.history.last_publication()):
            return None
        release = Release.model_validate(last | {"version": last["model_version"]})
        latest = self.project.latest(self.model)
        with suppress(DamagedFile):
            if release.by_hand and latest and latest.name != release.version:
                earlier = latest.manifest.created < release.published
                release.in_place_of = latest.name if earlier else None
        return release

    def _swap(self, version: Version, release: Release) -> None:
        verify(version)
        releases = self.folder.with_name(".releases") / self.model
        folder = releases / f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}"
        with replacing(folder) as draft:
            draft.mkdir()
            for file in published_files(version):
                shutil.copyfile(file, draft / file.name)
            (draft / "release.json").write_text(release.model_dump_json(indent=2), "utf-8")
        previous = self.folder.resolve()
        if self.folder.is_dir() and not self.folder.is_symlink():  # A copy that followed the link.
            previous = self.folder.rename(releases / f"{folder.name}-copied")
        with replacing(self.folder) as link:
            link.symlink_to(folder.relative_to(self.folder.parent), target_is_directory=True)
        # The previous release stays, for a reader that is partway through it.
        for old in set(releases.iterdir()) - {folder, previous}:
            remove(old)

    def _record(self, version: Version, release: Release | None) -> None:
        self.history.add_version(version)
        if release:
            self.history.add_publication(release)


def _release_of(version: Version, **how: object) -> Release:
    record = {"version": version.name, "verdict": version.verdict, "published": datetime.now(UTC)}
    return Release.model_validate(record | how)


def _require_finished(version: Version) -> None:
    if "report" not in version.manifest.stages:
        raise InputError(f"{version.name} has not finished. Run it as far as its report first.")
