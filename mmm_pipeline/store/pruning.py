"""Deleting old versions."""

from .atomic import PARTIAL, remove
from .project import Project
from .publishing import Publisher
from .version import Version


def prune(project: Project, model: str, keep: int, dry_run: bool = False) -> list[Version]:
    """Delete all but the `keep` newest versions, sparing the live, latest and running ones."""
    with project.lock(model):
        idle = [version for version in project.versions(model) if not version.progress.is_running]
        spared = [
            Publisher(project, model).live,
            project.latest(model),
            *project.versions(model)[::-1][:keep],
        ]
        doomed = [version for version in idle if version not in spared]
        for version in () if dry_run else idle:
            if version in doomed:
                # Renamed first, so that a version is never seen half deleted.
                remove(version.path.rename(version.path.with_name(f".{version.name}{PARTIAL}")))
            else:
                version.progress.sweep()
    return doomed
