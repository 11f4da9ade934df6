"""`mmm run`, `mmm priors` and `mmm ui`."""

import json
import logging
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from .common import WITHHELD, project_option

if TYPE_CHECKING:
    from mmm_pipeline.store import Project, Version


class _Progress(logging.Handler):
    """One line per asset on stderr: its name when it starts, and its time when it is done."""

    open_line = False

    def emit(self, record: logging.LogRecord) -> None:
        if hasattr(record, "done"):
            click.echo(record.getMessage(), err=True)
        else:
            self.finish()
            click.echo(f"  {vars(record)['asset']:<15}", nl=False, err=True)
        self.open_line = not hasattr(record, "done")

    def finish(self) -> None:
        if self.open_line:
            click.echo("stopped", err=True)
        self.open_line = False


def _materialised(project: "Project", model: str | None, only: str | None) -> "Version":
    from mmm_pipeline.store import Publisher

    version = project.register(project.choose_model(model))
    done = (only or "published") in version.manifest.stages
    click.echo(f"Version {version.name}{' is unchanged.' if done else ''}", err=True)
    if not done:
        from mmm_pipeline_assets.launch import materialise

        logger, progress = logging.getLogger("mmm_pipeline.progress"), _Progress()
        logger.handlers, logger.propagate = [progress], False
        logger.setLevel(logging.INFO)
        try:
            materialise(project, version, only)
        finally:
            progress.finish()
    elif only in (None, "published"):
        Publisher(project, version.model).offer(version)
    return version


@click.command()
@click.argument("model", required=False)
@project_option
@click.option("--only", metavar="ASSET", help="Stop at this asset, such as panel or roi.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
def run(model: str | None, project: "Project", only: str | None, as_json: bool) -> None:
    """Refresh a model, and publish it if it passes.

    Exits with 2 for bad input, and with 3 if the scorecard withholds the version.
    """
    from mmm_pipeline.store import Publisher

    version = _materialised(project, model, only)
    publisher = Publisher(project, version.model)
    published = publisher.live == version
    if as_json:
        result = {"version": version.name, "path": str(version.path), "verdict": version.verdict}
        click.echo(json.dumps(result | {"published": published}))
    else:
        from .summary import print_summary

        print_summary(version, publisher)
    if (
        version.verdict == "fail"
        and not published
        and only in (None, "scorecard", "report", "published")
    ):
        sys.exit(WITHHELD)


@click.command()
@click.argument("model", required=False)
@project_option
def priors(model: str | None, project: "Project") -> None:
    """Preview a model's beliefs without fitting it."""
    from .summary import print_priors

    print_priors(_materialised(project, model, "priors"))


@click.command()
@project_option
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True)
def ui(project: "Project", port: int) -> None:
    """Start the Dagster UI and daemon on this machine."""
    from mmm_pipeline_assets.instance import dagster_home, open_instance, sync_partitions

    if not project.models():
        project.choose_model(None)
    with open_instance(project) as instance:
        sync_partitions(project, instance)
    tools = Path(sys.executable).parent
    environment = os.environ | {
        "DAGSTER_HOME": str(dagster_home(project)),
        "MMM_PROJECT": str(project.root.resolve()),
        "PATH": f"{tools}{os.pathsep}{os.environ.get('PATH', '')}",
    }
    click.echo(f"The UI starts at http://127.0.0.1:{port}. Press Ctrl-C to stop it.")
    command = ["dev", "--host", "127.0.0.1", "--port", str(port), "--log-level", "warning"]
    command += ["--module-name", "mmm_pipeline_assets.definitions"]
    os.chdir(dagster_home(project))
    os.execve(sys.executable, [sys.executable, "-m", "dagster", *command], environment)
