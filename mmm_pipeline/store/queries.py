"""The latest result of each query, kept in the data folder so that a version treats it as a file."""

import filecmp
import shutil
from collections.abc import Iterable
from pathlib import Path

from mmm_pipeline import warehouse
from mmm_pipeline.spec import Spec

from .atomic import replacing


def run_queries(specs: Iterable[Spec], data: Path, again: bool) -> None:
    """Run each query once; unless `again`, only those without a result. One that fails keeps its last."""
    queries = {s.pattern: s for spec in specs for s in spec.sources if s.query}
    for name, source in queries.items():
        if again or not (data / name).exists():
            with replacing(data / name) as draft:
                warehouse.snapshot_query(source, data, draft)
                if (data / name).exists() and filecmp.cmp(data / name, draft, shallow=False):
                    shutil.copystat(data / name, draft)  # What watches the files sees no change.


def database_files(specs: Iterable[Spec], data: Path) -> list[Path]:
    """The specs' DuckDB and SQLite files, and the logs that their latest changes may be in."""
    names = (source.database for spec in specs for source in spec.sources if source.database)
    return [data / f"{name}{log}" for name in names for log in ("", ".wal", "-wal")]
