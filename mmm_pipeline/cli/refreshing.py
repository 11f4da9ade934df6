"""Refreshing one model, for `mmm run` and `mmm priors`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from mmm_pipeline.store import Project, Publisher, Version
from mmm_pipeline.store.damage import warn
from mmm_pipeline.store.refresh_settings import refresh_settings
from mmm_pipeline.webhook import notify
from mmm_pipeline_assets.cron import accept_settings

from .common import plain_message


def refresh(
    project: Project, model: str, only: str | None, quiet: bool = False
) -> tuple[Version, bool]:
    """The version of the model's current files, run as far as `only`, and whether it needed work."""
    subject = model
    try:
        accept_settings(project, model)
        version = project.register(model)
        subject = version.name
        with project.holding(version):
            stages = version.manifest.stages
            done = (only or "published") in stages and not version.progress.damaged_files(*stages)
            if not quiet:
                click.echo(f"Version {version.name}{' is unchanged.' if done else ''}", err=True)
            if not done:
                from mmm_pipeline_assets.launch import materialise

                with _progress_shown(not quiet):
                    materialise(project, version, only)
            elif only in (None, "published"):
                Publisher(project, model).offer(version)
    except Exception as error:
        message = plain_message(error) or str(error)
        if problem := notify(refresh_settings(project, model), subject, "failed", message):
            warn(problem)
        raise
    return version, not done


def result_of(project: Project, version: Version) -> dict[str, Any]:
    """What `--json` prints."""
    published = Publisher(project, version.model).live == version
    result = {"version": version.name, "path": str(version.path), "verdict": version.verdict}
    return result | {"published": published}


def is_withheld(result: dict[str, Any], only: str | None) -> bool:
    graded = only in (None, "scorecard", "report", "published")
    return graded and result["verdict"] == "fail" and not result["published"]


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
def _progress_shown(shown: bool) -> Iterator[None]:
    logger, progress = logging.getLogger("mmm_pipeline.progress"), _Progress()
    logger.handlers, logger.propagate = [progress] if shown else [], False
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        progress.finish()
        logger.handlers = []
