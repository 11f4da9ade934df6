"""`mmm export`: a version's results as a workbook or as CSV files."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from mmm_pipeline.errors import InputError

from .common import project_option

if TYPE_CHECKING:
    from mmm_pipeline.store import Project

OTHER_FILES = (".xls", ".xlsm", ".xlsb", ".ods", ".csv", ".tsv", ".pdf", ".html", ".zip")


@click.command()
@click.argument("target", type=click.Path(path_type=Path))
@project_option
@click.option("--model", help="The model whose live version is exported.")
@click.option("--version", "name", help="Export this version instead, such as main@latest.")
@click.option("--force", is_flag=True, help="Replace files that are already there.")
def export(
    target: Path, project: "Project", model: str | None, name: str | None, force: bool
) -> None:
    """Write the live version as a workbook (FILE.xlsx), or as a FOLDER of CSV files."""
    from mmm_pipeline.report.csv_files import csv_files, write_csv_files
    from mmm_pipeline.stages.reporting import report_inputs
    from mmm_pipeline.store import Publisher, choose_version

    as_workbook = target.suffix.casefold() == ".xlsx"
    if target.suffix.casefold() in OTHER_FILES or (
        target.exists() and target.is_dir() == as_workbook
    ):
        raise InputError(f"{target}: name a file that ends in .xlsx, or a folder for CSV files.")
    if name:
        version = choose_version(project, name)
    elif live := Publisher(project, model := project.choose_model(model)).live:
        version = live
    else:
        raise InputError(f"No version is live. Run `mmm run`, or give --version {model}@latest.")
    if not version.verdict:
        raise InputError(f"{version.name} has no verdict yet. Finish it with `mmm run`.")

    inputs = report_inputs(version)
    files = [target] if as_workbook else list(csv_files(inputs, target).values())
    if not force and (taken := next((file for file in files if file.exists()), None)):
        raise InputError(
            f"{taken} already exists. Choose another name, or replace it with --force."
        )
    if as_workbook:
        from mmm_pipeline.report import write_workbook

        write_workbook(inputs, target)
    else:
        write_csv_files(inputs, target)
    what = "" if as_workbook else f"{len(files)} tables of "
    caution = " It failed its scorecard." if version.verdict == "fail" else ""
    click.echo(f"Wrote {what}{version.name} to {target}.{caution}")
