"""What every asset shares: its partitions, its project and the way that it fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg

from mmm_pipeline.errors import InputError
from mmm_pipeline.store import Project, Version
from mmm_pipeline.webhook import notify

MODEL_VERSIONS = dg.DynamicPartitionsDefinition(name="model_version")
CAUSE = "cause"


class ProjectResource(dg.ConfigurableResource):
    """The folder that holds data/models and data/raw."""

    root: str

    def open(self) -> Project:
        return Project(Path(self.root))


@contextmanager
def plain_failures() -> Iterator[None]:
    """Show bad input and file-system trouble as a message, which is not retried."""
    try:
        yield
    except (InputError, OSError) as error:
        cause = "bad input" if isinstance(error, InputError) else "file system"
        raise dg.Failure(str(error), {CAUSE: cause}, allow_retries=False) from None


@contextmanager
def opened(context: dg.AssetExecutionContext, project: ProjectResource) -> Iterator[Version]:
    """The version that a run is for. Its webhook hears of any failure."""
    with plain_failures():
        version = project.open().version(context.partition_key)
        try:
            yield version
        except Exception as error:
            event = error.metadata[CAUSE].value if isinstance(error, dg.Failure) else "failed"
            if problem := notify(version.spec.refresh, version.name, str(event), str(error)):
                context.log.warning(problem)
            raise
