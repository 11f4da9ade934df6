"""`mmm init` gives each column the role that an analyst would, and leaves nothing out in silence."""

import numpy as np
import pandas as pd
import pytest
from helpers import mmm, panel_of

from mmm_pipeline.store import Project

RNG = np.random.default_rng(0)
WEEKS = pd.date_range("2025-01-06", periods=60, freq="7D")
A, B, C = RNG.uniform(100, 900, (3, 60)).round(2)
SALES = RNG.uniform(9_000, 20_000, 60).round()


@pytest.fixture
def drafted(tmp_path):
    """The project that is drafted from tables or texts, and what the command printed."""

    def draft(code=0, **files):
        for name, content in files.items():
            text = content if isinstance(content, str) else content.to_csv(index=False)
            (tmp_path / f"{name}.csv").write_text(text, "utf-8")
        paths = (tmp_path / f"{name}.csv" for name in files)
        output = mmm(None, "init", tmp_path / "new", "--from", *paths, code=code).output
        return Project(tmp_path / "new"), output

    return draft


def table(**columns):
    return pd.DataFrame({"week": WEEKS, "sales": SALES, **columns})


def roles(project):
    found = {}
    for source in project.spec("main").sources:
        for role, _, column in source.roles():
            found.setdefault(role, []).append(column)
    return found


def spec_text(project):
    return project.models()["main"].read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Total", A + B),
        ("Total spend", A + B + C),
        ("offline_spend", A + B),
        ("TV spend LY", C),
        ("tv_spend_2024", np.r_[C[:52], A[:8]]),
        ("TV cost (EUR)", (A * 0.9).round(2)),
        ("Cost of goods", C),
        ("Cost", SALES * 0.01),
        ("Ad cost of sales", [f"{n}%" for n in range(60)]),
        ("Cost per order", C),
        ("Competitor spend", C),
        ("Search clicks", C.round()),
    ],
)
@pytest.mark.parametrize("media", [("TV", "Radio"), ("tv_S", "radio_S")])
def test_only_media_costs_are_drafted_as_spend(drafted, media, name, values):
    project, _ = drafted(data=table(**dict(zip(media, (A, B), strict=True)), **{name: values}))
    assert len(spend := roles(project)["spend"]) == 2 and media[1] in spend
    assert media[0] in spend or name == "TV cost (EUR)"
    assert roles(project)["kpi"] == ["sales"] and name in spec_text(project)


def test_what_the_business_sets_is_a_lever_and_money_off_is_nothing(drafted):
    columns = {"price": A / 50, "promotions": A > 700, "competitor_price": B / 50, "Discounts": -C}
    project, output = drafted(data=table(tv=A, newsletter=C, **columns))
    assert roles(project) == {
        "kpi": ["sales"],
        "spend": ["tv"],
        "lever": ["price", "promotions"],
        "control": ["competitor_price"],
        "organic": ["newsletter"],
    }
    assert "Discounts (an amount" in output


@pytest.mark.parametrize(
    ("name", "values", "unit"),
    [
        ("Revenue ex VAT", SALES, "money"),
        ("Sales", [f"€{n:.0f}" for n in SALES], "money"),
        ("Orders", SALES, "count"),
        ("Sales", SALES, None),
    ],
)
def test_the_unit_is_drafted_only_where_the_file_shows_it(drafted, name, values, unit):
    project, output = drafted(data=pd.DataFrame({"week": WEEKS, name: values, "tv": A}))
    assert (project.spec("main").model.kpi_unit, "kpi_unit" in output) == (unit, not unit)


def test_the_date_is_the_column_that_dates_the_rows(drafted):
    columns = {"Month": WEEKS.month_name(), "Period": WEEKS.strftime("%Y-%m"), "Aired": WEEKS}
    project, _ = drafted(tv=pd.DataFrame(columns | {"Cost": A}))
    assert project.spec("main").sources[0].date == "Aired"


def test_a_plan_with_dates_across_the_top_is_drafted_by_its_rows(drafted):
    plan = pd.DataFrame([A, B], pd.Index(["TV", "Radio"], name="Line"), WEEKS.date).reset_index()
    project, _ = drafted(sales=table(), plan=plan)
    totals = panel_of(project)["panel"].groupby("variable")["value"].sum()
    assert totals[["tv", "radio"]].tolist() == pytest.approx([A.sum(), B.sum()])


def test_numbered_files_are_one_source_only_if_they_are_alike(drafted):
    ads = pd.DataFrame({"week": WEEKS, "Cost": A})
    project, _ = drafted(
        data1=table(), data2=table(tv=B).drop(columns="sales"), ads1=ads[:40], ads2=ads[30:]
    )
    patterns = [source.file for source in project.spec("main").sources]
    assert patterns == ["raw/data1.csv", "raw/data2.csv", "raw/ads*.csv"]


def test_a_file_that_cannot_be_used_still_gives_a_spec_and_an_error(drafted):
    outdoor = pd.DataFrame({"week": WEEKS, "Cost": ["tbc", *A[1:]]})
    project, output = drafted(2, sales=table(), outdoor=outdoor, stores="Store,Town\n1,Leeds\n")
    assert roles(project) == {"kpi": ["sales"], "spend": ["Cost"]}
    assert '"tbc"' in output and "stores.csv: no column holds dates" in output
    assert "# - file: raw/stores.csv" in spec_text(project)


def test_an_awkward_header_stays_text(drafted):
    names = ['spend: {a}, "b" #c', "null\n- x: spend"]
    project, _ = drafted(data=table(**dict(zip(names, (A, B), strict=True)), **{"a\nb: c": 1}))
    assert roles(project)["spend"] == names


def test_a_mostly_empty_column_is_suggested_as_a_measure(drafted):
    project, _ = drafted(data=table(**{"rec: all": [1, None, None, None] * 15}))
    assert '# mediators: ["rec: all"]' in spec_text(project)


def test_a_drafted_spec_reads_the_demo_downloads(tmp_path):
    mmm(None, "init", tmp_path / "demo", "--demo")
    demo = Project(tmp_path / "demo")
    names = ("shop_sales", "google_ads", "meta_ads", "tv_plan", "prices")
    mmm(None, "init", tmp_path, "--from", *(demo.data / f"raw/{name}.csv" for name in names))
    panels = (
        panel_of(project)["panel"].replace("lever", "control")
        for project in (Project(tmp_path), demo)
    )
    pd.testing.assert_series_equal(*(panel.groupby("role")["value"].sum() for panel in panels))
    assert "already exists" in mmm(None, "init", tmp_path, "--demo", code=2).output
    shown = mmm(None, "inspect", demo.data / "raw/google_ads.csv").output
    assert "by week" in shown and "EUR" in shown and "total row" in shown
