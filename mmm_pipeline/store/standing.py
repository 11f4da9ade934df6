"""Where each of a model's versions stands, and choosing one without its hash."""

from dataclasses import dataclass
from datetime import datetime

from mmm_pipeline.errors import InputError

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


def choose_version(project: Project, choice: str) -> Version:
    """A version by its name, or as MODEL@live, MODEL@latest, MODEL@previous or MODEL@2026-03-02.

    Only finished versions count. `previous` is the last one before the live one that did not fail,
    and a date means the last one made on that day in UTC.
    """
    model, at, which = choice.strip().partition("@")
    if not at:
        return project.version(model)
    finished = [each for each in standings(project, project.choose_model(model)) if each.finished]
    live = [each for each in finished if each.live]
    earlier = finished[: finished.index(live[0])] if live else []
    choices = {f"{each.made:%Y-%m-%d}": [each] for each in finished}
    choices |= {"live": live, "latest": finished}
    choices |= {"previous": [each for each in earlier if each.verdict != "fail"]}
    if matching := choices.get(which.lower()):
        return matching[-1].version
    offered = [f"{model}@{name}" for name, matching in choices.items() if matching][-12:]
    hint = f"Choose from: {', '.join(offered)}." if offered else "None has finished yet."
    raise InputError(f'There is no version "{choice[:80]}". {hint}')
