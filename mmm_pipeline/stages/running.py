"""Running a stage once per version, so that a stopped refresh resumes and two share the work."""

import logging
import time

from mmm_pipeline.errors import InputError, NotApplicable
from mmm_pipeline.runtime import one_thread, use_writable_caches
from mmm_pipeline.store import DamagedFile, Project, StageRecord, Version, code_hash
from mmm_pipeline.store.atomic import noting_writes
from mmm_pipeline.store.damage import file_hash, warn

from .declaration import COULD_NOT_RUN, Stage
from .graph import stages_up_to
from .reporting import save_figures

progress = logging.getLogger("mmm_pipeline.progress")


def run_up_to(version: Version, last: str = "published") -> None:
    """Run the stage called `last` and all that it needs, in this process and without Dagster."""
    with Project.of(version).holding(version):
        for stage in stages_up_to(last):
            run_stage(stage, version)


def run_stage(stage: Stage, version: Version) -> StageRecord:
    """The record of the stage's result, which is computed unless it is stored and undamaged."""
    with version.progress.lock(stage.name):
        manifest = version.manifest
        if stage.once and stage.name in manifest.stages:
            if not (damaged := version.progress.damaged_files(stage.name)):
                return manifest.stages[stage.name]
            if manifest.code_hash != code_hash():
                raise DamagedFile(damaged[0])
            warn(f"{DamagedFile(damaged[0]).what} It is computed again.")
        if stage.once and manifest.code_hash != code_hash():
            raise InputError(f"{version.name} was begun by another release. Make a new version.")
        if missing := [dep.name for dep in stage.deps if dep.name not in manifest.stages]:
            raise InputError(
                f"{stage.name} needs {', '.join(missing)} first. Materialise those too."
            )
        if manifest.template not in stage.templates:
            reason = f"It does not apply to a {manifest.template} model."
            record = StageRecord(seconds=0, skipped=reason)
        else:
            progress.info("start", extra={"asset": stage.name})
            record = _compute(stage, version)
            outcome = f"skipped. {record.skipped}" if record.skipped else f"{record.seconds:.1f} s"
            progress.info(outcome, extra={"asset": stage.name, "done": True})
        version.progress.record(stage.name, record)
        return record


def _compute(stage: Stage, version: Version) -> StageRecord:
    start = time.perf_counter()
    use_writable_caches(Project.of(version).cache)
    with noting_writes() as written:
        try:
            with one_thread():
                output = stage.compute(version)
        except NotApplicable as reason:
            return StageRecord(seconds=0, skipped=str(reason))
        except DamagedFile as error:
            if error.path.is_relative_to(version.path):
                raise
            # Damage to another version, such as the one that drift compares with, stops nothing.
            warn(f"{error.what} So {stage.name} is skipped.")
            return StageRecord(seconds=0, skipped=COULD_NOT_RUN + error.what)
        for table, frame in output.tables.items():
            version.tables.write(table, frame)
        figures = save_figures(version, output.figures)
    own = [path for path in written if path.is_relative_to(version.path) and path.is_file()]
    return StageRecord(
        seconds=round(time.perf_counter() - start, 3),
        tables=list(output.tables),
        figures=figures,
        facts=dict(output.facts),
        checksums={path.relative_to(version.path).as_posix(): file_hash(path) for path in own},
    )
