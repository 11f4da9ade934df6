"""Totals, twins and repeated amounts are found by arithmetic, and real rows are left alone."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmm_pipeline import InputError, read_export


def ledger(names="abc", days=28, seed=0, label="Campaign"):
    index = [pd.date_range("2026-03-02", periods=days), list(names)]
    rows = pd.MultiIndex.from_product(index, names=["Day", label]).to_frame(index=False)
    return rows.assign(Cost=np.random.default_rng(seed).uniform(20, 400, len(rows)).round(2))


def summed(rows, by="Day", **labels):
    return rows.groupby(by, as_index=False)["Cost"].sum().round({"Cost": 2}).assign(**labels)


@pytest.fixture(scope="module")
def total(tmp_path_factory):
    path = tmp_path_factory.mktemp("totals") / "a.csv"

    def total(*tables, text=None, **reading):
        path.write_text(text or pd.concat(tables).to_csv(index=False))
        return pytest.approx(read_export(path, "Day", {"x": "Cost"}, **reading)["x"].sum())

    return total


@given(st.integers(0, 999), st.integers(3, 40), st.sampled_from(["Total: Pesquisa", "Σ", "Nord"]))
def test_a_subtotal_of_any_campaigns_is_found_under_any_name(total, seed, count, name):
    rows, rng = ledger([f"c{n}" for n in range(count)], seed=seed), np.random.default_rng(seed)
    some = rng.choice(rows["Campaign"].unique(), rng.integers(2, min(count, 6) + 1), replace=False)
    both = pd.concat([rows, summed(rows[rows["Campaign"].isin(some)], Campaign=name)])
    assert total(both.sample(frac=1, random_state=seed)) == rows["Cost"].sum()


@given(st.integers(0, 999), st.integers(2, 30), st.integers(1, 30), st.sampled_from([0.01, 50]))
def test_rows_that_are_not_totals_all_count(total, seed, count, days, step):
    rows = ledger([f"c{n}" for n in range(count)], days, seed)
    rows = rows.assign(Cost=((rows["Cost"] / step).round() * step).round(2))
    rows = rows.sample(frac=0.8, random_state=seed).sort_index()
    assert total(rows) == rows["Cost"].sum()


@pytest.mark.parametrize("name", ["Subtotal", "KW"])
@pytest.mark.parametrize("dated", ["first", "last"])
def test_weekly_subtotals_are_found_beside_daily_ones(total, name, dated):
    rows = ledger()
    weeks = rows.groupby(rows.index // 21).agg({"Day": dated, "Cost": "sum"}).round({"Cost": 2})
    weeks["Campaign"] = [f"{name} {n}" for n in range(10, 14)]
    assert total(rows, weeks) == rows["Cost"].sum()
    assert total(rows, weeks, summed(rows, Campaign="Total")) == rows["Cost"].sum()


def test_the_subtotals_of_a_pivot_are_found_at_every_level(total):
    rows = pd.concat([ledger(seed=n).assign(Region=name) for n, name in enumerate("NS")])
    margins = [
        summed(rows, ["Day", "Region"], Campaign="All"),
        summed(rows, ["Day", "Campaign"], Region="Deutschland"),
        summed(rows, Campaign="All", Region="Deutschland"),
    ]
    assert total(rows, *margins) == rows["Cost"].sum()


def test_a_total_that_is_rounded_is_found_and_one_that_is_stale_is_refused(total):
    rows = ledger(label="Region")
    whole = summed(rows, Region="UK")
    rounded = rows.round({"Cost": 0})
    assert total(rounded, whole.round({"Cost": 0})) == rounded["Cost"].sum()
    whole.loc[3, "Cost"] += 90
    with pytest.raises(InputError, match=r"looks like a total.*total_rows"):
        total(rows, whole)
    assert total(rows, whole, total_rows="none") == rows["Cost"].sum() + whole["Cost"].sum()


def test_a_budget_split_in_fixed_shares_has_no_total(total):
    budget = ledger("a")
    shares = {"TV": 0.5, "Radio": 0.3, "Print": 0.2}
    split = [
        budget.assign(Campaign=n, Cost=(budget["Cost"] * 100 * s).round(1))
        for n, s in shares.items()
    ]
    assert total(*split) == 100 * budget["Cost"].sum()


def test_a_pivot_beside_its_flat_twin_counts_once(total):
    rows = ledger()
    flat, pivot = (table.to_csv(index=False) for table in (rows, summed(rows)))
    assert total(text=f"{pivot}\n{flat}") == total(text=f"{flat}\n{flat}").expected
    assert total(text=f"{pivot}\n{flat}") == rows["Cost"].sum()


def test_an_amount_repeated_for_each_product_counts_once(total):
    national = ledger("a").drop(columns="Campaign")
    products = ledger(label="Product", seed=1).rename(columns={"Cost": "Revenue"}).merge(national)
    assert total(products) == national["Cost"].sum()
    campaigns = products.rename(columns={"Product": "Campaign"})
    with pytest.raises(InputError, match=r"repeated.*repeated_amounts"):
        total(campaigns)
    assert total(campaigns, repeated_amounts="once") == national["Cost"].sum()
    assert total(campaigns, repeated_amounts="sum") == 3 * national["Cost"].sum()
    assert total(campaigns.assign(Cost=20)) == 20 * 84


def test_rows_may_share_a_shortened_name_or_hold_only_zeros(total):
    rows = ledger("ab").assign(Campaign="Post: Our new range is…")
    assert total(rows) == rows["Cost"].sum()
    assert total(ledger("a"), ledger("a").assign(Cost=0)) == ledger("a")["Cost"].sum()
    with pytest.raises(InputError, match="appears twice"):
        total(rows, rows[:1])
