"""One model version: a spec, a snapshot of its files, and everything computed from them."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout
from ruamel.yaml import YAML

from mmm_pipeline.errors import InputError
from mmm_pipeline.spec import MixSpec, Spec, parse_spec

from .atomic import PARTIAL, remove, replacing, write_text
from .manifest import FORMAT_VERSION, Manifest, Stage
from .schema import schemas

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Version:
    path: Path

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def model(self) -> str:
        return self.name.rpartition("-")[0]

    @property
    def snapshot(self) -> Path:
        """A copy of the data folder that holds only what this version reads."""
        return self.path / "snapshot"

    @property
    def panel_file(self) -> Path:
        return self.path / "panel.duckdb"

    @property
    def posterior_file(self) -> Path:
        return self.path / "posterior.nc"

    @property
    def report_file(self) -> Path:
        return self.path / "report.html"

    def figure_file(self, name: str) -> Path:
        return self.path / "figures" / f"{name}.svg"

    @property
    def lift_entry_file(self) -> Path:
        return self.path / "lift_test.yaml"

    @property
    def manifest(self) -> Manifest:
        stored = self.read_json("manifest")
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError(f"{self.name} was stored by a later mmm-pipeline. Upgrade to open it.")
        return Manifest.model_validate(stored)

    @functools.cached_property
    def spec(self) -> Spec:
        return self._spec_of(self.model)

    @property
    def mix_spec(self) -> MixSpec:
        if not isinstance(self.spec, MixSpec):
            raise InputError(f"{self.model} is a {self.spec.template} model, not a mix model.")
        return self.spec

    def linked_specs(self) -> dict[str, Spec]:
        """The other specs that this one names, as they were when the version was made."""
        return {model: self._spec_of(model) for model in self.spec.linked_models()}

    def files(self, pattern: str) -> dict[str, Path]:
        """What a glob of the spec matched, from the least recently saved, by the user's name."""
        return {name: self.snapshot / name for name in self.manifest.matches[pattern]}

    @property
    def verdict(self) -> str | None:
        """The stored verdict: pass, review or fail, or None before the scorecard has run."""
        done = "scorecard" in self.manifest.stages
        return self.read_json("scorecard")["verdict"] if done else None

    def table_file(self, name: str) -> Path:
        return self.path / "tables" / f"{schemas()[name].name}.parquet"

    def has_table(self, name: str) -> bool:
        return self.table_file(name).exists()

    def table(self, name: str) -> "pd.DataFrame":
        """A stored table without its version stamp, and with dates as timestamps."""
        import pyarrow.parquet as pq

        table = pq.ParquetFile(self.table_file(name)).read().drop_columns("model_version")
        return table.to_pandas(date_as_object=False)

    def first_rows(self, name: str, count: int) -> tuple[int, list[dict[str, Any]]]:
        """How many rows a table has, and the first few of them."""
        import pyarrow.parquet as pq

        file = pq.ParquetFile(self.table_file(name))
        batch = next(file.iter_batches(count, columns=file.schema_arrow.names[:-1]), None)
        return file.metadata.num_rows, batch.to_pylist() if batch else []

    def write_table(self, name: str, frame: "pd.DataFrame") -> None:
        import pyarrow.parquet as pq

        with replacing(self.table_file(name)) as draft:
            pq.write_table(schemas()[name].conform(frame, self.name), draft)

    def read_json(self, name: str) -> Any:
        return json.loads((self.path / f"{name}.json").read_bytes())

    def write_json(self, name: str, content: Any) -> None:
        write_text(self.path / f"{name}.json", json.dumps(content, indent=2, allow_nan=False))

    def write_lift_entry(self, entry: dict[str, Any]) -> None:
        with replacing(self.lift_entry_file) as draft:
            YAML().dump([entry], draft)

    def stage_lock(self, stage: str) -> FileLock:
        """Held while a stage is computed, so that two runs at once do its work only once."""
        return FileLock(self.path / ".locks" / stage)

    def record(self, name: str, stage: Stage) -> None:
        """Mark a stage as finished, after all its files are in place."""
        with self.stage_lock("manifest"):
            manifest = self.manifest
            manifest.stages[name] = stage
            write_text(self.path / "manifest.json", manifest.model_dump_json(indent=2))

    @property
    def is_running(self) -> bool:
        try:
            for lock in self.path.glob(".locks/*"):
                with FileLock(lock, timeout=0):
                    pass
        except Timeout:
            return True
        return False

    def sweep(self) -> None:
        """Delete what killed runs left half written. No stage may be running."""
        for leftover in list(self.path.rglob(f".*{PARTIAL}*")):
            remove(leftover)

    def _spec_of(self, model: str) -> Spec:
        (file,) = (self.snapshot / "models").glob(f"{model}.y*ml")
        return parse_spec(file.read_bytes(), f"models/{file.name}")
