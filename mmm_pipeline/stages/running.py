"""Running a stage once per version, so that a stopped refresh resumes and two share the work."""

import logging
import time

from mmm_pipeline import report
from mmm_pipeline.errors import InputError, NotApplicable
from mmm_pipeline.runtime import one_thread
from mmm_pipeline.store import StageRecord, Version, code_hash

from .declaration import Stage
from .graph import stages_up_to

progress = logging.getLogger("mmm_pipeline.progress")


def run_up_to(version: Version, last: str = "published") -> None:
    """Run the stage called `last` and all that it needs, in this process and without Dagster."""
    for stage in stages_up_to(last):
        run_stage(stage, version)


def run_stage(stage: Stage, version: Version) -> StageRecord:
    """The record of the stage's result, which is computed and stored unless it already is."""
    with version.progress.lock(stage.name):
        manifest = version.manifest
        if stage.once and stage.name in manifest.stages:
            return manifest.stages[stage.name]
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
    try:
        with one_thread():
            output = stage.compute(version)
    except NotApplicable as reason:
        return StageRecord(seconds=0, skipped=str(reason))
    for table, frame in output.tables.items():
        version.tables.write(table, frame)
    for figure in output.figures:
        report.save_figure(version, figure)
    return StageRecord(
        seconds=round(time.perf_counter() - start, 3),
        tables=list(output.tables),
        figures=list(output.figures),
        facts=dict(output.facts),
    )
