"""The columns of every stored table, declared in schemas/*.toml and checked on write.

A column of type "summary" stands for the three that `arrays.summary` makes.
"""

import functools
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

STAMP = {"model_version": ("string", "The version that the row belongs to.")}


@dataclass(frozen=True)
class TableSchema:
    name: str
    about: str
    columns: dict[str, tuple[str, str]]
    """Each column's Arrow type and meaning."""

    def conform(self, frame: "pd.DataFrame", version: str) -> "pa.Table":
        """The frame with the declared order and types, stamped with its version."""
        import pyarrow as pa

        frame = frame.assign(model_version=version)
        if mismatch := set(frame.columns) ^ set(self.columns):
            raise TypeError(f"Table {self.name} differs from its schema in {sorted(mismatch)}")
        return pa.table(
            {
                name: pa.array(frame[name], from_pandas=True).cast(_arrow_type(kind))
                if frame[name].notna().any()
                else pa.nulls(len(frame), _arrow_type(kind))
                for name, (kind, _) in self.columns.items()
            }
        )


@functools.cache
def schemas() -> dict[str, TableSchema]:
    declared = {}
    for file in sorted(Path(__file__).with_name("schemas").glob("*.toml")):
        for name, table in tomllib.loads(file.read_text("utf-8")).items():
            columns = {}
            for column, (kind, about) in table["columns"].items():
                if kind != "summary":
                    columns[column] = kind, about
                    continue
                columns[f"{column}_mean"] = "double", f"{about[:-1]}: the posterior mean."
                columns[f"{column}_q05"] = "double", "The low end of its 90% interval."
                columns[f"{column}_q95"] = "double", "The high end."
            declared[name] = TableSchema(name, table["about"], columns | STAMP)
    return declared


def _arrow_type(kind: str) -> "pa.DataType":
    import pyarrow as pa

    return pa.timestamp("us", "UTC") if kind == "timestamp" else pa.type_for_alias(kind)
