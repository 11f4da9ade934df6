"""The plan for the weeks ahead."""

import itertools

import numpy as np
import pandas as pd
import pytest
from helpers import mmm
from hypothesis import given, settings
from hypothesis import strategies as st
from plans import PANEL, plan_file, with_data, with_model, with_spend

from mmm_pipeline import InputError, planning
from mmm_pipeline.planning.feasible import Feasible
from mmm_pipeline.planning.goals import Planner
from mmm_pipeline.planning.horizon import Horizon
from mmm_pipeline.planning.optimise import THOROUGH, best_spend
from mmm_pipeline.planning.returns import Returns
from mmm_pipeline.planning.rules import Rules
from mmm_pipeline.runtime import one_thread
from mmm_pipeline.spec.budget import BudgetSpec


@pytest.fixture(autouse=True)
def single_threaded():
    with one_thread():
        yield


@pytest.fixture(scope="module")
def posterior(national):
    """Its data ends on 28 December 2025, and its channels are display, search, social and tv."""
    return national[2].thinned(400)


def plan(posterior, planned=None, **settings):
    return planning.plan_budget(posterior, BudgetSpec(**settings), PANEL, planned)


def advised(posterior, **settings):
    """Weeks × channels, without the cost of the frontier."""
    planner = Planner.of(posterior, BudgetSpec(**settings), PANEL)
    horizon = planner.horizon
    return pd.DataFrame(planner.advised().sum(axis=0).T, horizon.weeks, horizon.channels)


def overall(tables):
    return tables["budget_summary"].iloc[0]


def test_the_plan_gains_in_the_true_world_what_it_says(national, posterior):
    business, tables = national[0], plan(posterior)
    weekly = tables["media_plan"].pivot(index="channel", columns="week", values="spend")
    past, summary = business.spend, overall(tables)
    ours, before = (
        business.contributions(np.dstack([past, own, past[..., -52:-36]])).sum()
        for own in (weekly.loc[business.roi.index].to_numpy()[:, None], past[..., -52:])
    )
    assert weekly.columns[0] == business.weeks[-1] + pd.Timedelta(weeks=1)
    assert summary["spend_planned"] == pytest.approx(past[..., -52:].sum())
    assert 0 < summary["gain_q05"] < ours - before < summary["gain_q95"]
    assert (weekly.max(axis=1)[business.roi.index] <= past.max(axis=(1, 2))).all()
    assert tables["media_plan_by_month"]["spend"].sum() == pytest.approx(summary["spend_planned"])
    frontier = tables["budget_frontier"]
    assert len(frontier) == 7 and frontier["gain_mean"].is_monotonic_increasing


def test_the_gain_from_timing_is_what_keeping_the_usual_weeks_would_lose(posterior):
    kept = overall(plan(posterior, weeks=13, timing="last_year"))
    retimed = overall(plan(posterior, weeks=13, max_change=0))
    assert abs(kept["gain_from_timing_mean"]) < 1e-3 * kept["gain_mean"] and kept["note"] is None
    assert retimed["gain_from_timing_mean"] == pytest.approx(retimed["gain_mean"], rel=1e-3)


def test_a_plan_starts_from_the_level_that_a_business_has_reached(posterior):
    spend = np.full(posterior.data.media.spend.shape, 1e4)
    spend[:, 0, -4:] = 5e4
    tables = plan(with_spend(posterior, spend), weeks=9)
    display, summary = tables["budget_plan"].iloc[0], overall(tables)
    assert [display["spend_today"], display["spend_usual"]] == pytest.approx([9e4, 45e4])
    assert (
        summary["spend_planned"] == pytest.approx(9 * 8e4) and "display (×5.00)" in summary["note"]
    )


@settings(max_examples=15)
@given(seed=st.integers(0, 10**6), weeks=st.integers(1, 52), window=st.sampled_from([4, 13]))
def test_carrying_on_is_allowed_by_default(posterior, seed, weeks, window):
    steps = np.random.default_rng(seed).normal(0, 0.3, posterior.data.media.spend.shape)
    spend = 1e4 * np.exp(steps.cumsum(axis=2))
    carrying_on = np.repeat(spend[..., -window:].mean(axis=2, keepdims=True), weeks, axis=2)
    horizon = Horizon(with_spend(posterior, spend).problem, BudgetSpec(weeks=weeks))
    feasible = Feasible.of(Rules(horizon, PANEL, horizon.total), None)
    nearest = feasible.spend(feasible.nearest(feasible.choices(carrying_on)))
    np.testing.assert_allclose(nearest, carrying_on, rtol=1e-5)


def test_the_plans_returns_are_the_posteriors_counterfactual(posterior):
    horizon = Horizon(posterior.problem, BudgetSpec(start="2026-03-02", weeks=6))
    returns, media = Returns.of(posterior, horizon), posterior.data.media
    amounts = media.amounts[..., -52:-24].copy()
    usual = media.followed_by(amounts)
    amounts[..., 9:15] = 0
    exact = posterior.increment(usual, media.followed_by(amounts)).mean()
    assert returns.caused(horizon.usual).sum(axis=(1, 2)).mean() == pytest.approx(exact, rel=0.01)
    spend, step = horizon.usual + 1e3, np.random.default_rng(0).normal(size=horizon.usual.shape)
    (here, gradient), there = returns.with_gradient(spend), returns.with_gradient(spend + step)[0]
    assert (there - here).mean() == pytest.approx((gradient.mean(axis=0) * step).sum(), rel=1e-3)


@settings(max_examples=10)
@given(seed=st.integers(0, 10**6))
def test_the_search_finds_the_closed_form_for_square_root_curves(posterior, seed):
    spec = BudgetSpec(
        weeks=8,
        timing="free",
        channels={name: {"min": 0, "max": 1e6} for name in posterior.data.channels},
    )
    rules = Rules(Horizon(posterior.problem, spec), PANEL, 1e6)
    worth = 100 * np.random.default_rng(seed).uniform(1, 3, rules.pattern.shape)

    def objective(spend):
        return (worth * np.sqrt(spend + 1)).sum(), worth / 2 / np.sqrt(spend + 1)

    found = best_spend(objective, Feasible.of(rules, 1e6), [rules.pattern], 1.0, THOROUGH)
    np.testing.assert_allclose(found, 1e6 * worth**2 / (worth**2).sum(), rtol=0.03)


def test_new_money_is_not_shown_as_a_gain_from_moving_it(posterior):
    usual = posterior.data.media.spend[..., -52:-39].sum()
    summary = overall(
        plan(posterior, weeks=13, total=1.5 * usual, max_change=0, timing="last_year")
    )
    assert [summary["spend_today"], summary["spend_planned"]] == pytest.approx([usual, 1.5 * usual])
    assert abs(summary["gain_from_moving_mean"]) < 1e-4 * summary["gain_mean"]


def test_targets_are_in_money_and_in_profit_with_a_margin(posterior):
    wide = {"weeks": 13, "max_change": 0.9}
    in_kpi = plan(posterior, target_marginal_roi=1.25, **wide)["budget_plan"]
    inside = in_kpi[in_kpi["at_bound"].isna()]
    assert len(inside) and np.allclose(inside["marginal_roi"], 1.25, rtol=0.1)
    valued = with_data(posterior, unit_value=4.0)
    in_money = advised(valued, target_marginal_roi=5, **wide)
    tables = plan(with_model(valued, margin=0.2), goal="profit", **wide)
    for spend in (in_money.sum(), tables["budget_plan"]["spend_planned"]):
        np.testing.assert_allclose(spend, in_kpi["spend_planned"], rtol=1e-3)
    summary, frontier = overall(tables), tables["budget_frontier"]
    extra = summary["spend_planned"] - summary["spend_today"]
    assert summary["net_gain_mean"] == pytest.approx(0.8 * summary["gain_mean"] - extra)
    assert frontier["advised"][frontier["net_gain_mean"].idxmax()]
    with pytest.raises(InputError, match=r"needs `model\.margin`"):
        plan(valued, goal="profit")


def test_a_target_for_roi_or_the_kpi_is_met(posterior):
    usual = overall(plan(posterior, weeks=13))
    roi, kpi = 0.98 * usual["roi_planned"], 1.01 * usual["kpi_mean"]
    summary = overall(plan(with_data(posterior, unit_value=3.0), weeks=13, target_roi=3 * roi))
    assert summary["roi_planned"] == pytest.approx(roi, rel=2e-3)
    summary = overall(plan(posterior, weeks=13, target_kpi=kpi, target_chance=0.6))
    assert summary["chance_of_target"] == pytest.approx(0.6, abs=0.02)
    assert summary["spend_planned"] > usual["spend_planned"]
    assert overall(plan(posterior, weeks=13, target_kpi=2 * kpi))["chance_of_target"] == 0
    with pytest.raises(InputError, match="reaches `target_roi`"):
        advised(posterior, weeks=13, target_roi=50)


def test_every_rule_is_kept_at_once(posterior):
    channels = {
        "tv": {"burst": {"weeks": 3, "weekly_spend": 60_000}},
        "social": {"committed": {"start": "2026-03-02", "end": "2026-03-15", "spend": 300_000}},
        "search": {
            "dark": [{"start": "2026-02-04", "end": "2026-02-10"}],
            "weekly": {"max": 25_000},
        },
        "display": {"months": {"2026-04": {"max": 400_000}}},
    }
    groups = {"digital": {"channels": ["search", "display"], "min": 4.4e6}}
    rules = {"channels": channels, "groups": groups, "months": {"2026-5": {"min": 1.3e6}}}
    weekly = advised(posterior, start="2026-01-05", end="2026-06-28", total=5.7e6, **rules)
    daily = (
        weekly.resample("D").ffill().reindex(pd.date_range("2026-01-05", "2026-06-28")).ffill() / 7
    )
    assert len(weekly) == 25 and weekly.sum().sum() == pytest.approx(5.7e6)
    runs = [len(list(run)) for on, run in itertools.groupby(weekly["tv"] > 0) if on]
    assert runs and min(runs) >= 3 and weekly["tv"][weekly["tv"] > 0].min() > 59_999
    assert weekly["social"]["2026-03-02":"2026-03-09"].min() > 149_999
    assert not weekly["search"]["2026-02-02":"2026-02-09"].any() and weekly["search"].max() < 25_001
    assert (
        daily["display"]["2026-04"].sum() < 400_001 and daily.loc["2026-05"].sum().sum() > 1_299_999
    )
    assert weekly[["search", "display"]].sum().sum() > 4_399_999


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"groups": {"g": {"channels": ["tv"], "min": 1e12}}}, "bounds on group g"),
        ({"channels": {"tv": {"min": 1e9}}}, "bounds on the total"),
        ({"channels": {"tv": {"min": 1, "burst": {"weekly_spend": 1e9}}}}, "such bursts"),
        ({"prices": {"tw": 1.1}}, 'no paid channel "tw"'),
        ({"start": "2026-01-06", "end": "2026-01-07"}, "hold no week"),
        ({"start": "2040-01-02"}, "within 260 weeks"),
        ({"by_geo": True}, "needs a geo model"),
        ({"new_channels": {"tv": {"like": "social"}}}, "has this channel already"),
    ],
)
def test_a_plan_that_cannot_be_made_says_why(posterior, rules, message):
    with pytest.raises(InputError, match=message):
        advised(posterior, weeks=8, **rules)


def test_a_stopped_channel_stays_stopped_unless_it_is_given_a_minimum(posterior):
    spend = posterior.data.media.spend.copy()
    spend[:, -1, -28:] = 0
    retired = with_spend(posterior, spend)
    tv = plan(retired, channels={"tv": {"max": 1e6}})["budget_plan"].iloc[-1]
    assert tv["spend_today"] > 0 and tv["spend_planned"] == 0 and tv["at_bound"] == "stopped"
    assert advised(retired, weeks=8, channels={"tv": {"min": 5e4}})["tv"].sum() > 49_999


def test_twice_the_price_buys_what_half_the_spend_would(posterior):
    even, dear = (
        Horizon(posterior.problem, BudgetSpec(start="2026-02-02", weeks=3, prices=own))
        for own in ({}, {"display": {"2026-02": 2}, "tv": 2})
    )
    halved = even.usual * np.c_[[0.5, 1, 1, 0.5]]
    expected = Returns.of(posterior, even).caused(halved)
    np.testing.assert_allclose(Returns.of(posterior, dear).caused(even.usual), expected)


def test_a_new_channel_borrows_a_curve_with_more_doubt(posterior):
    spec = BudgetSpec(weeks=26, new_channels={"video": {"like": "tv"}})
    horizon = Horizon(posterior.problem, spec)
    tv, video = Returns.of(posterior, horizon).caused(0 * horizon.usual + 2e4)[:, 0, -2:].T
    assert video.mean() == pytest.approx(tv.mean(), rel=0.15) and video.std() > 2 * tv.std()
    weekly = advised(
        posterior, weeks=26, new_channels=spec.new_channels, channels={"video": {"min": 1e5}}
    )
    assert 99_999 < weekly["video"].sum() < weekly["tv"].sum()


def test_spend_that_is_known_by_month_keeps_its_pattern_within_each(posterior):
    weekly = advised(with_data(posterior, coarse_channels=("display",)), weeks=9)
    ratio = weekly["display"] / posterior.data.media.spend[0, 0, -52:-43]
    assert np.ptp(ratio[:5]) < 1e-6 and np.ptp(ratio[5:]) < 1e-6 and np.ptp(ratio) > 0.01


def test_campaigns_are_bounded_and_shown_as_their_channel(posterior):
    paid = {"part_of": "digital"}
    posterior = with_model(posterior, channels={"search": paid, "social": paid})
    tables = plan(posterior, weeks=13, channels={"digital": {"max": 5e5}})
    lines = tables["budget_plan"].set_index("channel")
    assert list(lines.index) == ["display", "digital", "tv"]
    assert 0 < lines["spend_planned"]["digital"] < 500_001
    assert set(tables["media_plan"].query("part_of == 'digital'")["channel"]) == {
        "search",
        "social",
    }


def test_caution_narrows_the_gain(posterior):
    bold, careful = (overall(plan(posterior, weeks=13, risk_aversion=own)) for own in (0, 4))
    assert careful["gain_q95"] - careful["gain_q05"] < 0.9 * (bold["gain_q95"] - bold["gain_q05"])


def test_money_moves_between_geos_only_when_asked(regional):
    posterior = regional[2].thinned(200)
    before = posterior.data.media.spend[..., -52:-39].sum(axis=2)
    kept, moved = (
        Planner.of(posterior, BudgetSpec(weeks=13, **own), PANEL).advised().sum(axis=2)
        for own in ({}, {"geos": {"geo_1": {"max": 0.8 * before[0].sum()}}})
    )
    np.testing.assert_allclose(kept / kept.sum(axis=0), before / before.sum(axis=0), atol=1e-9)
    assert moved[0].sum() <= 0.8001 * before[0].sum() and moved[2, -1] == 0


def test_the_users_plan_is_scored_beside_ours(posterior, tmp_path):
    ours = plan(posterior, weeks=13)
    same = plan_file(tmp_path, ours["media_plan"].to_csv(index=False))
    scores = plan(posterior, same, weeks=13)["plan_comparison"].set_index("plan")
    assert scores["gain_mean"]["yours"] == pytest.approx(overall(ours)["gain_mean"])
    monthly = plan_file(tmp_path, "month,tv\n2026-01,31000\n2026-02,28000\n")
    yours = plan(posterior, monthly, weeks=8)["plan_comparison"].set_index("plan").loc["yours"]
    assert yours["spend"] == pytest.approx(56_000) and yours["against_advised_q95"] < 0
    with pytest.raises(InputError, match="nothing for 4 of the weeks"):
        plan(posterior, monthly, weeks=13)


def test_the_commands_answer_from_the_live_version(stored_project, tmp_path):
    file = tmp_path / "plan.csv"
    shown = mmm(stored_project, "plan", "--weeks", 6, "--total", 5e5, "--output", file).output
    assert pd.read_csv(file)["spend"].sum() == pytest.approx(5e5) and "moving money alone" in shown
    shown = mmm(stored_project, "plan", "--weeks", 6, "--file", file, "--with-test").output
    assert "Against the advised plan, yours" in shown
    assert "nothing for" in mmm(stored_project, "plan", "--file", file, code=2).output
    assert "only one" in mmm(stored_project, "plan", "--total", 1, "--target-roi", 1, code=2).output
    both = "--weeks", 4, "--end", "2030-01-01"
    assert "not both" in mmm(stored_project, "plan", *both, code=2).output
    assert "Difference" in mmm(stored_project, "forecast", "all=+10%").output
    assert "Share of KPI" in mmm(stored_project, "what-if", "all=0").output
