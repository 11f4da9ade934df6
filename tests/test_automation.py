"""Schedules, the sensor for new files, and the webhook."""

import sqlite3
from contextlib import closing

import dagster as dg
import pytest
from campaigns import STRICT, campaign, finished
from helpers import mmm, refreshed
from orchestration import Daemon, webhook
from services import free_port

from mmm_pipeline.simulate import lead_account
from mmm_pipeline_assets.definitions import definitions_for

WEEKLY = {"cron": "0 6 * * 1", "timezone": "Europe/Berlin", "webhook_env": "HOOK"}


@pytest.fixture
def heard(monkeypatch):
    with webhook() as (url, posts):
        monkeypatch.setenv("HOOK", url)
        yield posts


def test_a_tick_asks_for_a_run_only_when_something_changed_and_writes_nothing(tmp_path):
    daemon = Daemon(project := campaign(tmp_path, refresh=WEEKLY))
    schedule = daemon.definitions.resolve_schedule_def("refresh_main")
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("0 6 * * 1", "Europe/Berlin")
    (request,) = daemon.tick("refresh_main")
    assert not project.versions() and not daemon.instance.get_dynamic_partitions("model_version")
    assert daemon.launch(request).success and len(project.versions()) == 1
    finished(project)
    assert daemon.tick("refresh_main") == []
    campaign(tmp_path, 1, refresh=WEEKLY)
    assert len(daemon.tick("refresh_main")) == 1


def test_a_query_is_left_to_the_run_and_an_unchanged_result_starts_no_refresh(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("MMM_REPORTS_PORT", str(free_port()))
    source = {"database": "raw/a.db", "query": "select * from days", "date": "date", "kpi": "leads"}
    daemon = Daemon(project := campaign(tmp_path, sources=[source], refresh=WEEKLY))
    with closing(sqlite3.connect(project.data / "raw/a.db")) as database:
        lead_account(0).to_sql("days", database, index=False)
    daemon.tick("after_new_version")
    daemon.tick("stored_versions")
    (request,) = daemon.tick("refresh_main")
    assert not any(file.exists() for file in project.query_results("main"))
    assert daemon.launch(request).success and len(daemon.tick("after_new_version")) == 1
    finished(project)
    assert daemon.launch(*daemon.tick("refresh_main")).success
    assert daemon.tick("after_new_version") == []


def test_the_sensor_waits_until_a_file_stops_growing(tmp_path):
    daemon, requested = Daemon(project := campaign(tmp_path, refresh={"on_new_files": True})), []
    for days in (90, 95, None, None):
        if days:
            lead_account(0, days).to_csv(project.data / "raw/main.csv", index=False)
        requested.append(len(daemon.tick("new_files")))
    assert requested == [0, 0, 1, 0]


@pytest.mark.parametrize("broken", ["sources: [", "refresh: {cron: mondays, paused: true}"])
def test_a_broken_spec_keeps_its_schedules_name_and_pause(tmp_path, broken):
    project = campaign(tmp_path, refresh=WEEKLY | {"paused": True})
    refreshed(project, "--only", "raw_exports")
    for name in ("main", "never_scheduled"):
        (project.data / f"models/{name}.yaml").write_text(broken)
    found = {s.name: s.default_status for s in definitions_for(project).schedules}
    assert "refresh_main" in found and set(found.values()) == {dg.DefaultScheduleStatus.STOPPED}


def test_the_webhook_hears_once_of_a_withheld_version(tmp_path, heard):
    version = refreshed(project := campaign(tmp_path, scorecard=STRICT, refresh=WEEKLY), code=3)
    Daemon(project).tick("recover_runs")
    assert [(post["event"], post["subject"]) for post in heard] == [("withheld", version.name)]


def test_the_webhook_hears_of_a_spec_that_no_longer_parses(tmp_path, heard):
    refreshed(project := campaign(tmp_path, refresh=WEEKLY), "--only", "raw_exports")
    (project.data / "models/main.yaml").write_text("sources: [")
    mmm(project, "run", code=2)
    daemon = Daemon(project)
    daemon.tick("recover_runs")
    assert not daemon.launch(*daemon.tick("refresh_main")).success
    daemon.tick("recover_runs")
    assert [(post["event"], "main.yaml" in post["message"]) for post in heard] == [
        ("failed", True)
    ] * 2
