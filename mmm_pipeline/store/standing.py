"""Where each of a model's versions stands, and choosing one without its hash."""

from dataclasses import dataclass
from datetime import datetime

from .damage import DamagedFile, warn
from .project import Project
from .publishing import Publisher
from .version import Version


@dataclass(frozen=True)
class Standing:
    """One line of `mmm versions`."""

    version: Version
    made: datetime
    verdict: str
    """`pass`, `review` or `fail`; or else `unfinished` or `damaged`."""
    finished: bool
    """Whether it has got as far as its report, and so can be published."""
    live: bool
    reason: str | None
    """Why it was published by hand, if it is live."""


def standings(project: Project, model: str) -> list[Standing]:
    """The model's versions, oldest first."""
    release, found = Publisher(project, model).release, []
    for version in project.versions(model):
        manifest, live = version.manifest, bool(release and release.version == version.name)
        try:
            verdict, finished = version.verdict or "unfinished", "report" in manifest.stages
        except DamagedFile as error:
            warn(str(error))
            verdict, finished = "damaged", False
        reason = release.reason if release and live else None
        found.append(Standing(version, manifest.created, verdict, finished, live, reason))
    return found
