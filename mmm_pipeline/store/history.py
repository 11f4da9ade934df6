"""The tables that follow a model across its versions. They outlive pruning."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .atomic import replacing
from .damage import DamagedFile, reading, warn
from .project import Project
from .release import Release
from .schema import schemas
from .version import Version

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class History:
    """A model's folder in published/_history. Adding what it already holds changes nothing."""

    project: Project
    model: str

    def add_version(self, version: Version) -> None:
        """Add a finished version's verdict and ROI, and those of any that the tables have lost."""
        for table in ("verdict_history", "roi_history"):
            if stored := self._read(table):
                known = set(stored["model_version"].to_pylist())
                missing = [] if version.name in known else [version]
            else:
                offered = self.project.versions(self.model)
                missing = [v for v in offered if "published" in v.manifest.stages or v == version]
            self._append(table, stored, [r for v in missing if (r := self._rows(table, v))])

    def add_publication(self, release: Release) -> None:
        import pandas as pd

        entry = release.model_dump(include={"verdict", "by_hand", "reason", "published"})
        frame = pd.DataFrame([entry | {"model": self.model}])
        row = schemas()["publications"].conform(frame, release.version)
        stored = self._read("publications")
        if not stored or row.to_pylist()[0] not in stored.to_pylist():
            self._append("publications", stored, [row])

    def last_publication(self) -> dict[str, Any]:
        """The last row of `publications`; empty if there is none."""
        stored = self._read("publications")
        return stored.to_pylist()[-1] if stored else {}

    def published(self) -> list[str]:
        """The name of the version that went live at each publication, oldest first."""
        stored = self._read("publications")
        return stored["model_version"].to_pylist() if stored else []

    def _rows(self, table: str, version: Version) -> "pa.Table | None":
        import pandas as pd

        try:
            about: dict[str, Any] = {"model": self.model, "created": version.manifest.created}
            about |= {"verdict": version.verdict}
            frame = pd.DataFrame([about])
            if table == "roi_history":
                if not version.has_table("roi"):
                    return None
                columns = ["channel", "spend", "roi_mean", "roi_q05", "roi_q95"]
                frame = version.table("roi")[columns].assign(**about)
        except DamagedFile as error:
            warn(f"{error.what} Its version is left out of {table}.")
            return None
        return schemas()[table].conform(frame, version.name)

    def _file(self, table: str) -> Path:
        return self.project.data / "published" / "_history" / self.model / f"{table}.parquet"

    def _read(self, table: str) -> "pa.Table | None":
        """The stored table. A damaged one is set aside, so that it can be begun again."""
        if not (file := self._file(table)).exists():
            return None
        import pyarrow.parquet as pq

        try:
            with reading(file):
                return pq.ParquetFile(file).read()
        except DamagedFile as error:
            kept = file.rename(file.with_suffix(f".damaged-{datetime.now(UTC):%Y%m%dT%H%M%S}"))
            warn(f"{error.what} It is kept as {kept.name}, and rebuilt from what is stored.")
            return None

    def _append(self, table: str, stored: "pa.Table | None", rows: "list[pa.Table]") -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        if rows:
            parts = [stored, *rows] if stored else rows
            with replacing(self._file(table)) as draft:
                pq.write_table(pa.concat_tables(parts, promote_options="default"), draft)
