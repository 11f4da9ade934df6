"""A model's schedule and webhook, which must outlast a mistake elsewhere in its spec."""

from contextlib import suppress
from pathlib import Path

from ruamel.yaml import YAML, YAMLError

from mmm_pipeline.errors import InputError
from mmm_pipeline.spec.load import MAX_BYTES
from mmm_pipeline.spec.operations import Refresh

from .atomic import write_text
from .project import Project


def refresh_settings(project: Project, model: str) -> Refresh:
    """The spec's `refresh` section. If that cannot be read, it is the last one that could."""
    if model not in project.models():
        return Refresh()
    with suppress(InputError, OSError):
        return project.spec(model).refresh
    with suppress(OSError, YAMLError, ValueError, LookupError, TypeError, RecursionError):
        if (file := project.models()[model]).stat().st_size <= MAX_BYTES:
            return Refresh.model_validate(YAML().load(file)["refresh"])
    return remembered_settings(project, model)


def remembered_settings(project: Project, model: str) -> Refresh:
    """What was last given to `remember_settings`, or else the defaults."""
    try:
        return Refresh.model_validate_json(_file(project, model).read_bytes())
    except (OSError, ValueError):
        return Refresh()


def remember_settings(project: Project, model: str, settings: Refresh) -> None:
    if settings != remembered_settings(project, model):
        write_text(_file(project, model), settings.model_dump_json())


def _file(project: Project, model: str) -> Path:
    return project.data / "versions" / ".refresh" / model
