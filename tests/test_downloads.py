"""A folder of downloads gives the ledger's totals or, where the files cannot tell, a refusal."""

import itertools

import numpy as np
import pandas as pd
import pytest
from helpers import panel_of, write_project
from hypothesis import given, settings
from hypothesis import strategies as st

from mmm_pipeline import InputError

DAYS = pd.date_range("2026-01-05", periods=56)
SALES = pd.DataFrame({"Day": DAYS, "Sales": 1000 + np.arange(56)})
KPI = {"file": "raw/sales.csv", "date": "Day", "kpi": "Sales"}
ADS = {"file": "raw/ads*.csv", "date": "Day", "spend": {"search": "Cost"}}


def ledger(names=("Brand", "Generic"), column="Campaign", seed=0, **constants):
    rows = pd.MultiIndex.from_product([DAYS, names], names=["Day", column]).to_frame(index=False)
    costs = np.random.default_rng(seed).uniform(50, 500, len(rows)).round(2)
    return rows.assign(**constants, Cost=costs)


FULL = ledger()
EARLY, LATE = FULL[FULL["Day"] < DAYS[42]], FULL[FULL["Day"] >= DAYS[28]]


@pytest.fixture
def build(tmp_path):
    def build(files, *sources):
        spec = {"sources": sources or [KPI, ADS]}
        return panel_of(write_project(tmp_path, {"sales.csv": SALES} | files, spec))

    return build


def spend(tables):
    return tables["panel"].query("role == 'spend'").groupby("week")["value"].sum()


def by_week(rows):
    return rows.groupby(rows["Day"].dt.to_period("W").dt.start_time)["Cost"].sum()


@pytest.mark.parametrize(
    ("files", "truth"),
    [
        ([FULL, FULL.query("Campaign == 'Brand'")], FULL),
        ([EARLY, LATE.replace("Generic", "Generic 2026")], FULL),
        ([FULL[:61], FULL[61:]], FULL),
        (
            [FULL.assign(Account="US"), ledger(seed=1, Account="UK")],
            pd.concat([FULL, ledger(seed=1)]),
        ),
        ([FULL.assign(State="Ohio"), FULL.assign(State="Utah")], pd.concat([FULL, FULL])),
        ([EARLY.assign(State="enabled"), LATE.assign(State="paused")], FULL),
    ],
    ids=["filtered", "renamed", "split inside a day", "two accounts", "two states", "paused"],
)
def test_a_download_replaces_only_the_series_that_it_has(build, files, truth):
    tables = build({f"ads_{n}.csv": rows for n, rows in enumerate(files)})
    assert spend(tables).tolist() == pytest.approx(by_week(truth).tolist())


def test_a_week_that_the_newer_download_clips_keeps_its_older_amount(build):
    weeks = pd.DataFrame({"Day": DAYS[::7], "Campaign": "Brand", "Cost": 700.0})
    clipped = weeks[3:].assign(Cost=[200.0, 700, 700, 700, 700])
    assert spend(build({"ads_1.csv": weeks[:6], "ads_2.csv": clipped})).tolist() == [700] * 8


def test_one_stray_date_does_not_make_a_file_the_newest(build):
    stray = pd.concat([EARLY, EARLY[-1:].assign(Day=pd.Timestamp("2026-12-01"))])
    newer = LATE.assign(Cost=LATE["Cost"] + 1)
    tables = build({"ads_1.csv": stray, "ads_2.csv": newer})
    assert spend(tables)[4:].tolist() == pytest.approx(by_week(newer).tolist())


def test_downloads_that_end_together_and_differ_need_the_spec_to_choose(build):
    files = {"ads_1.csv": FULL, "ads_2.csv": FULL.assign(Cost=FULL["Cost"] / 2)}
    with pytest.raises(InputError, match="overlapping_files"):
        build(files)
    for choice, factor in (("add", 1.5), ("replace", 0.5)):
        tables = build(files, KPI, ADS | {"overlapping_files": choice})
        assert spend(tables).sum() == pytest.approx(factor * FULL["Cost"].sum())


@pytest.mark.parametrize(
    "files",
    [
        {"ads_us.csv": EARLY, "ads_uk.csv": FULL.assign(Cost=FULL["Cost"] * 2)},
        {"ads.csv": EARLY, "ads (1).csv": ledger(seed=1)},
        {"ads_1.csv": EARLY, "ads_2.csv": FULL.assign(Cost=FULL["Cost"] * 2)},
        {"ads_1.csv": EARLY, "ads_2.csv": LATE.assign(Cost=9.0 * (LATE["Day"] > DAYS[41]))},
        {"ads_1.csv": EARLY, "ads_2.csv": LATE.query("Campaign == 'Brand'")[["Day", "Cost"]]},
    ],
)
def test_a_later_file_with_quite_other_amounts_is_not_taken_for_a_restatement(build, files):
    with pytest.raises(InputError, match=r"quite other amounts.*overlapping_files"):
        build(files)


@pytest.mark.parametrize("factor", [0.95, 1.03, 2])
def test_only_recent_periods_can_be_restated_without_the_spec_saying_so(build, factor):
    days = pd.date_range(end=DAYS[-1], periods=300)
    store = pd.DataFrame({"Day": days, "Cost": np.random.default_rng(0).uniform(50, 500, 300)})
    store = store.round({"Cost": 2})
    other = store.assign(Cost=(store["Cost"] * factor).round(2))[7:]
    with pytest.raises(InputError, match=r"over 90 days old.*overlapping_files"):
        build({"ads_1.csv": store[:-7], "ads_2.csv": other})
    revised = pd.concat([store[:-56], other[-56:]])
    tables = build({"ads_1.csv": store[:-7], "ads_2.csv": revised})
    assert spend(tables).tolist() == pytest.approx(by_week(other[-56:]).tolist())


def test_a_campaign_that_vanishes_with_a_new_download_is_unknown_unless_another_follows(build):
    first, rest = FULL[:56], FULL[56:]
    files = {"ads_1.csv": first, "ads_2.csv": rest.query("Campaign == 'Brand'")}
    assert len(spend(build(files))) == 4
    assert len(spend(build(files, KPI, ADS | {"outside": "zero"}))) == 8
    assert len(spend(build(files | {"ads_2.csv": rest.replace("Generic", "Spring")}))) == 8


def test_a_stale_geo_ends_the_window(build):
    ads = ledger(("North", "South"), "Region")
    sales = pd.concat([SALES.assign(Region="North"), SALES.assign(Region="South", Sales=7.0)])
    files = {
        "sales.csv": sales,
        "ads_1.csv": ads[ads["Day"] < DAYS[35]],
        "ads_2.csv": ads[(ads["Day"] >= DAYS[28]) & (ads["Region"] == "North")],
    }
    tables = build(files, KPI | {"geo": "Region"}, ADS | {"geo": "Region"})
    assert spend(tables).tolist() == pytest.approx(by_week(ads)[:5].tolist())
    assert "South" in tables["data_checks"]["message"][0]


def test_a_filter_that_stops_matching_ends_the_window(build):
    ads = FULL.assign(
        Campaign=FULL["Campaign"].mask(FULL["Day"] >= DAYS[35], FULL["Campaign"] + "2")
    )
    tables = build({"ads.csv": ads}, KPI, ADS | {"where": {"Campaign": "Brand"}})
    assert len(spend(tables)) == 5


def test_a_gap_between_pasted_tables_is_not_zero(build):
    parts = FULL[FULL["Day"] < DAYS[14]], FULL[FULL["Day"] >= DAYS[42]]
    with pytest.raises(InputError, match="No download covers 2026-01-19 to 2026-02-15"):
        build({"ads.csv": "\n".join(part.to_csv(index=False) for part in parts)})


def test_a_copy_under_a_second_source_is_refused(build):
    with pytest.raises(InputError, match="counted twice"):
        build({"ads.csv": FULL, "copy.csv": FULL}, KPI, ADS, ADS | {"file": "raw/copy.csv"})


def test_channels_match_in_any_case(build):
    files = {"ads.csv": FULL, "more.csv": ledger(seed=1)}
    more = ADS | {"file": "raw/more.csv", "spend": {"Search": "Cost"}}
    assert set(build(files, KPI, ADS, more)["panel"]["variable"]) == {"kpi", "search"}


def test_a_dash_in_the_kpi_is_missing(build):
    sales = SALES.astype({"Sales": object})
    sales.loc[21, "Sales"] = "-"
    with pytest.raises(InputError, match="line 23: Sales is missing"):
        build({"sales.csv": sales}, KPI)


def test_orders_with_several_lines_count_once_and_refunds_are_pointed_out(build):
    orders = pd.DataFrame(
        {
            "Name": [f"#{n}" for n in range(56)],
            "Day": DAYS + pd.to_timedelta(601 + 7 * np.arange(56), "min"),
            "Financial Status": ["refunded"] * 6 + ["paid"] * 50,
            "Sales": 10.0,
            "Billing Country": ["US", "CA"] * 28,
            "Lineitem name": "Mug",
        }
    )
    further = orders[["Name", "Day"]].assign(**{"Lineitem name": "Lid"})
    files = {"sales.csv": pd.concat([orders, further]).sort_values("Day", kind="stable")}
    tables = build(files, KPI | {"geo": "Billing Country"})
    assert tables["panel"].groupby("geo")["value"].sum().tolist() == [280, 280]
    assert "6 cancelled or refunded orders count in full" in tables["data_checks"]["message"][0]


def resaved(rows, rng):
    """The rows as a person or a spreadsheet might save them."""
    rows = [rows, rows[::-1], rows.sample(frac=1, random_state=rng)][rng.integers(3)]
    separator, decimal = [(",", "."), (";", ","), ("\t", ".")][rng.integers(3)]
    dates = rng.choice(["%Y-%m-%d", "%d.%m.%Y", "%b %d, %Y"])
    rows = rows.assign(Day=rows["Day"].dt.strftime(str(dates)))
    if rng.random() < 0.3:
        rows = pd.concat([rows, pd.DataFrame({"Day": ["Total"], "Cost": rows["Cost"].sum()})])
    text = rows.to_csv(index=False, sep=separator, decimal=decimal, float_format="%.2f")
    return "Campaign report\n\n" * rng.integers(2) + text


def downloads_of(truth, rng):
    """Every row at least once: by account or not, in stretches that may overlap, some in two parts."""
    reports = [rows for _, rows in truth.groupby("Account")] if rng.random() < 0.5 else [truth]
    for report in reports:
        cuts = [0, *sorted(rng.choice(range(5, 52), rng.integers(3), replace=False)), 56]
        for first, stop in itertools.pairwise(cuts):
            rows = report[report["Day"].isin(DAYS[max(first - rng.choice([0, 3, 20]), 0) : stop])]
            if rng.random() < 0.3:
                rows = rows.sort_values("Campaign", kind="stable") if rng.random() < 0.5 else rows
                yield rows[: len(rows) // 2]
                rows = rows[len(rows) // 2 :]
            yield rows
    if rng.random() < 0.3:
        yield truth[truth["Campaign"] == "Brand"][rng.integers(40) :]


def scattered(root, seed):
    """The weekly spend in the panel and in the ledger that the seed's downloads came from."""
    rng = np.random.default_rng(seed)
    names = ("Brand", "Generic", "Total Glow")
    truth = pd.concat(
        ledger(names, seed=rng, Account=a) for a in ("US", "UK")[: rng.integers(1, 3)]
    )
    paused = (truth["Campaign"] == names[2]) & truth["Day"].isin(DAYS[rng.integers(70) :][:20])
    truth = truth[~paused].sort_values("Day", kind="stable")
    texts = [resaved(rows, rng) for rows in downloads_of(truth, rng) if len(rows)]
    files = {f"ads ({n}).csv": texts[place] for n, place in enumerate(rng.permutation(len(texts)))}
    project = write_project(root, files | {"sales.csv": SALES}, {"sources": [KPI, ADS]})
    return spend(panel_of(project)), by_week(truth)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6))
def test_a_ledger_split_overlapped_reordered_and_resaved_gives_its_totals_or_a_refusal(
    tmp_path_factory, seed
):
    try:
        found, truth = scattered(tmp_path_factory.mktemp("ledger"), seed)
    except InputError as error:
        assert "`" in str(error), "A refusal names the key that settles it."
    else:
        assert found.tolist() == pytest.approx(truth[found.index].tolist())
