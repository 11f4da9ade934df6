"""What Dagster records of a version: its assets, its checks, and whether it is live."""

import json
from urllib.request import urlopen

import dagster as dg
import pytest
from campaigns import STRICT, campaign, finished
from helpers import mmm
from orchestration import Daemon
from services import free_port

from mmm_pipeline.stages import STAGES
from mmm_pipeline.store import Publisher
from mmm_pipeline_assets.checks import evaluations
from mmm_pipeline_assets.definitions import definitions_for
from mmm_pipeline_assets.instance import open_instance
from mmm_pipeline_assets.metadata import cell


@pytest.fixture(scope="module")
def refreshed_once(tmp_path_factory):
    project = campaign(tmp_path_factory.mktemp("once"))
    daemon = Daemon(project)
    result = daemon.materialize(project.describe("main").version)
    return daemon, project.latest("main"), result


def test_the_graph_follows_the_flow(tmp_path):
    graph = definitions_for(campaign(tmp_path)).resolve_asset_graph()

    def parents(*name):
        return {key.to_user_string() for key in graph.get(dg.AssetKey(name)).parent_keys}

    assert parents("panel") == {"raw_exports"} and parents("posterior") == {"priors"}
    assert parents("published") == {"report"} and parents("live", "main") == {"published"}
    assert {"scorecard", "budget_plan"} < parents("report")
    assert all(node.description for node in graph.asset_nodes)
    assert {graph.get(dg.AssetKey(name)).partitions_def.name for name in STAGES} == {
        "model_version"
    }


def test_only_the_assets_and_checks_that_applied_are_shown_as_done(refreshed_once):
    daemon, version, result = refreshed_once
    applied = {name for name, record in version.manifest.stages.items() if not record.skipped}
    assert result.success and {name for name in STAGES if daemon.materialized(name)} == applied
    assert "published" in applied and "posterior" not in applied
    graded = version.table("scorecard").query("status != 'skipped'").set_index("check")["status"]
    shown = {check.check_name: check.passed for check in result.get_asset_check_evaluations()}
    assert shown == (graded == "pass").to_dict() and "r_hat" not in shown


def test_a_check_that_could_not_run_is_a_warning(refreshed_once, monkeypatch):
    daemon, version, _ = refreshed_once
    rows = [{"check": "pre_periods", "status": "error", "message": "It could not run."}]
    monkeypatch.setattr(type(version), "read_json", lambda *_: {"checks": rows})
    (check,) = evaluations(version, daemon.instance)
    assert not check.passed and check.severity == dg.AssetCheckSeverity.WARN


def test_numbers_are_plotted_by_model_and_written_as_money(refreshed_once):
    daemon, *_ = refreshed_once
    numbers = [key for key, value in daemon.metadata("impact").items() if isinstance(value, float)]
    assert numbers and all(key.startswith("main: ") for key in numbers)
    shown = [cell(value) for value in (12345678.9, 1234.5, 2.34567, None)]
    assert shown == ["12,345,679", "1,234.50", "2.346", ""]


def test_materialising_an_old_version_hands_over_to_the_current_files(tmp_path):
    old = finished(project := campaign(tmp_path))
    campaign(tmp_path, 1)
    daemon = Daemon(project)
    assert daemon.tick("after_new_version") == []
    daemon.instance.add_dynamic_partitions("model_version", [old.name])
    result = daemon.launch(
        dg.RunRequest(partition_key=old.name, asset_selection=[dg.AssetKey("panel")])
    )
    assert result.success and not result.get_asset_materialization_events()
    assert daemon.launch(*daemon.tick("after_new_version")).success
    assert list(project.latest("main").manifest.stages) == ["raw_exports", "panel"]


def test_a_typed_name_is_refused_without_a_stack_trace(tmp_path):
    result = Daemon(project := campaign(tmp_path)).materialize("../outside")
    failure = result.get_step_failure_events()[0].step_failure_data
    assert "neither a model nor a version" in failure.user_failure_data.description
    assert not failure.error.stack and not (project.data / "outside").exists()


def test_a_new_instance_shows_the_stored_versions_and_follows_a_rollback(tmp_path, monkeypatch):
    monkeypatch.setenv("MMM_REPORTS_PORT", str(free_port()))
    old, new = (finished(campaign(tmp_path, seed)) for seed in (0, 1))
    withheld = finished(campaign(tmp_path, scorecard=STRICT))
    other = finished(project := campaign(tmp_path, model="other"), "other")
    daemon = Daemon(project)
    daemon.tick("stored_versions", preview=True)
    assert not daemon.instance.get_dynamic_partitions("model_version")

    daemon.tick("stored_versions")
    names = [version.name for version in (old, new, withheld, other)]
    assert daemon.instance.get_dynamic_partitions("model_version") == names
    assert daemon.materialized("report") == set(names)
    assert withheld.name not in daemon.materialized("published")

    mmm(project, "publish", old.name)
    mmm(project, "prune", "--keep", 0)
    (table := Publisher(project, "main").folder / "impact.parquet").unlink()
    daemon.tick("stored_versions")
    assert new.name not in daemon.instance.get_dynamic_partitions("model_version")
    for model, live in (("main", old), ("other", other)):
        shown = daemon.metadata("live", model)
        assert shown["live version"] == daemon.metadata("published")[f"live: {model}"] == live.name
        assert urlopen(shown["report"]).read() == live.report_file.read_bytes()
    assert table.exists()

    events = daemon.instance.event_log_storage.get_maximum_record_id()
    daemon.tick("stored_versions")
    assert daemon.instance.event_log_storage.get_maximum_record_id() == events


@pytest.mark.parametrize(
    "settings",
    [
        {"run_queue": {"max_concurrent_runs": 3}},
        {"concurrency": {"runs": {"max_concurrent_runs": 3}}},
        {
            "run_queue": {"max_concurrent_runs": 3},
            "concurrency": {"default_op_concurrency_limit": 1},
        },
    ],
)
def test_a_project_may_limit_its_runs_in_any_of_dagsters_ways(tmp_path, settings):
    (tmp_path / "dagster.yaml").write_text(json.dumps(settings))
    with open_instance(campaign(tmp_path)) as instance:
        assert instance.get_concurrency_config().run_queue_config.max_concurrent_runs == 3


def test_a_bad_cron_line_asset_or_setting_is_named(tmp_path):
    project = campaign(tmp_path, refresh={"cron": "mondays"})
    assert 'Did you mean "roi"' in mmm(project, "run", "--only", "roy", code=2).output
    assert "not a cron line" in mmm(project, "run", code=2).output
    for settings, cause in (("run_queu: {}", "run_queu"), ("run_queue: 3", "`name: value`")):
        (tmp_path / "dagster.yaml").write_text(settings)
        assert cause in mmm(campaign(tmp_path), "run", code=2).output
