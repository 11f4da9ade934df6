"""Against published figures and outside data. These skip without MMM_REFERENCE_DATA."""

import json

import pandas as pd
import pytest
from helpers import refreshed, table_project, write_project

from mmm_pipeline import InputError, read_export


def test_every_sample_download_is_read_or_refused_as_expected(reference_data):
    for name, case in json.loads(
        (reference_data / "exports/expected.json").read_text("utf-8")
    ).items():
        arguments = (
            reference_data / "exports" / name,
            case["date_column"],
            {"x": case["value_column"]},
        )
        try:
            total = read_export(*arguments)["x"].sum()
        except InputError as error:  # Some cases allow a refusal as well as the right total.
            assert any(word in str(error).lower() for word in case["mention_any"]), name
        else:
            assert "refuse" not in case and total == pytest.approx(case["total"]), name


def test_geo_lift_gives_the_iroas_that_google_publishes(reference_data, tmp_path):
    groups = pd.read_csv(reference_data / "public/google_geo_groups.csv")
    source = {
        "file": "raw/a.csv",
        "date": "date",
        "geo": "geo",
        "kpi": "sales",
        "spend": ["cost"],
        "missing": "zero",
    }
    test = {
        "treated": groups.loc[groups["geo.group"] == 2, "geo"].tolist(),
        "start": "2015-02-16",
        "end": "2015-03-15",
    }
    spec = {
        "template": "geo_lift",
        "sources": [source],
        "test": test | {"method": "classic", "level": 0.8},
    }
    project = write_project(
        tmp_path, {"a.csv": (reference_data / "public/google_geo_sales.csv").read_text()}, spec
    )
    iroas = (
        refreshed(project, "--only", "impact").table("impact").query("quantity == 'iroas'").iloc[0]
    )
    assert (iroas["estimate"], iroas["low"]) == pytest.approx((2.946742, 2.826194), abs=1e-5)


def test_the_mediated_template_runs_on_meridians_funnel(reference_data, tmp_path):
    geos = pd.read_csv(reference_data / "public/meridian_funnel.csv")
    spend = {column.removesuffix("_spend"): column for column in geos if column.endswith("_spend")}
    source = {
        "date": "time",
        "kpi": "conversions",
        "spend": spend,
        "mediators": ["BrandedGQV_control"],
    }
    totals = geos.drop(columns="geo").groupby("time", as_index=False).sum()
    version = refreshed(
        table_project(tmp_path, totals, source, template="mediated_mmm"), "--only", "roi"
    )
    indirect = version.table("mediation").query("effect == 'indirect'").set_index("channel")
    assert indirect["roi_mean"].idxmax() == "AwarenessVideo"
