"""Every stored table as a CSV file, at full precision and under its documented names."""

from pathlib import Path

import pandas as pd

from mmm_pipeline.store import replacing

from .inputs import ReportInputs

DRAW_BY_DRAW = ("response_grid", "response_grid_by_geo")
"""These hold up to millions of rows for programs to read, and stay in parquet."""
FORMULA = r"^([=+\-@\t\r])"


def csv_files(inputs: ReportInputs, folder: Path) -> dict[str, Path]:
    """The file that each table would be written to."""
    return {name: folder / f"{name}.csv" for name in inputs.tables if name not in DRAW_BY_DRAW}


def write_csv_files(inputs: ReportInputs, folder: str | Path) -> list[Path]:
    """Write the files, replacing any of the same names."""
    files = csv_files(inputs, Path(folder))
    stamp = {"model_version": inputs.version} if inputs.version else {}
    for name, file in files.items():
        write_csv(inputs[name].assign(**stamp), file)
    return list(files.values())


def write_csv(table: pd.DataFrame, file: Path) -> None:
    """A spreadsheet would run text that starts like a formula, so an apostrophe goes before it."""
    texts = {
        column: table[column].str.replace(FORMULA, r"'\1", regex=True)
        for column in table.select_dtypes("str")
    }
    with replacing(file) as draft:
        # Without the byte-order mark, Excel does not read the file as UTF-8.
        table.assign(**texts).to_csv(draft, index=False, encoding="utf-8-sig")
