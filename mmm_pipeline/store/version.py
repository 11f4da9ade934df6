"""One model version: a spec, a snapshot of its files, and everything computed from them."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ruamel.yaml import YAML

from mmm_pipeline.errors import InputError
from mmm_pipeline.spec import MixSpec, Spec, parse_spec

from .atomic import replacing, write_text
from .damage import reading
from .manifest import Manifest
from .progress import Progress
from .table_names import TableName
from .tables import Tables

if TYPE_CHECKING:
    import pandas as pd


def model_of(version_name: str) -> str:
    return version_name.rpartition("-")[0]


@dataclass(frozen=True)
class Version:
    path: Path

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def model(self) -> str:
        return model_of(self.name)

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
    def progress(self) -> Progress:
        return Progress(self.path)

    @property
    def manifest(self) -> Manifest:
        return self.progress.manifest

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
        """What a glob of the spec matched, by the user's name."""
        return {name: self.snapshot / name for name in self.manifest.matches[pattern]}

    @property
    def verdict(self) -> str | None:
        """The stored verdict: pass, review or fail, or None before the scorecard has run."""
        done = "scorecard" in self.manifest.stages
        return self.read_json("scorecard")["verdict"] if done else None

    @property
    def tables(self) -> Tables:
        return Tables(self.path / "tables", self.name)

    def has_table(self, name: TableName) -> bool:
        return self.tables.file(name).exists()

    def table(self, name: TableName) -> "pd.DataFrame":
        """A stored table without its version stamp, and with dates as timestamps."""
        return self.tables.read(name)

    def read_json(self, name: str) -> Any:
        with reading(file := self.path / f"{name}.json"):
            return json.loads(file.read_bytes())

    def write_json(self, name: str, content: Any) -> None:
        write_text(self.path / f"{name}.json", json.dumps(content, indent=2, allow_nan=False))

    def write_lift_entry(self, entry: dict[str, Any]) -> None:
        with replacing(self.lift_entry_file) as draft:
            YAML().dump([entry], draft)

    def _spec_of(self, model: str) -> Spec:
        folder = self.snapshot / "models"
        with reading(folder / f"{model}.yaml"):
            (file,) = folder.glob(f"{model}.y*ml")
        return parse_spec(file.read_bytes(), f"models/{file.name}")
