"""A refresh's progress on the terminal or under a notebook's cell."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import click


class _Progress(logging.Handler):
    """One line per asset on stderr: its name when it starts, and its time when it is done."""

    open_line = False

    def emit(self, record: logging.LogRecord) -> None:
        if hasattr(record, "done"):
            click.echo(record.getMessage(), err=True)
        elif not hasattr(record, "asset"):  # A stage says why it will take a while.
            click.echo(f"({record.getMessage()}) ", nl=False, err=True)
            return
        else:
            self.finish()
            click.echo(f"  {vars(record)['asset']:<15}", nl=False, err=True)
        self.open_line = not hasattr(record, "done")

    def finish(self) -> None:
        if self.open_line:
            click.echo("stopped", err=True)
        self.open_line = False


@contextmanager
def progress_shown(shown: bool) -> Iterator[None]:
    logger, progress = logging.getLogger("mmm_pipeline.progress"), _Progress()
    logger.handlers, logger.propagate = [progress] if shown else [], False
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        progress.finish()
        logger.handlers = []
