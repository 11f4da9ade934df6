"""The code location that the Dagster UI and daemon load, for the project in MMM_PROJECT."""

import os
from pathlib import Path

import dagster as dg

from mmm_pipeline.runtime import collect_rarely
from mmm_pipeline.store import Project

from . import automation, jobs
from .graph import ASSETS
from .versioned import ProjectResource


def definitions_for(project: Project) -> dg.Definitions:
    return dg.Definitions(
        assets=ASSETS,
        jobs=[jobs.refresh, jobs.new_version, jobs.publish_version],
        schedules=list(automation.schedules(project)),
        sensors=[automation.new_files_sensor(project), automation.after_new_version],
        resources={"project": ProjectResource(root=str(project.root.resolve()))},
        executor=jobs.executor(),
    )


collect_rarely()
defs = definitions_for(Project(Path(os.environ.get("MMM_PROJECT", "."))))
