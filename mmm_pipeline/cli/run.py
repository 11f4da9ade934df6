"""`mmm run`, `mmm priors` and `mmm ui`."""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mmm_pipeline.errors import InputError

from .common import WITHHELD, project_option

if TYPE_CHECKING:
    from mmm_pipeline.store import Project


@click.command()
@click.argument("model", required=False)
@project_option
@click.option("--only", metavar="ASSET", help="Stop at this asset, such as panel or roi.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
@click.option("--all", "every", is_flag=True, help="Refresh every model that has changed.")
@click.option(
    "--jobs",
    type=click.IntRange(1),
    help="With --all, how many models run at once.  [default: one per core]",
)
def run(
    model: str | None,
    project: "Project",
    only: str | None,
    as_json: bool,
    every: bool,
    jobs: int | None,
) -> None:
    """Refresh a model, and publish it if it passes.

    Exits with 2 for bad input, and with 3 if the scorecard withholds the version.
    """
    from mmm_pipeline.store import Publisher

    from .refreshing import is_withheld, refresh, result_of

    if only:
        from mmm_pipeline.stages import stages_up_to

        stages_up_to(only)
    if every and model:
        raise InputError("Give either a model or --all.")
    if every:
        sys.exit(_run_all(project, only, as_json, jobs or os.cpu_count() or 1))
    version, _ = refresh(project, project.choose_model(model), only)
    result = result_of(project, version)
    if as_json:
        click.echo(json.dumps(result))
    else:
        from .summary import print_summary

        print_summary(version, Publisher(project, version.model))
    if is_withheld(result, only):
        sys.exit(WITHHELD)


def _run_all(project: "Project", only: str | None, as_json: bool, jobs: int) -> int:
    """Print a line as each model finishes. Returns the gravest exit code: 1, then 2, then 3."""
    from .many import refresh_all

    if not project.models():
        project.choose_model(None)
    outcomes, width = {}, max(map(len, project.models()))
    for model, outcome in refresh_all(project, only, jobs):
        outcomes[model] = outcome
        if "error" in outcome:
            click.echo(f"{model:<{width}}  failed: {outcome['error']}", err=True)
            continue
        state = "withheld" if outcome["exit_code"] == WITHHELD else "not live"
        told = ["refreshed" if outcome["changed"] else "unchanged", outcome["verdict"]]
        told += ["live" if outcome["published"] else state]
        line = f"{model:<{width}}  {outcome['version']}: {', '.join(filter(None, told))}"
        click.echo(line, err=as_json)
    if as_json:
        click.echo(json.dumps(outcomes, sort_keys=True))
    return min(filter(None, (outcome["exit_code"] for outcome in outcomes.values())), default=0)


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
