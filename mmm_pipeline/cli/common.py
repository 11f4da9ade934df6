"""What the commands share. Heavy imports wait until a command runs, so that --help is instant."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mmm_pipeline.errors import InputError

if TYPE_CHECKING:
    from mmm_pipeline.store import Project

BAD_INPUT, WITHHELD = 2, 3


class Commands(click.Group):
    """Reports bad input and file-system trouble in one line each."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(BAD_INPUT)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(str(error)) from None


def _open_project(_context: click.Context, _option: click.Parameter, root: Path) -> "Project":
    from mmm_pipeline.store import Project

    return Project(root)


project_option = click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    callback=_open_project,
    help="The folder that holds data/.  [default: this one]",
)


def print_table(header: list[str], rows: list[list[str]], text_columns: int = 1) -> None:
    """Print rows of plain text, with the columns after `text_columns` aligned as numbers."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for index, title in enumerate(header):
        table.add_column(
            title, justify="left" if index < text_columns else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 160
    console.print(table)
