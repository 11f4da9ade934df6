"""`mmm run`, `mmm priors` and `mmm ui`."""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from .common import WITHHELD, project_option

if TYPE_CHECKING:
    from mmm_pipeline.store import Project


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

    from .refreshing import is_withheld, refresh, result_of

    if only:
        from mmm_pipeline.stages import stages_up_to

        stages_up_to(only)
    version, _ = refresh(project, project.choose_model(model), only)
    result = result_of(project, version)
    if as_json:
        click.echo(json.dumps(result))
    else:
        from .summary import print_summary

        print_summary(version, Publisher(project, version.model))
    if is_withheld(result, only):
        sys.exit(WITHHELD)


@click.command()
@click.argument("model", required=False)
@project_option
def priors(model: str | None, project: "Project") -> None:
    """Preview a model's beliefs without fitting it."""
    from .refreshing import refresh
    from .summary import print_priors

    print_priors(refresh(project, project.choose_model(model), "priors")[0])


@click.command()
@project_option
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True)
def ui(project: "Project", port: int) -> None:
    """Start the Dagster UI and daemon on this machine."""
    from mmm_pipeline_assets.instance import dagster_home, open_instance

    if not project.models():
        project.choose_model(None)
    open_instance(project).dispose()  # It names a bad setting plainly, and makes the tables once.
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
