"""Levers, reach and frequency, periods longer than a week, and weeks that are left out."""

import numpy as np
import pandas as pd
import pytest
from helpers import panel_of, write_project

from mmm_pipeline import InputError

DAYS = pd.date_range("2026-01-05", periods=84)
SALES = pd.DataFrame({"day": DAYS, "sales": 10.0})
KPI = {"file": "raw/sales.csv", "date": "day", "kpi": "sales"}
ADS = {"file": "raw/ads.csv", "date": "day", "spend": {"tv": "cost"}}
AUDIENCE = ADS | {"reach": {"TV": "people"}, "frequency": {"tv": "times"}}


@pytest.fixture
def build(tmp_path):
    def build(files, *sources, **sections):
        spec = {"sources": sources, **sections}
        return panel_of(write_project(tmp_path, {"sales.csv": SALES} | files, spec))

    return build


def values(tables, role):
    return tables["panel"].query("role == @role")["value"].round(9).tolist()


def audience(days, **labels):
    return pd.DataFrame({"day": days, **labels, "cost": 5.0, "people": 900.0, "times": 2.5})


def test_levers_are_averaged_as_controls_are(build):
    sales = SALES.assign(price=np.arange(84.0), offer=["Sale"] * 7 + [""] * 77)
    tables = build(
        {"sales.csv": sales}, KPI | {"controls": ["price"], "levers": ["price", "offer"]}
    )
    assert not values(tables, "control")
    assert values(tables, "lever") == [1] + [0] * 11 + list(range(3, 84, 7))


def test_weekly_reach_is_kept_as_given_and_sets_the_weekday(build):
    ads = audience(DAYS[6::7]).drop(index=2)
    ads.loc[1, ["cost", "people", "times"]] = 0, None, None
    tables = build({"ads.csv": ads}, KPI, AUDIENCE)
    assert values(tables, "reach") == [900, 0, 0] + [900] * 8
    assert values(tables, "frequency") == [2.5, 0, 0] + [2.5] * 8
    assert set(tables["panel"]["variable"]) == {"kpi", "tv"}


@pytest.mark.parametrize(
    "ads",
    [
        audience(DAYS),
        pd.concat([audience(DAYS[::7], campaign="a"), audience(DAYS[::7], campaign="b")]),
        audience(pd.date_range("2026-01-01", periods=4, freq="MS")),
    ],
    ids=["by day", "by campaign", "by month"],
)
def test_reach_is_never_summed_or_spread(build, ads):
    with pytest.raises(InputError, match="Download them by week"):
        build({"ads.csv": ads}, KPI, AUDIENCE)


def test_national_reach_is_shared_out_and_its_frequency_is_not(build):
    sales = pd.concat([SALES.assign(geo="a"), SALES.assign(geo="b", sales=20.0)])
    files = {"sales.csv": sales, "ads.csv": audience(DAYS[::7])}
    tables = build(files, KPI | {"geo": "geo"}, AUDIENCE | {"share_out": "kpi"})
    assert values(tables, "reach") == [300] * 12 + [600] * 12
    assert values(tables, "frequency") == [2.5] * 12


def test_grains_list_the_months_and_then_the_weeks_of_a_coarse_variable(build):
    months = pd.DataFrame({"day": ["2026-01", "2026-02"], "cost": [310.0, 280.0]})
    files = {"ads.csv": months, "ads_new.csv": audience(DAYS[55:])}
    grains = build(files, KPI, ADS | {"file": "raw/ads*.csv"})["grains"]
    assert set(grains["variable"]) == {"tv"}
    periods = [f"{row.period_start:%m-%d} {row.period_end:%m-%d}" for row in grains.itertuples()]
    assert periods[:4] == ["01-01 01-31", "02-01 02-28", "03-01 03-01", "03-02 03-08"]
    assert build({}, KPI)["grains"].empty


@pytest.mark.parametrize("form", ["blank", "NA", "absent", "between files"])
def test_the_kpi_may_be_unknown_in_the_weeks_that_are_left_out(build, form):
    closed = SALES["day"].between("2026-01-19", "2026-01-29")
    files = {"ads.csv": audience(DAYS)} | {
        "blank": {"sales.csv": SALES.assign(sales=SALES["sales"].mask(closed))},
        "NA": {"sales.csv": SALES.assign(sales=SALES["sales"].astype(object).mask(closed, "NA"))},
        "absent": {"sales.csv": SALES[~closed]},
        "between files": {"sales.csv": SALES[:14], "sales_2.csv": SALES[25:]},
    }[form]
    sources = KPI | {"file": "raw/sales*.csv"}, ADS
    tables = build(
        files, *sources, model={"leave_out": [{"start": "2026-01-21", "end": "2026-01-26"}]}
    )
    np.testing.assert_array_equal(values(tables, "kpi"), [70, 70, np.nan, np.nan] + [70] * 8)
    assert values(tables, "spend") == [35] * 12
    assert set(tables["data_checks"]["check"]) == {"flat_spend"}
    with pytest.raises(InputError, match="2026-01-19"):
        build(files, *sources, model={"leave_out": [{"start": "2026-01-26", "end": "2026-01-29"}]})


IN_EUROS = {"currency": "EUR", "rates": {"USD": 0.5}}


@pytest.mark.parametrize("header", ["Corporate TV", "Outreach", "Pay per click", "Leads"])
def test_spend_is_converted_whatever_it_is_called(build, header):
    files = {"ads.csv": pd.DataFrame({"day": DAYS, header: 2.0})}
    ads = ADS | {"spend": {"tv": header}, "currency": "USD"}
    assert values(build(files, KPI, ads, panel=IN_EUROS), "spend") == [7] * 12


@pytest.mark.parametrize(
    ("header", "unit", "weekly"),
    [
        ("Purchases", None, 70),
        ("Sales (units)", None, 70),
        ("Sales", "count", 70),
        ("Bookings", "money", 35),
        ("Corporate", None, 35),
        ("Click and collect sales", None, 35),
        ("Revenue from new users", None, 35),
    ],
)
def test_a_kpi_is_converted_only_if_it_is_money(build, header, unit, weekly):
    files = {"sales.csv": pd.DataFrame({"day": DAYS, "Currency": "USD", header: 10.0})}
    tables = build(files, KPI | {"kpi": header}, panel=IN_EUROS, model={"kpi_unit": unit})
    assert values(tables, "kpi") == [weekly] * 12


def test_the_value_of_a_unit_is_converted_and_the_units_are_not(build):
    source = KPI | {"value_per_unit": "worth", "currency": "USD"}
    tables = build({"sales.csv": SALES.assign(worth=8.0)}, source, panel=IN_EUROS)
    assert (values(tables, "kpi"), values(tables, "value_per_unit")) == ([70] * 12, [4] * 12)


def test_sharing_out_leaves_an_unknown_kpi_unknown(build):
    sales = pd.concat([SALES[:14], SALES[21:]]).merge(pd.Series(["a", "b"], name="geo"), "cross")
    sources = KPI | {"geo": "geo"}, ADS | {"share_out": "kpi"}
    model = {"leave_out": [{"start": "2026-01-19", "end": "2026-01-25"}]}
    tables = build({"sales.csv": sales, "ads.csv": audience(DAYS)}, *sources, model=model)
    np.testing.assert_array_equal(values(tables, "kpi"), ([70, 70, np.nan] + [70] * 9) * 2)


def test_an_empty_filter_is_explained(build):
    with pytest.raises(InputError, match=r"`where` finds no shop.*Choose from: north"):
        build({"sales.csv": SALES.assign(shop="north")}, KPI | {"where": {"shop": []}})
