"""`fit` and `open_version` give what the commands give."""

import gc
import json
import shutil
import sqlite3
import tempfile
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from campaigns import STRICT, campaign, finished
from helpers import refreshed, table_project

from mmm_pipeline import InputError, fit, open_version
from mmm_pipeline.simulate import lead_account, source_for, world

LEADS = {"date": "date", "kpi": "leads"}
CHANGE = {"template": "campaign_impact", "sources": [LEADS], "change": {"start": date(2025, 5, 19)}}


@pytest.fixture(scope="module")
def result(stored_project):
    return open_version(stored_project.data / "published/main")


def test_a_frame_gives_the_roi_that_its_file_gives(tmp_path, capsys):
    frame = world(3, weeks=52, channels=2).frame()
    source = source_for(frame) | {"file": None}
    fitted = fit(pl.from_pandas(frame), {"sources": [source]}, only="roi")
    assert "posterior" in capsys.readouterr().err
    version = refreshed(table_project(tmp_path, frame), "--only", "roi")
    pd.testing.assert_frame_equal(fitted.table("roi"), version.table("roi"))
    roi = fitted.table("roi").set_index("channel")["roi_mean"]
    np.testing.assert_allclose(
        fitted.draws["roi"].mean(("chain", "draw")).sel(channel=list(roi.index)), roi
    )
    assert fitted.verdict is None and "Return on spend" in repr(fitted)
    with pytest.raises(InputError, match="no verdict yet"):
        fitted.report(tmp_path / "report.html")


def test_an_experiment_is_read_from_a_frame_as_from_a_file(tmp_path, capsys):
    fitted, version = fit(lead_account(0), CHANGE, progress=False), finished(campaign(tmp_path))
    assert not capsys.readouterr().err
    pd.testing.assert_frame_equal(fitted.table("impact"), version.table("impact"))
    assert fitted.verdict == version.verdict and "What it did" in repr(fitted)
    with pytest.raises(InputError, match="not a mix model"):
        fitted.what_if({"tv": 2})


def test_a_geo_test_becomes_a_lift_test():
    frame = world(1, weeks=60, geos=8, channels=2).frame()
    weeks = frame["date"].drop_duplicates().iloc[-6:]
    frame.loc[frame["date"].isin(weeks) & (frame["geo"] == "geo_3"), "kpi"] += 50_000
    test = {
        "treated": np.array(["geo_3"]),
        "start": weeks.min(),
        "end": pd.Timestamp(weeks.max()) + pd.Timedelta(days=6),
    }
    test |= {"channel": "tv", "spend_delta": np.int64(100_000)}
    sources = [{"date": "date", "geo": "geo", "kpi": "kpi"}]
    entry = fit(frame, {"template": "geo_lift", "sources": sources, "test": test}).lift_test
    assert entry["channel"] == "tv" and abs(entry["kpi_delta"] - 300_000) < 3 * entry["se"]


def test_a_spec_finds_its_files_and_databases_and_leaves_their_folder_alone(tmp_path, monkeypatch):
    project, frame = campaign(tmp_path), lead_account(0)
    with sqlite3.connect(project.data / "raw/ads.sqlite") as database:
        frame.astype({"date": str}).to_sql("days", database, index=False)
    before = sorted(tmp_path.rglob("*"))
    expected = fit(None, project.data / "models/main.yaml").table("impact")
    monkeypatch.chdir(project.data)
    query = LEADS | {"database": "raw/ads.sqlite", "query": "select * from days"}
    pd.testing.assert_frame_equal(
        fit(None, CHANGE | {"sources": [query]}).table("impact"), expected
    )
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("frame", "spec", "message"),
    [
        (
            lead_account(0),
            CHANGE | {"chnage": {}},
            'spec: chnage: unknown key. Did you mean "change"',
        ),
        (lead_account(0), CHANGE | {"sources": [LEADS | {"kpi": "lead"}]}, 'Did you mean "leads"'),
        (pd.concat([lead_account(0)] * 2), CHANGE, "frame.parquet"),
        (CHANGE, lead_account(0), "second argument must be the spec"),
        ("leads.csv", CHANGE, "not a data frame"),
        (None, CHANGE | {"sources": [LEADS | {"file": "nowhere.csv"}]}, "No file in [^ ]* matches"),
    ],
)
def test_bad_input_is_named(frame, spec, message):
    with pytest.raises(InputError, match=message) as raised:
        fit(frame, spec)
    assert tempfile.gettempdir() + "/mmm-" not in str(raised.value)


def test_an_error_in_a_spec_file_has_its_line(tmp_path):
    text = "template: campaign_impact\nsources:\n  - date: date\n    kpi: leads\nchange:\n  start: soon\n"
    (file := tmp_path / "bids.yaml").write_text(text)
    with pytest.raises(InputError, match=r"bids.yaml, line 6: change.start"):
        fit(lead_account(0), file)


def test_nothing_stays_on_disk_but_what_is_saved(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    fitted = fit(lead_account(0), CHANGE | {"scorecard": STRICT})
    impact, saved = fitted.table("impact"), fitted.save(tmp_path / "my result")
    with pytest.raises(InputError, match="already exists"):
        fitted.save(saved)
    del fitted
    gc.collect()
    assert list(tmp_path.iterdir()) == [saved]
    pd.testing.assert_frame_equal(open_version(saved).table("impact"), impact)
    assert open_version(saved).verdict == "fail"


def test_a_folder_that_is_no_version_is_explained(stored_project, tmp_path):
    with pytest.raises(InputError, match="holds no version"):
        open_version(stored_project.root)
    shutil.copytree(stored_project.data / "published/main", tmp_path / "copy")
    with pytest.raises(InputError, match="not beside it"):
        open_version(tmp_path / "copy")


def test_switching_a_channel_off_loses_its_contribution(result):
    tv = result.table("roi").set_index("channel").loc["tv"]
    row = result.what_if({"tv": "-100%"}).iloc[0]
    assert (row["spend_change"], row["change_mean"]) == pytest.approx(
        (-tv["spend"], -tv["contribution"])
    )
    part = result.what_if(
        {"tv": 0}, start="2023-06-05", end=pd.Timestamp("2023-07-02"), geo="geo_2"
    )
    assert row["change_mean"] < part["change_mean"].item() < 0


def test_a_plan_spends_its_total_and_can_be_forecast_and_exported(result, tmp_path):
    plan = result.plan(weeks=8, total=np.float64(2e6))
    weekly = plan.table("media_plan")
    assert weekly["spend"].sum() == pytest.approx(2e6) and weekly["week"].nunique() == 8
    assert "Budget plan" in repr(plan) and "<img" in plan._repr_html_()
    none = result.forecast(weeks=8, plan=weekly[["week", "geo", "channel"]].assign(spend=0.0))
    assert result.forecast(weeks=8, plan=plan)["kpi_mean"].sum() > none["kpi_mean"].sum()
    assert (result.forecast({"all": 0}, weeks=8)["change_mean"] < 0).all()
    scores = result.plan(weeks=8, total=2e6, yours=plan).table("plan_comparison").set_index("plan")
    assert scores.loc["yours", "spend"] == pytest.approx(2e6)
    assert "next_tests" not in plan.tables and "next_tests" in result.plan(with_test=True).tables
    assert openpyxl.load_workbook(plan.to_excel(tmp_path / "plan.xlsx")).sheetnames
    assert result.name in plan.report(tmp_path / "plan.html").read_text()


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda result: result.table("rio"), "no table"),
        (lambda result: result.table("impact"), "This version has no table impact"),
        (lambda result: result.chart("rois"), 'Did you mean "roi"'),
        (lambda result: result.what_if("tv=2"), "in a dict"),
        (lambda result: result.what_if({"tvs": 2}), 'Did you mean "tv"'),
        (lambda result: result.what_if({"tv": 2}, start="soon"), "what_if: start"),
        (lambda result: result.forecast(weeks=0), "forecast: weeks"),
        (lambda result: result.forecast(plan="nowhere.csv"), "no file"),
        (lambda result: result.plan(totl=5), 'Did you mean "total"'),
        (lambda result: result.to_excel("roi.csv"), "ends in .xlsx"),
    ],
)
def test_a_bad_question_is_named(result, ask, message):
    with pytest.raises(InputError, match=message):
        ask(result)


def test_a_failed_version_answers_with_a_warning(result, tmp_path):
    file = result.save(tmp_path / "failed") / "scorecard.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"verdict": "fail"}))
    with pytest.warns(UserWarning, match="failed its scorecard"):
        open_version(file.parent).what_if({"tv": 2})


def test_a_users_text_stays_text_in_a_notebook():
    name = "<script>alert(1)</script>"
    frame = lead_account(0).rename(columns={"leads": name})
    page = fit(frame, CHANGE | {"sources": [LEADS | {"kpi": name}]})._repr_html_()
    assert "&lt;script&gt;" in page and "<script" not in page and "<img" in page
