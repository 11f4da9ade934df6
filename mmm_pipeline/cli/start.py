"""`mmm init` and `mmm inspect`."""

from pathlib import Path
from typing import Any

import click

from mmm_pipeline.errors import InputError

from .common import print_table

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
MAX_LINES = 15


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
@click.argument("files", nargs=-1, type=FILE)
@click.option(
    "--from",
    "first",
    type=FILE,
    multiple=True,
    metavar="FILES...",
    help="Draft a spec from these downloads.",
)
@click.option("--demo", is_flag=True, help="Write the simulated demo project.")
def init(folder: Path, files: tuple[Path, ...], first: tuple[Path, ...], demo: bool) -> None:
    """Start a project, from your downloads or as a demo."""
    from mmm_pipeline.store import Project

    if demo == bool(files := (*first, *files)):
        raise InputError("Give either --demo, or --from and your downloads.")
    if demo:
        from mmm_pipeline.simulate import demo_files

        content: dict[str, Any] = demo_files()
    else:
        from mmm_pipeline.panel import draft_project

        content = draft_project(files)
    project = Project(folder)
    project.add_files(content)
    where = "" if folder == Path() else f" --project {folder}"
    check = "" if demo else f"Check the guesses in {project.models()['main']}.\n"
    click.echo(f"Wrote {len(content)} files to {project.data}.\n{check}Next: mmm run{where}")


@click.command()
@click.argument("file", type=FILE)
@click.option("--date", help="The column of dates.  [default: guessed]")
@click.option("--value", "values", multiple=True, help="A column to add up.  [default: all]")
@click.option("--sheet", help="The sheet of a workbook.")
@click.option("--date-order", type=click.Choice(["day-first", "month-first"]))
@click.option("--decimal", type=click.Choice([".", ","]))
def inspect(file: Path, date: str | None, values: tuple[str, ...], **reading: Any) -> None:
    """Show how a download is read."""
    from mmm_pipeline.exports import survey
    from mmm_pipeline.spec.sources import Reading

    found = survey(file, Reading(**reading), date, values)
    click.echo(found.overview())
    print_table(
        ["Column", "Looks like", "Reading"],
        [[c.name, c.role or "", c.reading] for c in found.columns],
        3,
    )
    for line in found.set_aside[:MAX_LINES]:
        click.echo(f"Set aside: {line}")
    if len(found.set_aside) > MAX_LINES:
        click.echo(f"Set aside: {len(found.set_aside) - MAX_LINES} more lines")
