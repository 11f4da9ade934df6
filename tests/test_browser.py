"""The report and the Dagster UI in Chromium."""

import shutil

import pytest
from helpers import refreshed, table_project, write_project
from playwright.sync_api import expect, sync_playwright
from services import TOOLS, eventually, free_port, listening, running

from mmm_pipeline import planning
from mmm_pipeline.model import load_fit
from mmm_pipeline.simulate import lead_account, world
from mmm_pipeline.spec.planning import Scenario
from mmm_pipeline.store import Publisher

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
expect.set_options(timeout=60_000)


@pytest.fixture
def page():
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1500, "height": 950})
        page.route(
            lambda url: url.startswith("http") and "//127.0.0.1" not in url,
            lambda route: route.abort(),
        )
        yield page
        browser.close()


def test_the_sliders_give_the_exact_answer(page, demo):
    version = demo[1]
    page.goto(version.report_file.as_uri())
    for factors, tolerance in (({"tv": 1.2, "search": 0}, 1e-4), ({"tv": 1.25, "search": 1}, 0.01)):
        for name, factor in factors.items():
            page.locator("#sliders label", has_text=name).locator("input").fill(str(factor))
        asked = {"a": Scenario(multiply=factors)}
        exact = planning.what_if(load_fit(version.posterior_file), asked, version.spec.panel)[
            "scenarios"
        ].iloc[0]
        shown = [
            float(page.get_attribute("#what-if", f"data-{part}"))
            for part in ("mean", "low", "high")
        ]
        assert shown == pytest.approx(
            list(exact[["change_mean", "change_q05", "change_q95"]]), rel=tolerance
        )


def test_the_report_fits_a_phone_works_offline_and_keeps_markup_as_text(page, tmp_path):
    name = '</script><img src=x onerror="window.hit=1"> $a_$'
    frame = (
        world(3, weeks=104, channels=2, noise=0.015)
        .frame()
        .rename(columns={"spend_tv": f"spend_{name}"})
    )
    version, requests, errors = refreshed(table_project(tmp_path, frame, description=name)), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.set_viewport_size({"width": 375, "height": 740})
    page.goto(version.report_file.as_uri())
    assert page.evaluate("window.hit") is None and not errors
    assert all(url.startswith(("file:", "data:")) for url in requests)
    assert page.locator("#sliders span").first.inner_text() == name
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")


def launch(page, address, job, config):
    page.goto(f"{address}/locations/mmm_pipeline_assets.definitions/jobs/{job}/playground")
    editor = page.locator(".CodeMirror").first
    editor.wait_for()
    editor.evaluate("(node, text) => node.CodeMirror.setValue(text)", config)
    page.wait_for_timeout(2_000)  # The editor hands its text over after a pause.
    page.get_by_role("button", name="Launch Run").click()
    page.wait_for_url("**/runs/*")


def test_an_analyst_works_from_the_ui_alone(page, tmp_path):
    source = {"file": "raw/a.csv", "date": "date", "kpi": "leads"}
    spec = {"template": "campaign_impact", "sources": [source], "change": {"start": "2025-05-19"}}
    write_project(
        tmp_path, {"a.csv": lead_account(0)}, spec | {"refresh": {"cron": "* * * * *"}}, "timed"
    )
    project = write_project(
        tmp_path, {}, spec | {"scorecard": {"thresholds": {"pre_periods": {"fail": 999}}}}
    )
    address = f"http://127.0.0.1:{(port := free_port())}"
    with running(TOOLS / "mmm", "ui", "--project", tmp_path, "--port", port):
        eventually(lambda: listening(port))
        launch(page, address, "new_version", "ops: {make_version: {config: {model: main}}}")
        version = eventually(
            lambda: (v := project.latest("main")) and "published" in v.manifest.stages and v
        )
        assert Publisher(project, "main").live is None

        page.goto(f"{address}/runs?q[0]=status%3AFAILURE")
        page.get_by_role("link", name="View", exact=True).first.click()
        expect(page.get_by_text(f"{version.name} is withheld").first).to_be_visible()
        page.goto(f"{address}/assets/impact?view=partitions&partition={version.name}")
        page.get_by_role("row", name="figure: counterfactual").get_by_text("Show Markdown").click()
        eventually(lambda: page.get_by_alt_text("counterfactual").evaluate("(i) => i.naturalWidth"))

        launch(
            page,
            address,
            "publish_version",
            f"ops: {{publish: {{config: {{version: {version.name}, reason: ok}}}}}}",
        )
        assert eventually(lambda: Publisher(project, "main").live) == version
        eventually(lambda: Publisher(project, "timed").live)
