"""The report in Chromium."""

import re
import shutil
from importlib import resources

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright
from report_helpers import renamed

from mmm_pipeline import planning
from mmm_pipeline.report import chart, report_html
from mmm_pipeline.report.tables import FORMATS
from mmm_pipeline.report.wording import interval, number
from mmm_pipeline.spec.planning import Scenario
from mmm_pipeline.stages.posteriors import stored_posterior

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
expect.set_options(timeout=60_000)
POINTS_ON_MARKS = """(plot) => [...plot.querySelectorAll("[clip-path] :is(circle, rect, path)")]
    .map((mark) => mark.getBoundingClientRect()).filter((box) => box.width).reverse().slice(0, 12)
    .map((box) => [box.x + box.width / 2, box.y + box.height / 2])"""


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


def visit(page, file):
    """Open a report from disk, and wait until its charts are drawn."""
    page.goto(file.as_uri())
    page.wait_for_selector("body[data-ready]")


def saved(inputs, folder):
    (folder / "report.html").write_text(report_html(inputs), "utf-8")
    return folder / "report.html"


def download(page, exhibit):
    with page.expect_download() as started:
        page.locator(f"#{exhibit} [data-csv]").click()
    return pd.read_csv(started.value.path())


@pytest.mark.parametrize(
    ("period", "region"),
    [("Q3 2024", None), ("Feb 2025", 3), pytest.param("2024", 0, marks=pytest.mark.slow)],
)
def test_a_chosen_period_and_region_show_the_tables_numbers(page, demo, period, region):
    version = demo[1]
    visit(page, version.report_file)
    page.select_option("[name=period]", period)
    returns, changes = version.table("roi_by_period"), version.table("due_to")
    if region is not None:
        page.select_option("[name=geo]", geo := version.table("roi_by_geo")["geo"][region])
        returns = version.table("roi_by_period_and_geo").query(f"geo == '{geo}'")
        changes = version.table("due_to_by_geo").query(f"geo == '{geo}'")
    returns, changes = (rows[rows["period"] == period] for rows in (returns, changes))

    shown = page.locator("#table-period_returns tbody tr").all_inner_texts()
    assert len(shown) == len(returns) + 1 == 5
    for row in returns.to_dict("records"):
        cells = [row["channel"], number(row["spend"]), number(row["contribution"])]
        cells += [interval(row, "contribution"), number(row["earned"]), number(row["roi_mean"])]
        assert " ".join([*cells, interval(row, "roi")]).split() in [line.split() for line in shown]
    stored = returns.set_index("channel")[["roi_mean", "roi_q05", "roi_q95"]]
    for exhibit in ("table-period_returns", "chart-period_roi"):
        read = download(page, exhibit).set_index("channel").loc[stored.index, stored.columns]
        pd.testing.assert_frame_equal(read, stored, check_exact=True)
    assert page.locator("#chart-period_roi circle").count() == len(shown)

    total = page.locator("#table-due_to tbody tr").first.inner_text()
    assert (number(changes["change"].sum(), True) if len(changes) else "no figures") in total


def test_the_demos_report_is_under_five_megabytes(demo):
    assert demo[1].report_file.stat().st_size < 5e6


def test_the_sliders_give_the_exact_answer(page, demo):
    version = demo[1]
    visit(page, version.report_file)
    for factors, tolerance in (({"tv": 1.2, "search": 0}, 1e-4), ({"tv": 1.25, "search": 1}, 0.01)):
        for name, factor in factors.items():
            page.locator("#sliders label", has_text=name).locator("input").fill(str(factor))
        asked = {"a": Scenario(multiply=factors)}
        exact = planning.what_if(stored_posterior(version), asked, version.spec.panel)[
            "scenarios"
        ].iloc[0]
        shown = [
            float(page.get_attribute("#what-if-result", f"data-{part}"))
            for part in ("mean", "low", "high")
        ]
        assert shown == pytest.approx(
            list(exact[["change_mean", "change_q05", "change_q95"]]), rel=tolerance
        )


def test_sliders_reset_and_agree_with_their_labels_after_going_back(page, stored_inputs, tmp_path):
    visit(page, saved(stored_inputs, tmp_path))
    slider, label = (page.locator(f"#sliders {tag}").first for tag in ("input", "output"))
    slider.fill("0.5")
    expect(label).to_have_text("-50%")
    page.get_by_role("button", name="Reset").click()
    expect(label).to_have_text("as it was")
    slider.fill("0.5")
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector("body[data-ready]")
    assert (slider.input_value(), label.inner_text()) in {("1", "as it was"), ("0.5", "-50%")}


def test_every_chart_shows_values_on_hover_and_gives_its_csv(page, stored_inputs, tmp_path):
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    long_names = renamed(stored_inputs, {"tv": "television in all its forms and places"})
    visit(page, saved(long_names, tmp_path))
    names = page.eval_on_selector_all(".plot", "(boxes) => boxes.map((box) => box.dataset.chart)")
    assert len(names) >= 10
    for name in names:
        plot = page.locator(f"#chart-{name} .plot")
        plot.scroll_into_view_if_needed()
        resting = plot.inner_text()
        for x, y in plot.evaluate(POINTS_ON_MARKS):
            page.mouse.move(x, y, steps=2)
            if plot.inner_text() != resting:
                break
        shown = plot.inner_text().removeprefix(resting)
        assert re.search(r"value\s+[-−]?\d", shown) and "@" not in shown, name
    for name in ("roi", "fitted"):
        numbers = chart(name, stored_inputs).data.select_dtypes("float").reset_index(drop=True)
        read = download(page, f"chart-{name}")[numbers.columns]
        pd.testing.assert_frame_equal(read, numbers, check_exact=True, check_dtype=False)
    assert not errors


def test_the_page_writes_numbers_as_python_does(page):
    script = (resources.files("mmm_pipeline.report") / "templates/formats.js").read_text("utf-8")
    rng = np.random.default_rng(0)
    values = [
        0,
        4.88e-17,
        999.7,
        -0.002,
        0.09996,
        *rng.normal(size=300) * 10 ** rng.uniform(-4, 13, 300),
    ]
    for style in ("number", "change", "percent", "percent_change"):
        shown = page.evaluate(
            f"(values) => {{ {script}; return values.map((v) => STYLES.{style}(v)); }}", values
        )
        assert shown == list(map(FORMATS[style], values))


def test_the_report_fits_a_phone_works_offline_and_keeps_markup_as_text(
    page, stored_inputs, tmp_path
):
    name = '=</script><img src=x onerror="window.hit=1"><a href="x">a</a> $a_$'
    geo = stored_inputs["roi_by_geo"]["geo"].iloc[0]
    inputs, requests, errors = renamed(stored_inputs, {"tv": name, geo: f"{name}!"}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.set_viewport_size({"width": 360, "height": 740})
    visit(page, saved(inputs, tmp_path))
    page.select_option("[name=geo]", f"{name}!")
    assert page.evaluate("window.hit") is None and not errors
    assert all(url.startswith(("file:", "blob:")) for url in requests)
    assert name in page.locator("#sliders span").all_inner_texts()
    assert name in page.locator("#table-period_returns td").all_inner_texts()
    assert page.locator("img, .plot a").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert f"'{name}" in set(download(page, "table-roi")["channel"])
