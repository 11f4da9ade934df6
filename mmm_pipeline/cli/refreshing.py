"""Refreshing one model, for `mmm run` and `mmm priors`."""

from typing import Any

import click

from mmm_pipeline.stages.progress import progress_shown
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

                with progress_shown(not quiet):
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
