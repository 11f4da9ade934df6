"""What every asset and job shares: its partitions, its project and the way that it fails."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg

from mmm_pipeline.errors import InputError
from mmm_pipeline.store import Project
from mmm_pipeline.store.damage import DISK_FULL, is_disk_full

PARTITIONS = "model_version"
MODEL_VERSIONS = dg.DynamicPartitionsDefinition(name=PARTITIONS)
CAUSE = "cause"


class ProjectResource(dg.ConfigurableResource):
    """The folder that holds data/models and data/raw."""

    root: str

    def open(self) -> Project:
        return Project(Path(self.root))

    def teardown_after_execution(self, context: dg.InitResourceContext) -> None:
        _show_stack_traces()


@contextmanager
def plain_failures() -> Iterator[None]:
    """Show bad input and file-system trouble as a message, with no stack trace and no retry."""
    _show_stack_traces()
    try:
        yield
    except Exception as error:
        if not isinstance(error, InputError | OSError) and not is_disk_full(error):
            raise
        cause = "bad input" if isinstance(error, InputError) else "file system"
        message = DISK_FULL if is_disk_full(error) else str(error)
        # Dagster stores the stack of every failure. This is undone by the next step or the run's end.
        sys.tracebacklimit = 0
        raise dg.Failure(message, {CAUSE: cause}, allow_retries=False) from None


def _show_stack_traces() -> None:
    vars(sys).pop("tracebacklimit", None)


def is_preview(context: dg.SensorEvaluationContext) -> bool:
    """Whether someone is only trying the sensor out. The daemon's log key ends in its tick's number."""
    return not (context.log_key and context.log_key[-1].isdigit())
