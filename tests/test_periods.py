"""Results by period, against day-by-day sums and the model's own counterfactuals."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmm_pipeline.results.calendar import a_year_before, calendar, week_shares
from mmm_pipeline.results.decomposition import decomposition
from mmm_pipeline.results.due_to import due_to, split_change, trend
from mmm_pipeline.results.periods import carried, earned, roi_by_period
from mmm_pipeline.results.roi import roi_table

WEEKS = pd.date_range("2023-01-02", periods=110, freq="7D")


def by_day(weekly, weeks):
    days = pd.date_range(weeks[0], periods=7 * len(weeks))
    return pd.Series(np.repeat(weekly / 7, 7), days)


@given(st.integers(1, 12), st.integers(0, 400))
def test_periods_hold_what_their_days_hold(first_month, shift):
    weeks = WEEKS + pd.Timedelta(days=shift)
    weekly = np.random.default_rng(shift).random(len(weeks))
    periods, daily = calendar(weeks, first_month), by_day(weekly, weeks)
    totals = pd.Series(weekly @ week_shares(periods, weeks), periods["period_start"])
    month = pd.Timestamp(2000, first_month, 1).strftime("%b").upper()
    for grain, rule in {"month": "MS", "quarter": f"QS-{month}", "year": f"YS-{month}"}.items():
        own, expected = totals[list(periods["grain"] == grain)], daily.resample(rule).sum()
        assert own.to_dict() == pytest.approx(expected.to_dict())
    assert periods["period"].is_unique


def test_a_fiscal_year_names_its_quarters_and_a_leap_february_is_whole():
    periods = calendar(WEEKS, 4).set_index("period")
    assert periods.loc["Q4 FY2023/24", "period_start"] == pd.Timestamp("2024-01-01")
    assert list(periods.loc[["FY2022/23", "FY2023/24"], "complete"]) == [False, True]
    february = calendar(WEEKS + pd.Timedelta(weeks=20)).query("period == 'Feb 2025'")
    assert a_year_before(february)["last_day"].item() == pd.Timestamp("2024-02-29")


def test_without_saturation_a_week_earns_what_its_own_spend_causes():
    spend, weights = np.array([[10.0, 0, 0, 0, 30, 5]]), np.array([[0.2, 0.5, 0.3]])
    effect = 2 * carried(spend, weights)
    np.testing.assert_allclose(effect[0, 0], 2 * np.convolve(spend[0], weights[0])[:6])
    np.testing.assert_allclose(earned(effect, spend, weights)[0, 0], [20, 0, 0, 0, 42, 2])


@given(st.integers(1, 14), st.integers(0, 99))
def test_the_weeks_earn_what_was_caused_whatever_the_lags(lags, seed):
    rng = np.random.default_rng(seed)
    spend, weights = rng.random((2, 30)) * (rng.random((2, 30)) < 0.4), rng.random((3, lags))
    effect = np.sqrt(carried(spend, weights))
    np.testing.assert_allclose(earned(effect, spend, weights).sum(axis=2), effect.sum(axis=2))


@pytest.mark.parametrize(
    ("contribution", "spend", "expected"),
    [([20, 60], [10, 30], [40, 0]), ([20, 35], [10, 10], [0, 15]), ([0, 35], [0, 10], [35, 0])],
)
def test_a_change_is_put_down_to_spend_or_to_effectiveness(contribution, spend, expected):
    assert split_change(np.array(contribution, float), np.array(spend, float)) == pytest.approx(
        expected
    )


def test_the_trend_keeps_steady_growth_and_leaves_out_a_passing_shock():
    growth = 100.0 + np.arange(120)
    np.testing.assert_allclose(trend(growth), growth)
    assert trend(growth + 50 * (np.arange(120) == 60))[60] < growth[60] + 2


@pytest.fixture(scope="module")
def posterior(regional):
    return regional[2]


def test_periods_and_geos_add_up_to_the_window(posterior):
    tables = roi_by_period(posterior, calendar(posterior.data.weeks, 7))
    window = roi_table(posterior).set_index("channel")
    for name in ("roi_by_period", "roi_by_period_and_geo"):
        for _, rows in tables[name].groupby("grain"):
            sums = (
                rows.groupby("channel")[["spend", "contribution", "earned"]].sum().loc[window.index]
            )
            np.testing.assert_allclose(
                sums, window[["spend", "contribution", "contribution"]], 1e-6
            )
    never_ran = tables["roi_by_period_and_geo"].query("spend == 0")
    assert len(never_ran) and never_ran["roi_mean"].isna().all()


def test_a_range_comes_from_the_draws_of_that_period_and_geo(posterior):
    data = posterior.data
    tables = roi_by_period(posterior, calendar(data.weeks))
    sample, days = posterior.thinned(posterior.enough), by_day(np.ones(len(data.weeks)), data.weeks)
    read = np.zeros(data.kpi.shape)
    read[1] = (
        days.where(days.index.to_period("Q") == "2024Q2", 0).to_numpy().reshape(-1, 7).sum(axis=1)
    )
    chosen = f"period == 'Q2 2024' and geo == '{data.geos[1]}'"
    tv = tables["roi_by_period_and_geo"].query(f"{chosen} and channel == 'tv'")
    total = tables["roi_by_period_totals"].query(chosen)
    for row, plan in ((tv, data.media.only("tv")), (total, data.media)):
        draws = sample.increment(plan, read=read)
        shown = row[["contribution_q05", "contribution", "contribution_q95"]].iloc[0]
        expected = [np.quantile(draws, 0.05), draws.mean(), np.quantile(draws, 0.95)]
        assert list(shown) == pytest.approx(expected, rel=0.01)


def test_the_causes_add_up_to_the_actual_change(posterior):
    data, kpi = posterior.data, posterior.data.kpi.copy()
    contributions, periods = decomposition(posterior, kpi)["contributions"], calendar(data.weeks)
    tables = due_to(posterior, contributions, kpi, periods)
    regional = tables["due_to_by_geo"].query(f"geo == '{data.geos[2]}'")
    for rows, weekly in ((tables["due_to"], kpi.sum(axis=0)), (regional, kpi[2])):
        daily, second = by_day(weekly, data.weeks), rows.query("period == 'Q2 2024'")
        before, now = (daily[f"{year}-04" : f"{year}-06"].sum() for year in (2023, 2024))
        assert second["change"].sum() == pytest.approx(now - before)
        assert abs(second.query("kind == 'unexplained'")["change"].item()) < 0.03 * before
    assert "Q1 2024" not in set(tables["due_to"]["period"])  # The data starts on 2 January.

    kpi[:, 17] = np.nan
    assert "Q2 2024" not in set(due_to(posterior, contributions, kpi, periods)["due_to"]["period"])
