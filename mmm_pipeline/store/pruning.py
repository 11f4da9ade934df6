"""Deleting old versions."""

from collections.abc import Container
from pathlib import Path

from .atomic import PARTIAL, remove
from .progress import is_held
from .project import Project
from .publishing import Publisher
from .version import Version


def prune(
    project: Project, model: str, keep: int, dry_run: bool = False, queued: Container[str] = ()
) -> list[Version]:
    """Delete all but the `keep` newest versions, sparing the live, latest and running ones.

    `queued` names further versions to spare, whose runs are waiting to start.
    """
    with project.lock(model):
        publisher, versions = Publisher(project, model), project.versions(model)
        if publisher.folder.exists() and not publisher.release:
            return []  # Its record is lost, so any version might be the live one.
        idle = [v for v in versions if not v.progress.is_running and v.name not in queued]
        spared = [publisher.live, project.latest(model), *versions[::-1][:keep]]
        doomed = [version for version in idle if version not in spared]
        if dry_run:
            return doomed
        for half_deleted in project.data.glob(f"versions/.{model}-{'?' * 12}{PARTIAL}"):
            remove(half_deleted)
        _clear_killed_snapshots(project, model)
        for version in idle:
            if version in doomed:
                # Renamed first, so that a version is never seen half deleted.
                remove(version.path.rename(version.path.with_name(f".{version.name}{PARTIAL}")))
            else:
                version.progress.sweep()
    return doomed


def _clear_killed_snapshots(project: Project, model: str) -> None:
    """Delete the drafts of versions that were never finished. The caller holds the model's lock.

    A draft does not name its model, but its writer holds that model's lock. So those that were there
    before every other lock was seen to be free have no writer.
    """
    drafts = list(project.data.glob(f"versions/.{'[0-9a-f]' * 32}{PARTIAL}"))
    own = Path(project.lock(model).lock_file)
    if drafts and not any(is_held(lock) for lock in own.parent.iterdir() if lock != own):
        for draft in drafts:
            remove(draft)
