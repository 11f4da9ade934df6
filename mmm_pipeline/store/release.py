"""The record of a publication, and the files that go with it."""

from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, Field, field_serializer

from .damage import DamagedFile, file_hash, reading
from .project import VERSION_NAME
from .version import Version


class Release(BaseModel):
    """What release.json holds."""

    format_version: int = 1
    version: str = Field(pattern=f"^{VERSION_NAME}$")
    verdict: str
    published: datetime
    by_hand: bool = False
    reason: str | None = None
    in_place_of: str | None = None
    """The version that was rolled back. Refreshing it again does not publish it."""

    @field_serializer("published", when_used="json")
    def _with_offset(self, published: datetime) -> str:
        return published.isoformat()


def published_files(version: Version) -> dict[Path, str | None]:
    """The version's files that BI gets, each with its checksum if one was recorded."""
    stages = version.manifest.stages.values()
    checksums = {version.path / n: digest for s in stages for n, digest in s.checksums.items()}
    tables = [version.tables.file(table) for stage in stages for table in stage.tables]
    return {file: checksums.get(file) for file in [*tables, version.report_file]}


def verify(version: Version) -> None:
    """Raise DamagedFile unless the verdict and every file that BI gets are as they were written."""
    if damaged := version.progress.damaged_files("scorecard"):
        raise DamagedFile(damaged[0])
    for file, checksum in published_files(version).items():
        with reading(file):
            if not (file_hash(file) == checksum if checksum else _reads_to_its_end(file)):
                raise DamagedFile(file)


def _reads_to_its_end(file: Path) -> bool:
    """The test of a file that was stored without a checksum, as in format 1."""
    import pyarrow.parquet as pq

    if file.suffix == ".html":
        return file.read_bytes().rstrip().endswith(b"</html>")
    return pq.ParquetFile(file).read().num_columns > 0
