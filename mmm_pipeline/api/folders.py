"""From a folder that a user names to the version in it."""

import functools
import os
from pathlib import Path
from typing import TYPE_CHECKING

from mmm_pipeline import interop
from mmm_pipeline.errors import InputError
from mmm_pipeline.runtime import one_thread, use_writable_caches
from mmm_pipeline.stages.posteriors import stored_posterior
from mmm_pipeline.store import Version
from mmm_pipeline.store.damage import reading
from mmm_pipeline.store.release import Release

if TYPE_CHECKING:
    from pymc_marketing.mmm import MMM

    from mmm_pipeline.model import Posterior

type Location = str | os.PathLike[str]


class MovedVersion(Version):
    """A version whose folder may have been copied out of its project, and renamed."""

    @functools.cached_property
    def name(self) -> str:
        return self.manifest.version


def version_in(folder: Location) -> Version:
    """The version that is in the folder, or that the folder was published from."""
    version = _located(folder)
    use_writable_caches(version.path.with_name(".cache"))  # In a project, that is its own cache.
    return version


def _located(folder: Location) -> Version:
    path = Path(folder).expanduser().resolve()
    if (path / "manifest.json").is_file():
        return MovedVersion(path)
    if not (file := path / "release.json").is_file():
        raise InputError(
            f"{folder} holds no version. Give a version's folder, such as data/versions/main-0123456789ab, "
            "or a published one, such as data/published/main."
        )
    with reading(file):
        name = Release.model_validate_json(file.read_bytes()).version
    for data in path.parents:
        if (stored := data / "versions" / name).is_dir():
            return Version(stored)
    raise InputError(
        f"{folder} was published from {name}, which is not beside it. Open that version's folder, or "
        "read the published tables with pandas.read_parquet."
    )


def posterior_of(version: Version) -> "Posterior":
    """The version's posterior, or an error that says why it has none."""
    if version.mix_spec and "posterior" not in version.manifest.stages:
        raise InputError(f"{version.name} has not been fitted. Run it first.")
    return stored_posterior(version)


def load_model(version_folder: Location) -> "MMM":
    """The mix model in a version's folder or a published one, as a fitted pymc-marketing `MMM`.

    Its summaries, plots, predictions and optimiser agree with the version's tables.
    """
    version = version_in(version_folder)
    posterior = posterior_of(version)
    with one_thread():
        if version.has_table("contributions"):
            contributions = version.table("contributions")
        else:
            from mmm_pipeline.results.decomposition import decomposition

            contributions = decomposition(posterior, posterior.data.kpi)["contributions"]
        return interop.FittedMMM(posterior, contributions)
