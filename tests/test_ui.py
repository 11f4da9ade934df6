"""An analyst's day in the Dagster UI, in Chromium and with the real daemon.

The tests share one project, and each goes on from where the last one left it.
"""

import json
import os
import re
import shutil
import signal
from contextlib import ExitStack

import dagster as dg
import pytest
from campaigns import campaign, finished
from helpers import mmm
from playwright.sync_api import expect, sync_playwright
from services import TOOLS, eventually, free_port, listening, running

from mmm_pipeline.store import Publisher
from mmm_pipeline_assets.instance import open_instance
from mmm_pipeline_assets.runs import unfinished_runs

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
expect.set_options(timeout=60_000)


class Analyst:
    def __init__(self, project, page, stack):
        self.project, self.page, self.stack = project, page, stack
        self.instance = stack.enter_context(open_instance(project))
        self.start_ui()

    def start_ui(self):
        self.port = free_port()
        command = TOOLS / "mmm", "ui", "--project", self.project.root, "--port", self.port
        self.ui = self.stack.enter_context(running(*command))
        eventually(lambda: listening(self.port))

    def open(self, path):
        self.page.goto(f"http://127.0.0.1:{self.port}/{path}")
        return self.page

    def visible(self, text):
        return self.page.get_by_text(text).locator("visible=true")

    def sees(self, key, value):
        """That a row of the open asset's metadata has the value."""
        row = self.page.get_by_role("row").filter(has=self.page.get_by_text(key, exact=True))
        expect(row.first).to_contain_text(value)

    def materialize(self, key):
        eventually(lambda: key in self.instance.get_dynamic_partitions("model_version"))
        self.open("asset-groups").get_by_role("button", name="Materialize all").click()
        self.visible("Select a partition or create one").click()
        self.page.get_by_role("menuitem").filter(has_text=key).click()
        self.visible("Launch runs to materialize").click()
        runs = self.instance.get_runs_count()
        self.page.get_by_role("button", name="Launch 1 run").click()
        eventually(lambda: self.instance.get_runs_count() > runs)

    def waits_for(self, name):
        """Until that version is live and Dagster knows it."""

        def shown():
            key = dg.AssetKey(["live", name.rpartition("-")[0]])
            event = self.instance.get_latest_materialization_event(key)
            return event and event.asset_materialization.metadata["live version"].value == name

        eventually(lambda: shown() and not unfinished_runs(self.instance), 240)


@pytest.fixture(scope="module")
def analyst(tmp_path_factory):
    root = tmp_path_factory.mktemp("ui")
    (root / "dagster.yaml").write_text(json.dumps({"run_queue": {"dequeue_interval_seconds": 1}}))
    with sync_playwright() as driver, ExitStack() as stack:
        loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1"
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=[loopback_only]
        )
        page = browser.new_page(viewport={"width": 1500, "height": 1400})
        page.set_default_timeout(60_000)
        yield Analyst(campaign(root), page, stack)


def test_materialize_refreshes_a_new_project_and_a_failure_leaves_no_mark(analyst):
    name = analyst.project.describe("main").version
    (blocked := analyst.project.data / "published").touch()  # A file, where a folder must go.
    analyst.materialize(name)
    eventually(lambda: analyst.instance.get_runs()[0].is_failure)
    blocked.unlink()
    analyst.materialize(name)
    analyst.waits_for(name)

    page = analyst.open("assets/scorecard?view=checks")
    for check, status in (("pre_periods", "Succeeded"), ("r_hat_max", "Skipped")):
        expect(page.locator("body")).to_contain_text(re.compile(rf"{check}\s*{status}"))
    analyst.open("assets/published?view=partitions")
    expect(analyst.visible("Materialized (1)")).to_be_visible()
    expect(analyst.visible("Failed (0)")).to_be_visible()


def test_an_asset_that_did_not_apply_is_not_shown_as_done(analyst):
    analyst.open("assets/posterior")
    analyst.sees("skipped", "does not apply")
    expect(analyst.visible("Never materialized")).to_be_visible()


def test_the_report_opens_from_its_link(analyst):
    page = analyst.open("assets/report")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="http://127.0.0.1").click()
    expect(opened.value.locator("body")).to_contain_text(analyst.project.latest("main").name)
    opened.value.close()


def test_an_assets_figure_is_drawn(analyst):
    name = analyst.project.latest("main").name
    page = analyst.open(f"assets/impact?view=partitions&partition={name}")
    page.get_by_role("row", name="figure: counterfactual").get_by_text("Show Markdown").click()
    assert eventually(
        lambda: page.get_by_alt_text("counterfactual").evaluate("i => i.naturalWidth")
    )


def test_materializing_an_old_version_uses_the_current_files(analyst):
    old = analyst.project.latest("main").name
    current = campaign(analyst.project.root, 1).describe("main").version
    analyst.materialize(old)
    analyst.waits_for(current)
    analyst.open(f"assets/report?view=partitions&partition={old}")
    analyst.sees("files", "out of date")
    analyst.sees("status", "not live")


def test_two_models_are_plotted_apart_and_each_shows_its_live_version(analyst):
    project, page = analyst.project, analyst.page
    (old, new), other = project.versions(), finished(campaign(project.root, 2, "other"), "other")
    analyst.waits_for(other.name)
    analyst.open("assets/impact")
    analyst.visible("Plots").first.click()
    for model in ("main", "other"):
        expect(analyst.visible(f"{model}: effect_pct").first).to_be_visible()

    link = analyst.open("assets/live/main").get_by_role("link", name="Publish", exact=True)
    analyst.open(link.get_attribute("href").lstrip("/"))
    page.get_by_role("button", name="Launch Run").click()
    analyst.waits_for(old.name)
    analyst.open("assets/live/main")
    analyst.sees("live version", old.name)

    mmm(project, "publish", "main@latest")
    analyst.waits_for(new.name)
    analyst.open("assets/published")
    analyst.sees("live: main", new.name)
    analyst.sees("live: other", other.name)


def test_a_run_that_dies_with_the_uis_terminal_is_finished_at_the_next_start(analyst):
    project = campaign(analyst.project.root, 3)
    version = project.register("main")
    with version.progress.lock("impact"):  # Its run hangs there.
        analyst.materialize(version.name)
        eventually(lambda: "panel" in version.manifest.stages)
        os.killpg(analyst.ui.pid, signal.SIGKILL)
    (dead,) = unfinished_runs(analyst.instance)
    analyst.start_ui()
    analyst.waits_for(version.name)
    assert Publisher(project, "main").live == version
    assert analyst.instance.get_run_by_id(dead.run_id).is_failure
