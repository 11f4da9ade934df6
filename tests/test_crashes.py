"""A run whose process dies is failed, reported and finished, with nobody's help."""

import dagster as dg
import pytest
from campaigns import campaign, finished
from dying import killed_after
from helpers import mmm, refreshed
from orchestration import Daemon, webhook

from mmm_pipeline.stages import STAGES
from mmm_pipeline.store import Publisher
from mmm_pipeline_assets.heartbeat import MAX_DEATHS, alive
from mmm_pipeline_assets.runs import tags_for, unfinished_runs


@pytest.mark.parametrize("launcher", ["command", "daemon"])
def test_a_run_killed_at_each_stage_is_resumed_by_the_next_tick(tmp_path, monkeypatch, launcher):
    daemon = Daemon(project := campaign(tmp_path, refresh={"webhook_env": "HOOK"}))
    version = project.register("main")
    daemon.instance.add_dynamic_partitions("model_version", [version.name])
    request = dg.RunRequest(partition_key=version.name)
    with webhook() as (url, heard):
        monkeypatch.setenv("HOOK", url)
        for done in range(len(STAGES)):
            killed_after(done, project, request if launcher == "daemon" else None)
            assert len(unfinished_runs(daemon.instance)) == 1
            (request,) = daemon.tick("recover_runs")
            assert not unfinished_runs(daemon.instance) and len(version.manifest.stages) == done
        assert daemon.launch(request).success and daemon.tick("recover_runs") == []
    assert Publisher(project, "main").live == version
    assert not version.progress.damaged_files(*version.manifest.stages)
    assert ["process died" in post["message"] for post in heard] == [True] * len(STAGES)


def test_a_stage_that_always_dies_is_given_up_and_the_next_command_frees_the_queue(tmp_path):
    daemon = Daemon(project := campaign(tmp_path))
    killed_after(0, project)
    for _ in range(MAX_DEATHS - 1):
        killed_after(0, project, *daemon.tick("recover_runs"))
    assert daemon.tick("recover_runs") == []
    killed_after(0, project)
    refreshed(project, "--only", "raw_exports")
    assert not unfinished_runs(daemon.instance)


def test_a_living_run_is_left_alone_and_its_version_is_not_pruned(tmp_path):
    old = finished(project := campaign(tmp_path), last="raw_exports")
    campaign(tmp_path, 1).register("main")
    daemon = Daemon(project)
    tags = tags_for(old.name) | {"dagster/partition": old.name}
    run = daemon.instance.add_run(
        dg.DagsterRun("refresh", tags=tags, status=dg.DagsterRunStatus.STARTED)
    )
    with alive(project, run.run_id):
        assert daemon.tick("recover_runs") == [] and len(unfinished_runs(daemon.instance)) == 1
        assert "nothing to delete" in mmm(project, "prune", "--keep", 0).output
