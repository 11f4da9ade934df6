"""A version's tables, as parquet files."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .atomic import replacing
from .damage import reading
from .schema import schemas

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Tables:
    """A folder of tables, each checked against its schema and stamped with `version` when written."""

    folder: Path
    version: str

    def file(self, name: str) -> Path:
        return self.folder / f"{schemas()[name].name}.parquet"

    def read(self, name: str) -> "pd.DataFrame":
        """A table without its version stamp, and with dates as timestamps."""
        import pyarrow.parquet as pq

        with reading(file := self.file(name)):
            table = pq.ParquetFile(file).read().drop_columns("model_version")
        return table.to_pandas(date_as_object=False)

    def first_rows(self, name: str, count: int) -> tuple[int, list[dict[str, Any]]]:
        """How many rows a table has, and the first few of them."""
        import pyarrow.parquet as pq

        with reading(path := self.file(name)):
            file = pq.ParquetFile(path)
            batch = next(file.iter_batches(count, columns=file.schema_arrow.names[:-1]), None)
        return file.metadata.num_rows, batch.to_pylist() if batch else []

    def write(self, name: str, frame: "pd.DataFrame") -> None:
        import pyarrow.parquet as pq

        with replacing(self.file(name)) as draft:
            pq.write_table(schemas()[name].conform(frame, self.version), draft)
