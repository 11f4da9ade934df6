"""The stages, run without Dagster."""

import subprocess
import sys
from typing import get_args

from helpers import write_project

from mmm_pipeline.simulate import lead_account
from mmm_pipeline.stages import STAGES, run_up_to, stages_up_to
from mmm_pipeline.store import Publisher, TableName, schemas

SOURCE = {"file": "raw/a.csv", "date": "date", "kpi": "leads"}
SPEC = {"template": "campaign_impact", "sources": [SOURCE], "change": {"start": "2025-05-19"}}


def test_every_stage_comes_after_its_dependencies_and_leads_to_publishing():
    for order in (list(STAGES.values()), stages_up_to("published")):
        assert set(order) == set(STAGES.values())
        assert all(order.index(dep) < order.index(stage) for stage in order for dep in stage.deps)


def test_a_refresh_resumes_and_needs_no_dagster(tmp_path):
    project = write_project(tmp_path, {"a.csv": lead_account(0)}, SPEC)
    run_up_to(version := project.register("main"), "panel")
    assert list(version.manifest.stages) == ["raw_exports", "panel"]
    written = version.panel_file.stat().st_mtime_ns
    script = (
        "import sys, pathlib; from mmm_pipeline import stages, store;"
        "stages.run_up_to(store.Version(pathlib.Path(sys.argv[1])));"
        "assert 'dagster' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, version.path], check=True)
    assert Publisher(project, "main").live == version
    assert version.panel_file.stat().st_mtime_ns == written


def test_the_typed_table_names_are_those_of_the_schemas():
    assert sorted(get_args(TableName.__value__)) == sorted(schemas())
