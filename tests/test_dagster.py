import http.server
import json
import threading

import dagster as dg
import pytest
from helpers import mmm, refreshed, write_project

from mmm_pipeline.simulate import lead_account
from mmm_pipeline_assets.definitions import definitions_for

SOURCE = {"file": "raw/a.csv", "date": "date", "kpi": "leads"}
SPEC = {"template": "campaign_impact", "sources": [SOURCE], "change": {"start": "2025-05-19"}}


@pytest.fixture
def project(tmp_path):
    refresh = {"cron": "0 6 * * 1", "timezone": "Europe/Berlin", "on_new_files": True}
    project = write_project(tmp_path, {"a.csv": lead_account(0)}, SPEC | {"refresh": refresh})
    (project.data / "models/broken.yaml").write_text("sources: [")
    return project


def test_the_graph_follows_the_flow(project):
    graph = definitions_for(project).resolve_asset_graph()

    def parents(name):
        return {key.to_user_string() for key in graph.get(dg.AssetKey(name)).parent_keys}

    assert parents("panel") == {"raw_exports"} and parents("posterior") == {"priors"}
    assert parents("lift_design") == {"posterior", "tbr_power"} and parents("published") == {
        "report"
    }
    assert {"scorecard", "budget_plan"} < parents("report")
    assert all(
        node.description and node.partitions_def.name == "model_version"
        for node in graph.asset_nodes
    )


def test_a_tick_makes_a_version_only_when_something_changed(project):
    definitions = definitions_for(project)
    schedule, broken = (
        definitions.resolve_schedule_def(n) for n in ("refresh_main", "refresh_broken_spec_1")
    )
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("0 6 * * 1", "Europe/Berlin")
    with dg.instance_for_test() as instance:

        def tick(which=schedule):
            context = dg.build_schedule_context(
                instance, repository_def=definitions.get_repository_def()
            )
            return [request.partition_key for request in which.evaluate_tick(context).run_requests]

        assert tick() == [refreshed(project).name] and tick() == []
        lead_account(1).to_csv(project.data / "raw/a.csv", index=False)
        assert tick() == [project.versions()[1].name]
        with pytest.raises(Exception, match=r"broken\.yaml"):
            tick(broken)


def test_the_sensor_waits_until_a_file_stops_growing(project):
    definitions, cursor, requested = definitions_for(project), None, []
    with dg.instance_for_test() as instance:
        for days in (90, 95, None, None):
            if days:
                lead_account(0, days).to_csv(project.data / "raw/a.csv", index=False)
            settings = {
                "cursor": cursor,
                "definitions": definitions,
                "instance_ref": instance.get_ref(),
            }
            with dg.build_sensor_context(**settings) as context:
                tick = definitions.resolve_sensor_def("new_files").evaluate_tick(context)
            cursor, requested = tick.cursor, [*requested, len(tick.run_requests)]
    assert requested == [0, 0, 1, 0]


def test_checks_are_reported_and_a_typed_name_is_refused(project):
    with dg.instance_for_test() as instance:
        job, version = definitions_for(project).resolve_job_def("refresh"), project.register("main")
        instance.add_dynamic_partitions("model_version", [version.name, "../outside"])
        checks = job.execute_in_process(
            instance=instance, partition_key=version.name
        ).get_asset_check_evaluations()
        stray = job.execute_in_process(
            instance=instance, partition_key="../outside", raise_on_error=False
        )
    assert {c.check_name: c.metadata["status"].value for c in checks}["pre_periods"] == "pass"
    assert (
        "There is no version"
        in stray.get_step_failure_events()[0].step_failure_data.user_failure_data.description
    )
    assert not (project.data / "outside").exists()


def test_the_webhook_hears_of_a_withheld_version(project, monkeypatch):
    heard = []

    class Listener(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            heard.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Listener) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setenv("HOOK", f"http://127.0.0.1:{server.server_port}")
        strict = {
            "scorecard": {"thresholds": {"pre_periods": {"fail": 999}}},
            "refresh": {"webhook_env": "HOOK"},
        }
        version = refreshed(write_project(project.root, {}, SPEC | strict), code=3)
    assert [(post["event"], post["subject"]) for post in heard] == [("withheld", version.name)]


def test_a_bad_cron_line_or_asset_is_named(project):
    assert 'Did you mean "roi"' in mmm(project, "run", "--only", "roy", code=2).output
    write_project(project.root, {}, SPEC | {"refresh": {"cron": "mondays"}})
    assert "not a cron line" in mmm(project, "run", code=2).output
