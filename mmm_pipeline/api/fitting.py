"""`fit`: the stages of `mmm run`, in a project that lasts as long as its result."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from mmm_pipeline.errors import InputError
from mmm_pipeline.panel import save_frames
from mmm_pipeline.spec.load import read_document, validate_document
from mmm_pipeline.stages import run_up_to
from mmm_pipeline.stages.progress import progress_shown
from mmm_pipeline.store import Project

from .folders import Location
from .questions import plain
from .result import Result

OWN_FOLDERS = ("frames", "models", "published", "versions")


def fit(
    frame: Any, spec: Mapping[str, Any] | Location, *, only: str = "report", progress: bool = True
) -> Result:
    """Run a spec on data frames, with the stages, checks and numbers of `mmm run`.

    `frame` is a pandas, Polars or Arrow table, and the spec's source then needs no `file`. For several
    sources it is a dict of tables, whose keys are the sources' `file`. It is None if all the data is
    in files or databases.

    `spec` is a dict or the path of a YAML file, of any template. Files that it names are looked for
    in the current folder for a dict, in the data folder for a project's spec, and beside any other.

    `only` stops at an earlier stage: "panel" checks the data, "priors" previews the beliefs, and "roi"
    leaves out the review and the plans. Nothing is published, and nothing stays on disk unless you
    call `Result.save`.
    """
    if only == "published":
        raise InputError("`fit` does not publish. Use `mmm run` in a project for that.")
    document, name, home = _read(spec)
    scratch = tempfile.TemporaryDirectory(prefix="mmm-")
    project = Project(Path(scratch.name))
    try:
        _furnish(project, {} if frame is None else frame, document, name, home)
        version = project.register("main")
        with progress_shown(progress):
            run_up_to(version, only)
    except InputError as error:
        scratch.cleanup()
        raise InputError(str(error).replace(str(project.data), str(home))) from None
    return Result(version, scratch)


def _read(spec: Mapping[str, Any] | Location) -> tuple[dict[str, Any], str, Path]:
    """The spec's keys, how errors refer to it, and the folder in which its files are."""
    if isinstance(spec, Mapping):
        return plain(spec), "spec", Path.cwd()
    if not isinstance(spec, str | Path) or not (file := Path(spec).expanduser()).is_file():
        raise InputError(
            "The second argument must be the spec: a dict, or the path of a YAML file."
        )
    home = file.absolute().parent
    return (
        read_document(file.read_bytes(), file.name),
        file.name,
        home.parent if home.name == "models" else home,
    )


def _furnish(
    project: Project, frames: Any, document: dict[str, Any], name: str, home: Path
) -> None:
    """Give the project its frames, its spec, and links to whatever else the spec reads in `home`."""
    saved = save_frames(frames, document, project.data)
    # The document is changed in place, since it knows the lines that errors point to.
    for source, with_file in zip(document["sources"], saved["sources"], strict=True):
        source.update(with_file)
    spec, models = validate_document(document, name), project.data / "models"
    models.mkdir()
    with (models / "main.yaml").open("w", encoding="utf-8") as copy:
        YAML().dump(document, copy)
    for model in spec.linked_models():
        for file in (home / "models").glob(f"{model}.y*ml"):
            if model != "main":
                (models / file.name).symlink_to(file)
    for entry in home.glob("[!.]*"):
        if entry.name not in OWN_FOLDERS:
            (project.data / entry.name).symlink_to(entry)
