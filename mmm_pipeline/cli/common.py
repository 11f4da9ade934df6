"""What the commands share. Heavy imports wait until a command runs, so that --help is instant."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mmm_pipeline.errors import InputError
from mmm_pipeline.runtime import use_writable_caches

if TYPE_CHECKING:
    from mmm_pipeline.store import Project

FAILED, BAD_INPUT, WITHHELD = 1, 2, 3
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


class Commands(click.Group):
    """Reports bad input and file-system trouble in one line each."""

    def invoke(self, ctx: click.Context) -> Any:
        show_warnings()
        try:
            return super().invoke(ctx)
        except (BrokenPipeError, click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except Exception as error:
            if not (message := plain_message(error)):
                raise
            click.echo(f"Error: {message}", err=True)
            ctx.exit(BAD_INPUT if isinstance(error, InputError) else FAILED)


def plain_message(error: Exception) -> str | None:
    """What to tell the user of an error, or None if it is a bug and needs its traceback."""
    from mmm_pipeline.store.damage import DISK_FULL, is_disk_full

    if is_disk_full(error):
        return DISK_FULL
    return str(error) if isinstance(error, InputError | OSError) else None


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(f"Warning: {record.getMessage()}", err=True)


def show_warnings() -> None:
    """Print damage that was worked around on stderr."""
    logger = logging.getLogger("mmm_pipeline.damage")
    logger.handlers, logger.propagate = [_Warnings()], False


def _open_project(_context: click.Context, _option: click.Parameter, root: Path) -> "Project":
    from mmm_pipeline.store import Project

    use_writable_caches(Project(root).cache)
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
