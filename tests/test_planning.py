"""Grids, what-ifs and forecasts."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from helpers import BRIEF, problem_for
from plans import PANEL, plan_file, with_data, with_model, with_spend

from mmm_pipeline import InputError, planning
from mmm_pipeline.model import fit
from mmm_pipeline.planning.controls import simulate_series
from mmm_pipeline.planning.grids import representative
from mmm_pipeline.planning.usual import stopped, usual_amounts
from mmm_pipeline.simulate import world
from mmm_pipeline.spec.planning import ForecastSpec, Scenario


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A business whose price rose by a tenth five weeks ago, and whose promotions add a fifth."""
    frame, week = world(6, weeks=120, channels=2).frame(), np.arange(120)
    frame["price"] = np.where(week >= 115, 22.0, 20.0) * np.where(week % 9 == 4, 0.9, 1)
    frame["promo"] = 1.0 * (week % 7 == 0)
    frame["kpi"] *= (frame["price"] / 20) ** -1.5 * (1 + 0.2 * frame["promo"])
    source, model = {"levers": ["price", "promo"]}, {"kpi_unit": "money", "margin": 0.4}
    return frame, fit(
        problem_for(tmp_path_factory.mktemp("shop"), frame, source, model=model), BRIEF
    )


def what_if(posterior, **changes):
    scenario = planning.scenario_from(changes, posterior.data.levers)
    return planning.what_if(posterior, {"a": scenario}, PANEL)["scenarios"].iloc[0]


def forecast(posterior, planned=None, changes=None, **settings):
    scenario = changes and planning.scenario_from(changes, posterior.data.levers)
    return planning.forecast(posterior, ForecastSpec(**settings), PANEL, planned, scenario)


def inputs(tables, variable):
    return tables["forecast_inputs"].query("variable == @variable")


def test_the_grid_equals_an_exact_run_draw_by_draw(regional):
    posterior = regional[2]
    grid, by_geo = planning.response_grid(posterior).values()
    point = grid.query("channel == 'tv' and multiplier == 1.5")
    exact = representative(posterior).weekly(posterior.data.media.scaled(1.5), "tv")
    np.testing.assert_allclose(point["contribution"], exact.sum(axis=(1, 2)))
    assert by_geo["contribution"].sum() == pytest.approx(grid["contribution"].sum())
    asked = grid.query("channel == 'tv' and draw == 0 and multiplier in (1, 3)")
    assert list(asked["beyond_observed"]) == [False, True]


def test_a_what_if_is_confined_to_its_dates_and_geos_and_is_a_share_of_them(regional):
    business, _, posterior = regional
    dates = {"start": business.weeks[20].date(), "end": business.weeks[60].date() - timedelta(1)}
    scenario = Scenario(multiply={"tv": 0}, geo=["geo_1", "geo_2"], **dates)
    totals, weekly = planning.what_if(posterior, {"a": scenario}, PANEL).values()
    row, change, spend = totals.iloc[0], weekly["change_mean"], business.spend.copy()
    spend[0, :2, 20:60] = 0
    truth = (business.contributions(spend) - business.contributions()).sum()
    assert row["spend_change"] == pytest.approx((spend - business.spend).sum())
    assert row["change_mean"] == pytest.approx(truth, rel=0.3)
    assert row["change_share_mean"] == pytest.approx(
        row["change_mean"] / business.kpi[:2, 20:60].sum()
    )
    assert not change[:20].any() and change[60] < 0 and not change[73:].any()


def test_what_ifs_on_levers_find_their_true_effects(shop):
    frame, posterior = shop
    promoted = frame["kpi"] @ frame["promo"]
    assert what_if(posterior, promo=0)["change_mean"] == pytest.approx(-promoted / 6, rel=0.2)
    cheaper = what_if(posterior, price="-10%")
    assert cheaper["change_share_mean"] == pytest.approx(0.9**-1.5 - 1, rel=0.3)
    assert np.isnan(cheaper["net_change_mean"])
    more = what_if(posterior, tv="+20%")
    assert more["net_change_mean"] == pytest.approx(
        0.4 * more["change_mean"] - 0.2 * frame["spend_tv"].sum()
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"price": 0.9}, "price=-10%"),
        ({"tv": "20%"}, "is not a change"),
        ({"tv": "-120%"}, "is not a change"),
        ({"prize": 1}, 'Did you mean "price"'),
        ({"control_price": 1}, "list it under"),
    ],
)
def test_a_change_that_could_be_misread_is_refused(shop, changes, message):
    with pytest.raises(InputError, match=message):
        what_if(shop[1], **changes)


def test_a_channel_stands_for_its_campaigns(national):
    paid = {"part_of": "digital"}
    posterior = with_model(national[2], channels={"search": paid, "social": paid})
    apart = what_if(national[2], search=0.5, social=0.5)["change_mean"]
    assert what_if(posterior, digital=0.5)["change_mean"] == pytest.approx(apart)


def test_a_forecast_keeps_levers_where_they_are_and_shows_what_a_change_does(shop):
    tables = forecast(shop[1], weeks=8)
    assert (
        set(inputs(tables, "price")["value"]) == {22} and not inputs(tables, "promo")["value"].any()
    )
    change = forecast(shop[1], changes={"price": 20}, weeks=8)["forecast_change"].iloc[-1]
    share = change["cumulative_change_mean"] / tables["forecast"]["cumulative_mean"].iloc[-1]
    assert share == pytest.approx(1.1**1.5 - 1, rel=0.3) and change["cumulative_change_q05"] > 0


def test_controls_keep_their_season_and_level_but_not_their_accidents():
    rng, week = np.random.default_rng(0), np.arange(208)
    season = 10 + 3 * np.sin(2 * np.pi * week / 52.18) + rng.normal(0, 0.3, 208)
    series = np.array([season, 20.0 + 2 * (week >= 150), week == 120, week % 52 == 47, week * 0])
    expected, errors = simulate_series(series[:, :156], week[:156], week[156:], 500, rng)
    np.testing.assert_allclose(expected[1:], series[1:, 156:], atol=0.2)
    low, high = expected[0] + np.quantile(errors[:, 0], [0.05, 0.95], axis=0)
    assert ((low < season[156:]) & (season[156:] < high)).mean() > 0.8 and (high - low).max() < 1.6


def test_a_control_that_is_not_known_widens_the_forecast(tmp_path):
    frame = world(5, weeks=104, channels=2, noise=0.01).frame()
    frame["control_weather"] = np.random.default_rng(0).normal(size=104)
    frame["kpi"] += 1e5 * frame["control_weather"]
    posterior = fit(problem_for(tmp_path, frame), BRIEF)
    week = posterior.data.next_weeks(1)[0].date()
    known = plan_file(tmp_path, f"week,control_weather\n{week},-1\n")
    unknown, given = (
        forecast(posterior, own, policy="carry_last")["forecast"].iloc[0] for own in (None, known)
    )
    assert unknown["kpi_q95"] - unknown["kpi_q05"] == pytest.approx(3.29e5, rel=0.25)
    assert given["kpi_q95"] - given["kpi_q05"] < 1.5e5
    assert unknown["kpi_mean"] - given["kpi_mean"] == pytest.approx(1e5, rel=0.35)


def test_forecast_policies(national, tmp_path):
    posterior, tv = national[2], national[0].spend[0, 0]
    np.testing.assert_allclose(inputs(forecast(posterior), "tv")["value"], tv[-52:-39])
    np.testing.assert_allclose(
        inputs(forecast(posterior, policy="carry_last"), "tv")["value"], tv[-1]
    )
    planned = plan_file(tmp_path, f"week,TV\n{posterior.data.next_weeks(2)[1].date()},123\n")
    rows = inputs(forecast(posterior, planned, policy="zero"), "tv")
    assert rows[["value", "filled_by"]].values[:2].tolist() == [[0, "zero"], [123, "supplied"]]
    with pytest.raises(InputError, match="no value for display"):
        forecast(posterior, planned, policy="supplied")
    with pytest.raises(InputError, match="misses the weeks"):
        forecast(posterior, plan_file(tmp_path, "week,tv\n2019-01-07,5\n"))


def test_a_years_default_forecast_holds_although_spend_does_not_repeat(tmp_path):
    frame = world(7, weeks=208).frame()
    posterior = fit(problem_for(tmp_path, frame[:156]), BRIEF)
    rows, actual = forecast(posterior, weeks=52)["forecast"], frame["kpi"].to_numpy()[156:]
    assert ((rows["kpi_q05"] < actual) & (actual < rows["kpi_q95"])).mean() >= 0.75


def test_future_media_is_bought_at_recent_prices(national):
    media = national[2].data.media
    dearer = replace(media, spend=media.spend * np.where(np.arange(156) >= 110, 2, 1))
    caused = [
        forecast(own, changes={"tv": 0}, weeks=8)["forecast_change"]["change_mean"].sum()
        for own in (national[2], with_data(national[2], media=dearer))
    ]
    # The weeks that repeat were mostly bought at the old price, so their spend now buys less.
    assert 0.3 < caused[1] / caused[0] < 0.9


def test_only_a_silence_that_is_unusual_for_a_channel_means_that_it_has_stopped(national):
    week = np.arange(156)
    spend = np.array([[week < 128, week % 52 < 6, week >= 140, week % 8 < 4]]) * 100.0
    problem = with_spend(national[2], spend).problem
    assert stopped(problem).tolist() == [True, False, False, False]
    retired, seasonal, launched, _ = usual_amounts(problem, 52)[0]
    assert not retired.any() and seasonal.sum() == 600 and (launched == 100).all()


def test_the_usual_pattern_follows_a_channel_to_its_new_level(national):
    week = np.arange(156)
    peak = np.where(week % 52 == 20, 5, 1)
    spend = 100.0 * np.array(
        [
            np.where(week >= 130, 3, peak),  # Tripled half a year ago.
            np.where(week >= 152, 0.1, 1),  # Cut a month ago.
            np.where(week % 52 >= 48, 4, 1),  # In its yearly peak.
            1.3 ** (week // 52),  # Growing, but not by much.
        ]
    )
    tripled, cut, *others = usual_amounts(with_spend(national[2], spend[None]).problem, 52)[0]
    np.testing.assert_allclose(tripled, np.where(week[:52] == 20, 500, 300))
    np.testing.assert_allclose(cut, 10)
    np.testing.assert_allclose(others, spend[2:, -52:])


def test_weeks_that_are_left_out_are_not_repeated(national):
    weeks, tv = national[0].weeks, national[0].spend[0, 0]
    lockdown = {"start": weeks[104].date(), "end": weeks[107].date()}
    problem = with_model(national[2], leave_out=[lockdown]).problem
    np.testing.assert_allclose(usual_amounts(problem, 6)[0, -1], np.r_[tv[52:56], tv[108:110]])


@pytest.mark.parametrize(
    "text",
    [
        "month,TV,Search\n2026-01,3100,310\n2026-02,2800,280\n2026-03,3100,310\n",
        "Q1 plan\n\nMonth;tv;search;Total;Notes\nJan 2026;3100;310;3410;sale\n"
        "Feb 2026;2800;280;3080;\nMar 2026;3100;310;3410;\nTotal;9000;900;9900;\n",
        "Channel,Jan 2026,Feb 2026,Mar 2026\nTV,3100,2800,3100\nSearch,310,280,310\n"
        "Total,3410,3080,3410\n",
        "week,channel,spend\n"
        + "".join(
            f"{week:%d.%m.%Y},tv,700\n{week:%d.%m.%Y},search,70\n"
            for week in pd.date_range("2025-12-29", periods=13, freq="7D")
        ),
    ],
)
def test_a_plan_means_the_same_in_any_layout(national, tmp_path, text):
    tables = forecast(national[2], plan_file(tmp_path, text), policy="zero")
    np.testing.assert_allclose(inputs(tables, "tv")["value"][1:], 700)
    np.testing.assert_allclose(inputs(tables, "search")["value"][1:], 70)


@pytest.mark.parametrize(
    "text",
    [
        "Channel,Jan 2026,Feb 2026\nTV,3100,2800\n",
        "Media plan\nChannel;2026-01;2026-02;Total\nTV;3100;2800;5900\n",
        "Period,2026-01-01,2026-02-28\nMonth,TV\n2026-01,3100\n2026-02,2800\n",
    ],
)
def test_a_plan_may_have_only_two_months(tmp_path, text):
    rows = plan_file(tmp_path, text)
    assert list(rows["value"]) == [3100, 2800] and set(rows["variable"]) == {"TV"}
    assert rows["end"].min() == pd.Timestamp("2026-01-31")


def test_a_week_that_is_planned_in_part_is_filled_in_for_its_other_days(national, tmp_path):
    tables = forecast(national[2], plan_file(tmp_path, "month,tv\n2026-02,2800\n"), policy="zero")
    np.testing.assert_allclose(inputs(tables, "tv")["value"][3:10], [0, 100, 700, 700, 700, 600, 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("week,tv\n2026-01-05,-1\n", "line 2: tv is negative"),
        ("week,tv\n2026-01-05,1\n2026-01-12,tbc\n", "line 3.*not a number"),
        ("week,tv,search\n2026-01-05,tbc,1\n", "line 2.*not a number"),
        ("week,serch\n2026-01-05,1\n", 'Did you mean "search"'),
        ("week,tv\n2026-01-05,1\n2026-01-05,2\n", "given twice"),
        ("week,geo,tv\n2026-01-05,North,1\n", "the model is national"),
    ],
)
def test_a_faulty_plan_is_refused_by_its_line(national, tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        forecast(national[2], plan_file(tmp_path, text))
