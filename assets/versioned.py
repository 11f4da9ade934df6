"""The decorator that turns a function of a model version into a partitioned Dagster asset."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import dagster as dg

from mmm_pipeline import report
from mmm_pipeline.errors import InputError, NotApplicable
from mmm_pipeline.runtime import one_thread
from mmm_pipeline.spec import TEMPLATES, MixSpec
from mmm_pipeline.store import Project, Stage, Version, code_hash
from mmm_pipeline.store.manifest import Fact
from mmm_pipeline.webhook import notify

from .metadata import column_schema, describe

if TYPE_CHECKING:
    import pandas as pd

MODEL_VERSIONS = dg.DynamicPartitionsDefinition(name="model_version")
MIX = tuple(name for name, spec in TEMPLATES.items() if spec is MixSpec)
CAUSE = "cause"
progress = logging.getLogger("mmm_pipeline.progress")


class ProjectResource(dg.ConfigurableResource):
    """The folder that holds data/models and data/raw."""

    root: str

    def open(self) -> Project:
        return Project(Path(self.root))


@dataclass(frozen=True)
class Output:
    """What an asset made: tables to store, figures to draw of them, and facts that the UI plots."""

    tables: "dict[str, pd.DataFrame]" = field(default_factory=dict)
    facts: dict[str, Fact] = field(default_factory=dict)
    figures: Sequence[str] = ()


type Compute = Callable[[Version], Output]


@contextmanager
def plain_failures() -> Iterator[None]:
    """Show bad input and file-system trouble as a message, which is not retried."""
    try:
        yield
    except (InputError, OSError) as error:
        cause = "bad input" if isinstance(error, InputError) else "file system"
        raise dg.Failure(str(error), {CAUSE: cause}, allow_retries=False) from None


@contextmanager
def opened(context: dg.AssetExecutionContext, project: ProjectResource) -> Iterator[Version]:
    """The version that a run is for. Its webhook hears of any failure."""
    with plain_failures():
        version = project.open().version(context.partition_key)
        try:
            yield version
        except Exception as error:
            event = error.metadata[CAUSE].value if isinstance(error, dg.Failure) else "failed"
            if problem := notify(version.spec.refresh, version.name, str(event), str(error)):
                context.log.warning(problem)
            raise


def versioned_asset(
    group: str,
    deps: Sequence[dg.AssetsDefinition] = (),
    templates: Iterable[str] = tuple(TEMPLATES),
    check_specs: Sequence[dg.AssetCheckSpec] = (),
    check_results: Callable[[Version], list[dg.AssetCheckResult]] = lambda _: [],
) -> Callable[[Compute], dg.AssetsDefinition]:
    """An asset that is computed once per version, and skipped for other templates."""

    def decorate(compute: Compute) -> dg.AssetsDefinition:
        name, needs = compute.__name__, [dep.key.to_user_string() for dep in deps]

        @dg.asset(
            name=name,
            description=compute.__doc__,
            group_name=group,
            deps=deps,
            partitions_def=MODEL_VERSIONS,
            metadata=column_schema(name),
            check_specs=check_specs,
        )
        def asset(
            context: dg.AssetExecutionContext, project: ProjectResource
        ) -> Iterator[dg.MaterializeResult[Any]]:
            with opened(context, project) as version:
                stage = _run_once(compute, version, tuple(templates), needs)
                metadata = describe(version, stage, name)
                checks = check_results(version)
            yield dg.MaterializeResult(metadata=metadata, check_results=checks)

        return asset

    return decorate


def _run_once(
    compute: Compute, version: Version, templates: tuple[str, ...], needs: list[str]
) -> Stage:
    name = compute.__name__
    with version.stage_lock(name):
        manifest = version.manifest
        if name in manifest.stages:
            return manifest.stages[name]
        if manifest.code_hash != code_hash():
            raise InputError(f"{version.name} was begun by another release. Make a new version.")
        if missing := [need for need in needs if need not in manifest.stages]:
            raise InputError(f"{name} needs {', '.join(missing)} first. Materialise those too.")
        if manifest.template not in templates:
            stage = Stage(seconds=0, skipped=f"It does not apply to a {manifest.template} model.")
        else:
            progress.info("start", extra={"asset": name})
            stage = _compute(compute, version)
            outcome = f"skipped. {stage.skipped}" if stage.skipped else f"{stage.seconds:.1f} s"
            progress.info(outcome, extra={"asset": name, "done": True})
        version.record(name, stage)
        return stage


def _compute(compute: Compute, version: Version) -> Stage:
    start = time.perf_counter()
    try:
        with one_thread():
            output = compute(version)
    except NotApplicable as reason:
        return Stage(seconds=0, skipped=str(reason))
    for table, frame in output.tables.items():
        version.write_table(table, frame)
    for figure in output.figures:
        report.save_figure(version, figure)
    seconds = round(time.perf_counter() - start, 3)
    return Stage(
        seconds=seconds,
        tables=list(output.tables),
        figures=list(output.figures),
        facts=output.facts,
    )
