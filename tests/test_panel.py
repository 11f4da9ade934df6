import os

import numpy as np
import pandas as pd
import pytest
from helpers import panel_of, write_project
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mmm_pipeline import InputError
from mmm_pipeline.store import Project

KPI = {"file": "raw/kpi.csv", "date": "day", "kpi": "x"}
ADS = {"file": "raw/ads*.csv", "date": "day", "spend": {"tv": "x"}}


def rows(start="2026-01-05", count=28, value=1.0, step="D", **columns):
    return pd.DataFrame(
        {"day": pd.date_range(start, periods=count, freq=step), **columns, "x": value}
    )


@pytest.fixture
def build(tmp_path):
    def build(files, *sources, **panel):
        files = {"kpi.csv": rows(value=10.0)} | files
        return panel_of(
            write_project(tmp_path, files, {"sources": sources or [KPI, ADS], "panel": panel})
        )

    return build


def weekly(tables, variable, geo="national"):
    panel = tables["panel"]
    return (
        panel.loc[(panel["variable"] == variable) & (panel["geo"] == geo), "value"]
        .round(9)
        .tolist()
    )


def steps(tables, file):
    return (
        tables["reconciliation"]
        .query(f"file == 'raw/{file}'")
        .groupby("step")["amount"]
        .sum()
        .to_dict()
    )


def test_months_are_spread_by_day_and_partial_weeks_dropped(build):
    files = {
        "ads.csv": rows("2026-01-01", 2, [310.0, 560.0], "MS"),
        "kpi.csv": rows("2026-01-03", 40),
    }
    assert weekly(build(files), "tv") == [70, 70, 70], "February may be only the month so far."
    tables = build(files, end="2026-02-11")
    assert weekly(tables, "tv") == [70, 70, 70, 80, 140]
    assert steps(tables, "ads.csv") == pytest.approx(
        {
            "in the file": 870,
            "in the panel": 430,
            "outside the window": -360,
            "partial first or last week": -80,
        }
    )


def test_weeks_start_as_a_weekly_kpi_does_and_levels_are_averaged(build):
    files = {
        "kpi.csv": rows("2026-01-04", 3, step="7D"),
        "ads.csv": rows("2026-01-01", 30, np.arange(30.0)),
    }
    tables = build(files, KPI, ADS | {"controls": {"price": "x"}})
    assert set(tables["panel"]["week"].dt.day_name()) == {"Sunday"}
    assert (weekly(tables, "tv"), weekly(tables, "price")) == ([42, 91, 140], [6, 13, 20])


def test_a_newer_download_replaces_an_older_one(build):
    tables = build({"ads_2.csv": rows(count=21), "ads_1.csv": rows("2026-01-19", 14, 2.0)})
    assert weekly(tables, "tv") == [7, 7, 14, 14]
    assert steps(tables, "ads_2.csv")["replaced by a newer download"] == -7
    assert (
        "from 7.00 to 14.00"
        in tables["data_checks"].query("check == 'restatement'")["message"].item()
    )


def test_a_glob_matches_in_any_case_and_depth_whenever_the_files_were_saved(tmp_path):
    names = ["raw/2025/Ads.csv", "raw/" + "a" * 60 + ".csv", "raw/ads.CSV"]
    (tmp_path / "data/raw/2025").mkdir(parents=True)
    for age, name in enumerate(names):
        (tmp_path / "data" / name).touch()
        os.utime(tmp_path / "data" / name, (1e9 - age, 1e9 - age))
    project = Project(tmp_path)
    assert list(project.files("**/" * 50 + "a*.csv")) == names
    assert list(project.files("raw/*/ads.csv")) == names[:1]
    with pytest.raises(InputError, match="No file"):
        project.files("raw/" + "*a" * 30 + "*b.csv")


def test_a_day_without_a_row_is_zero_but_an_early_stop_ends_the_window(build):
    ads = rows(count=22).drop(index=[3, 4])
    tables = build({"ads.csv": ads})
    assert weekly(tables, "tv") == [5, 7, 7]
    assert "ends on 2026-01-26, as raw/ads*.csv does" in tables["data_checks"]["message"][0]
    assert weekly(build({"ads.csv": ads}, KPI, ADS | {"outside": "zero"}), "tv") == [5, 7, 7, 1]


def test_long_files_map_by_column_or_pattern(build):
    ads = pd.concat(
        [
            rows(name="Brand Search"),
            rows(name="Video [Q1]", value=2.0),
            rows(name="test", value=4.0),
        ]
    )
    by_column = build({"ads.csv": ads}, KPI, ADS | {"spend": "x", "channel": "name"})
    assert weekly(by_column, "brand_search") == [7] * 4
    patterns = ADS | {
        "spend": "x",
        "channels": {"search": {"name": "*search"}, "tv": {"name": "video [*"}},
    }
    with pytest.raises(InputError, match=r'line 58: "test".*belongs to no channel'):
        build({"ads.csv": ads}, KPI, patterns)
    tables = build({"ads.csv": ads}, KPI, patterns | {"exclude": {"name": "TEST"}})
    assert (weekly(tables, "tv"), steps(tables, "ads.csv")["left out by the spec"]) == (
        [14] * 4,
        -112,
    )


def test_geos_match_loosely_and_national_spend_is_shared_out(build):
    kpi = pd.concat([rows(geo="New York", people=3), rows(geo="Ohio", people=1)])
    files = {"kpi.csv": kpi, "ads.csv": rows(geo=" NEW  york"), "radio.csv": rows(value=4.0)}
    radio = {
        "file": "raw/radio.csv",
        "date": "day",
        "spend": {"radio": "x"},
        "share_out": "population",
    }
    sources = KPI | {"geo": "geo", "population": "people"}, ADS | {"geo": "geo"}, radio
    tables = build(files, *sources)
    assert [weekly(tables, "tv", geo)[0] for geo in ("New York", "Ohio")] == [7, 0]
    assert [weekly(tables, "radio", geo)[0] for geo in ("New York", "Ohio")] == [21, 7]
    with pytest.raises(InputError, match=r'no geo "Oiho". Did you mean "Ohio"'):
        build(files | {"ads.csv": rows(geo="Oiho")}, *sources)


def test_currencies_convert_at_given_rates(build):
    files = {"ads.csv": pd.concat([rows(currency="EUR"), rows(currency="GBP")])}
    with pytest.raises(InputError, match="GBP"):
        build(files)
    tables = build(files, currency="eur", rates={"GBP": 1.5})
    assert weekly(tables, "tv") == [17.5] * 4
    assert tables["reconciliation"].groupby("role")["currency"].first().dropna().to_dict() == {
        "spend": "EUR"
    }


def test_text_controls_become_flags_and_an_empty_measure_stays_empty(build):
    kpi = rows(count=4, step="7D", promo=["", "Sale", "", ""], survey=[5, None, None, 7])
    tables = build({"kpi.csv": kpi}, KPI | {"controls": ["promo"], "mediators": ["survey"]})
    assert (weekly(tables, "promo=sale"), weekly(tables, "survey")) == ([0, 1, 0, 0], [5, 7])
    assert weekly(build({"kpi.csv": kpi}, KPI | {"controls": {"a=b": "x"}}), "a=b") == [1] * 4
    assert "promo=none" not in set(tables["panel"]["variable"])


@pytest.mark.parametrize(
    ("files", "sources", "message"),
    [
        ({"kpi.csv": rows(count=6, step="7D").drop(index=2)}, [KPI], "x is missing.*2026-01-19"),
        ({"kpi.csv": rows().drop(index=9)}, [KPI], "missing for 2026-01-14"),
        (
            {"ads.csv": rows(value=[1.0] * 9 + [None] * 19, name="a")},
            [KPI, ADS],
            "line 11: x is missing",
        ),
        (
            {"ads1.csv": rows(count=7), "ads2.csv": rows("2026-01-26", 7)},
            [KPI, ADS],
            "No download covers 2026-01-12",
        ),
        (
            {"ads1.csv": rows(campaign="a"), "ads2.csv": rows(campaign="b")},
            [KPI, ADS],
            "overlapping_files",
        ),
        ({"ads.csv": rows()}, [KPI, ADS, ADS], "counted twice"),
        ({"ads.csv": rows()}, [KPI, KPI | {"file": "raw/ads.csv"}], "both give kpi"),
        ({"ads.csv": rows("2027-01-04")}, [KPI, ADS], "share no whole week"),
        ({}, [KPI, ADS], "No file .* matches raw/ads"),
    ],
)
def test_a_gap_or_a_double_count_is_refused_by_name(build, files, sources, message):
    with pytest.raises(InputError, match=message):
        build(files, *sources)


def test_data_checks_find_outliers_twins_and_flat_spend(build):
    rng = np.random.default_rng(0)
    table = rows(
        count=60,
        step="7D",
        value=rng.normal(100, 1, 60),
        a=rng.random(60),
        flat=rng.normal(9, 0.1, 60),
    )
    table["b"], table.loc[30, "x"] = table["a"] + rng.random(60) / 20, 200
    found = build({"kpi.csv": table}, KPI | {"spend": ["a", "b", "flat"]})["data_checks"]
    assert set(found["check"]) == {"outlier", "collinearity", "flat_spend"}


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.integers(1, 20), st.floats(0, 1e6)), min_size=2, max_size=6),
    st.integers(0, 6),
)
def test_spreading_keeps_every_total(build, flights, weekday):
    ends = pd.Timestamp("2026-01-20") + pd.to_timedelta(
        np.cumsum([days for days, _ in flights]), "D"
    )
    starts = [pd.Timestamp("2026-01-20"), *(ends[:-1] + pd.Timedelta(days=1))]
    ads = pd.DataFrame({"day": starts, "last": ends, "x": [round(cost, 2) for _, cost in flights]})
    source = ADS | {"end": "last", "outside": "zero"}
    week_start = pd.Timestamp(2026, 1, 5 + weekday).day_name()
    tables = build({"ads.csv": ads, "kpi.csv": rows(count=160)}, KPI, source, week_start=week_start)
    assert sum(weekly(tables, "tv")) == pytest.approx(ads["x"].sum(), abs=1e-6)
