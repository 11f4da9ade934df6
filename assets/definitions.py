"""The code location that the Dagster UI and daemon load, for the project in MMM_PROJECT."""

import os
from pathlib import Path

import dagster as dg

from mmm_pipeline.runtime import collect_rarely
from mmm_pipeline.store import Project

from . import automation
from .checks import scorecard_checks
from .graph import ASSETS
from .jobs import executor, jobs_for
from .mirror import live_assets, mirror_sensor
from .recovery import recovery_sensor
from .versioned import ProjectResource


def definitions_for(project: Project) -> dg.Definitions:
    jobs = jobs_for(project)
    return dg.Definitions(
        assets=[*ASSETS, *live_assets(project)],
        asset_checks=[scorecard_checks],
        jobs=jobs,
        schedules=list(automation.schedules(project, jobs)),
        sensors=[
            automation.new_files_sensor(project, jobs),
            automation.follow_up_sensor(jobs),
            mirror_sensor(project),
            recovery_sensor(project, jobs),
        ],
        resources={"project": ProjectResource(root=str(project.root.resolve()))},
        executor=executor(project),
    )


collect_rarely()
defs = definitions_for(Project(Path(os.environ.get("MMM_PROJECT", "."))))
