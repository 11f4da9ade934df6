"""The decorator that turns a function of a model version into a partitioned Dagster asset."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import dagster as dg

from mmm_pipeline.errors import InputError, NotApplicable
from mmm_pipeline.spec import TEMPLATES, MixSpec
from mmm_pipeline.store import Project, Stage, Version, code_hash
from mmm_pipeline.store.manifest import Fact

if TYPE_CHECKING:
    import pandas as pd

MODEL_VERSIONS = dg.DynamicPartitionsDefinition(name="model_version")
MIX_TEMPLATES = tuple(name for name, spec in TEMPLATES.items() if spec is MixSpec)
BAD_INPUT = "bad_input"


class ProjectResource(dg.ConfigurableResource):
    """The folder that holds data/models and data/raw."""

    root: str

    def open(self) -> Project:
        return Project(Path(self.root))


@dataclass(frozen=True)
class Output:
    """What an asset made: tables to store, and facts that the UI shows and plots by version."""

    tables: "dict[str, pd.DataFrame]" = field(default_factory=dict)
    facts: dict[str, Fact] = field(default_factory=dict)


type Compute = Callable[[Version], Output]


def versioned_asset(
    group: str,
    deps: Sequence[dg.AssetsDefinition] = (),
    templates: Iterable[str] = tuple(TEMPLATES),
) -> Callable[[Compute], dg.AssetsDefinition]:
    """An asset that is computed once per version, and skipped for other templates."""

    def decorate(compute: Compute) -> dg.AssetsDefinition:
        @dg.asset(
            name=compute.__name__,
            description=compute.__doc__,
            group_name=group,
            deps=deps,
            partitions_def=MODEL_VERSIONS,
        )
        def asset(context: dg.AssetExecutionContext, project: ProjectResource) -> Any:
            try:
                version = project.open().version(context.partition_key)
                stage = _run_once(compute, version, tuple(templates))
            except InputError as error:
                raise dg.Failure(str(error), {BAD_INPUT: True}, allow_retries=False) from None
            skipped = {"skipped": stage.skipped} if stage.skipped else {}
            return dg.MaterializeResult(metadata={**stage.facts, **skipped})

        return asset

    return decorate


def _run_once(compute: Compute, version: Version, templates: tuple[str, ...]) -> Stage:
    name = compute.__name__
    with version.stage_lock(name):
        manifest = version.manifest
        if name in manifest.stages:
            return manifest.stages[name]
        if manifest.code_hash != code_hash():
            raise InputError(f"{version.name} was begun by another release. Make a new version.")
        start = time.perf_counter()
        try:
            if manifest.template not in templates:
                raise NotApplicable(f"It does not apply to a {manifest.template} model.")
            output, skipped = compute(version), None
        except NotApplicable as reason:
            output, skipped = Output(), str(reason)
        for table, frame in output.tables.items():
            version.write_table(table, frame)
        seconds = round(time.perf_counter() - start, 3)
        stage = Stage(
            seconds=seconds, tables=list(output.tables), facts=output.facts, skipped=skipped
        )
        version.record(name, stage)
        return stage
