"""`mmm init` and `mmm inspect`."""

import shlex
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mmm_pipeline.errors import InputError

from .common import FILE, print_table

if TYPE_CHECKING:
    from mmm_pipeline.panel.draft import Report

MAX_LINES = 15


@click.command()
@click.argument("folder", type=click.Path(path_type=Path), default=".")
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

    if folder.is_file():  # As in `mmm init --from *.csv`.
        folder, files = Path(), (folder, *files)
    if demo == bool(files := (*first, *files)):
        raise InputError("Give either --demo, or --from and your downloads.")
    project = Project(folder)
    run = "mmm run" if folder == Path() else f"mmm run --project {shlex.quote(str(folder))}"
    if demo:
        from mmm_pipeline.simulate import demo_files

        project.add_files(content := demo_files())
        click.echo(f"Wrote {len(content)} files to {project.data}.\nNext: {run}")
        return
    from mmm_pipeline.panel import draft_project

    draft = draft_project(files)
    project.add_files(draft.files)
    for report in draft.reports:
        _show(report)
    spec = folder / "data/models/main.yaml"
    click.echo("\n".join([f"These guesses are in {spec}. Check them there.", *draft.advice]))
    if problems := [report.problem for report in draft.reports if report.problem]:
        copies = f"The spec reads the copies in {folder / 'data/raw'}. Once that is settled: {run}"
        raise InputError("\n".join([*problems, copies]))
    click.echo(f"Next: {run}")


def _show(report: "Report") -> None:
    click.echo("\n".join(report.notes) or report.pattern)
    shown = report.keys | {"controls": report.named("control"), "not used": report.unused()}
    for key, value in shown.items():
        if isinstance(value, dict):
            value = [
                name if name == column else f"{name} ({column})" for name, column in value.items()
            ]
        if text := value if isinstance(value, str) else ", ".join(value):
            click.echo(
                textwrap.fill(text, 100, initial_indent=f"  {key:<15}", subsequent_indent=" " * 17)
            )
    click.echo()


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
    contents, guesses = found.read(), found.guesses
    click.echo(contents.overview())
    rows = [
        [name, guesses.roles.get(name) or guesses.reasons.get(name, ""), contents.describe(name)]
        for name in guesses.headers
    ]
    print_table(["Column", "Looks like", "Reading"], [[guesses.date, "date", ""], *rows], 3)
    set_aside = contents.set_aside()
    for line in set_aside[:MAX_LINES]:
        click.echo(f"Set aside: {line}")
    if len(set_aside) > MAX_LINES:
        click.echo(f"Set aside: {len(set_aside) - MAX_LINES} more lines")
