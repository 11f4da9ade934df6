import itertools
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from helpers import problem_for, refreshed, source_for, write_project
from hypothesis import given, settings
from hypothesis import strategies as st

from mmm_pipeline import InputError, lift_design, load_model, planning
from mmm_pipeline.model import fit, save_fit
from mmm_pipeline.model.lift import Measured
from mmm_pipeline.planning.candidates import from_spec
from mmm_pipeline.planning.curves import Limit, Lines
from mmm_pipeline.planning.grids import representative
from mmm_pipeline.planning.optimise import best_spend, interpolate
from mmm_pipeline.planning.preposterior import narrowing, simulate_test
from mmm_pipeline.simulate import world
from mmm_pipeline.spec import MixSpec
from mmm_pipeline.spec.calibration import LiftTest
from mmm_pipeline.spec.planning import BudgetSpec, Candidate, ForecastSpec, Scenario

SPEC = MixSpec(sources=[{"file": "a", "date": "d", "kpi": "k"}])


def test_the_grid_equals_an_exact_run_draw_by_draw(regional):
    posterior = regional[2]
    grid, by_geo = planning.response_grid(posterior).values()
    point = grid.query("channel == 'tv' and multiplier == 1.5")
    exact = representative(posterior).response.weekly(2, 1.5 * posterior.data.exposure[:, 2])
    np.testing.assert_allclose(point["contribution"], exact.sum(axis=(1, 2)))
    assert by_geo["contribution"].sum() == pytest.approx(grid["contribution"].sum())
    assert list(
        grid.query("channel == 'tv' and draw == 0 and multiplier in (1, 3)")["beyond_observed"]
    ) == [False, True]


def test_a_counterfactual_is_confined_to_its_dates_and_geos_and_near_the_truth(regional):
    business, _, posterior = regional
    dates = {"start": business.weeks[20].date(), "end": business.weeks[60].date() - timedelta(1)}
    scenario = Scenario(multiply={"tv": 0}, geo=["geo_1", "geo_2"], **dates)
    totals, weekly = planning.what_if(posterior, {"a": scenario}, SPEC.panel).values()
    spend = business.spend.copy()
    spend[0, :2, 20:60] = 0
    assert totals["spend_change"][0] == pytest.approx((spend - business.spend).sum())
    assert totals["change_mean"][0] == pytest.approx(
        (business.contributions(spend) - business.contributions()).sum(), rel=0.3
    )
    assert (
        not weekly["change_mean"][:20].any()
        and weekly["change_mean"][60] < 0
        and not weekly["change_mean"][73:].any()
    )


def test_forecast_policies(national, tmp_path):
    posterior = national[2]
    tv = posterior.data.spend[0, -1]

    def run(policy, files=None):
        tables = planning.forecast(
            posterior, SPEC, ForecastSpec(weeks=20, policy=policy), files or {}
        )
        return tables["forecast"], tables["forecast_inputs"].query("variable == 'tv'")

    np.testing.assert_allclose(run("seasonal_naive")[1]["value"], tv[-52:-32])
    np.testing.assert_allclose(run("carry_last")[1]["value"], tv[-1])
    assert run("zero")[0]["kpi_mean"].sum() < run("seasonal_naive")[0]["kpi_mean"].sum()
    (tmp_path / "plan.csv").write_text(f"week,TV\n{posterior.data.next_weeks(2)[1].date()},123\n")
    inputs = run("zero", {"plan.csv": tmp_path / "plan.csv"})[1]
    assert inputs[["value", "filled_by"]].values[:2].tolist() == [[0, "zero"], [123, "supplied"]]
    with pytest.raises(InputError, match="no value for display"):
        run("supplied", {"plan.csv": tmp_path / "plan.csv"})


def test_a_forecast_carries_over_from_history_and_its_baseline_widens(national):
    posterior, rng = national[2].thinned(500), np.random.default_rng
    controls = np.repeat(posterior.data.controls[..., -1:], 52, axis=2)
    base = posterior.future_base(controls, rng(0))
    media = (posterior.predict(np.zeros((1, 4, 52)), controls, rng(0)) - base).mean(axis=0)[0]
    assert media[0] > 10 * np.abs(media[13:]).mean()
    steps = base[:, 0] - posterior.base()[:, 0, -1:]
    assert steps[:, -1].std() > 1.3 * steps[:, 0].std()


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_the_optimiser_matches_brute_force_on_s_shaped_curves(seed):
    rng, knots = np.random.default_rng(seed), np.tile(np.linspace(0, 2, 25), (3, 1))
    ceiling, half, slope = rng.uniform([1, 0.3, 1], [3, 2, 6], (3, 3)).T[..., None]
    returns = ceiling * knots**slope / (knots**slope + half**slope)
    lines = Lines(
        pd.DataFrame({"spend_today": np.full(3, 2 / 3)}),
        knots,
        [Limit("", np.ones(3, bool), 2, 2)],
        52,
    )
    spend = best_spend(lines, returns, BudgetSpec())
    splits = [(a, b, 24 - a - b) for a, b in itertools.product(range(25), repeat=2) if a + b <= 24]
    assert spend.sum() == pytest.approx(2)
    assert interpolate(lines, returns, spend)[0].sum() == pytest.approx(
        max(returns[range(3), s].sum() for s in splits), 1e-4
    )


def plan(posterior, **settings):
    lines, overall = planning.plan_budget(posterior, BudgetSpec(**settings), SPEC.panel).values()
    return lines.set_index("channel"), overall.iloc[0]


def test_the_plan_gains_in_the_true_world(national):
    business, _, posterior = national
    lines, overall = plan(posterior)
    factors = (1 + lines["change_pct"] / 100)[business.roi.index].to_numpy()[:, None, None]
    gain = (business.contributions(business.spend * factors) - business.contributions())[
        ..., -52:
    ].sum()
    assert overall["spend_planned"] == pytest.approx(overall["spend_today"])
    assert 0 < overall["gain_q05"] < gain < overall["gain_q95"]


def test_goals_bounds_and_caution(national):
    posterior = national[2]
    neutral, usual = plan(posterior)
    lines, _ = plan(posterior, target_marginal_roi=neutral["marginal_roi"].mean(), max_change=0.9)
    inside = lines[lines["at_bound"].isna()]
    assert len(inside) and np.allclose(
        inside["marginal_roi"], neutral["marginal_roi"].mean(), rtol=0.1
    )
    overall = plan(posterior, target_roi=0.97 * usual["roi_planned"])[1]
    assert overall["roi_planned"] == pytest.approx(0.97 * usual["roi_planned"], rel=0.01)
    cap = neutral.loc[["tv", "search"], "spend_today"].sum() * 0.95
    lines, _ = plan(posterior, groups={"g": {"channels": ["tv", "search"], "min": cap, "max": cap}})
    assert lines.loc[["tv", "search"], "spend_planned"].sum() == pytest.approx(cap)
    careful = plan(posterior, risk_aversion=3)[1]
    assert careful["gain_q95"] - careful["gain_q05"] < usual["gain_q95"] - usual["gain_q05"]
    with pytest.raises(InputError, match="bounds on group g"):
        plan(posterior, groups={"g": {"channels": ["tv"], "min": 1e12}})


def test_a_plan_by_geo_keeps_a_geo_bound(regional):
    today = regional[2].data.spend[0, :, -52:].sum()
    lines, _ = plan(regional[2], geos={"geo_1": {"max": 0.8 * today}})
    assert lines.loc[lines["geo"] == "geo_1", "spend_planned"].sum() <= 0.8001 * today


@pytest.mark.parametrize("se", [2, 0.5, 1e-4])
def test_the_update_matches_the_normal_closed_form_even_where_weights_fail(se):
    lift, other = np.random.default_rng(5).normal(size=(2, 4_000))
    update = simulate_test(lift, se)
    row = narrowing(update, (0.9 * lift + 0.436 * other)[:, None], ["tv"]).iloc[0]
    assert row["sd_after"] == pytest.approx(np.sqrt(1 - 0.81 / (1 + se**2)), rel=0.05)
    assert update.information_gain == pytest.approx(0.5 * np.log(1 + se**-2), rel=0.05, abs=0.01)
    assert (row["adjusted_share"] > 0.9) == (se < 0.01)


def test_reweighting_agrees_with_real_refits(tmp_path):
    problem = problem_for(tmp_path, world(8, 104, channels=3, noise=0.04).frame())
    before, sizes = fit(problem), pd.Series({"national": 1})
    dates = {
        "start": problem.data.weeks[50].date(),
        "end": problem.data.weeks[58].date() - timedelta(1),
    }
    delta = -problem.data.spend[0, 0, 50:58].sum()
    test = from_spec(
        "a",
        Candidate(channel="search", se=1, spend_delta=delta, **dates),
        problem.data,
        sizes,
        SPEC.panel,
    )
    lift = test.contrast.lift(before.response)
    update, weeks = simulate_test(lift, se := 0.4 * lift.std()), len(problem.data.weeks)
    means, variances = update.moments(before.roi)
    for node in np.array([1, 2, 3]) * len(update.nodes) // 4:
        result = LiftTest(
            id="a",
            channel="search",
            spend_delta=delta,
            kpi_delta=update.nodes[node],
            se=se,
            **dates,
        )
        after = fit(
            replace(problem, tests=(Measured(result, delta, test.contrast.head(weeks, 0)),))
        ).roi
        assert np.abs((means[node] - after.mean(axis=0)) / after.std(axis=0)).max() < 0.3
        np.testing.assert_allclose(np.sqrt(variances[node]), after.std(axis=0), rtol=0.2)


def test_design_through_pymc_marketing_agrees_with_design_on_the_fit(regional, tmp_path):
    posterior = regional[2]
    step = {"channel": "search", "from_spend": 2e4, "to_spend": 4e4, "se": 1e3}
    spec = SPEC.model_copy(
        update={
            "planning": SPEC.planning.model_copy(update={"candidates": {"a": Candidate(**step)}})
        }
    )
    ours = planning.rank_tests(posterior, spec, None, pd.Series(1, posterior.data.geos))[
        "lift_design"
    ]
    save_fit(posterior, tmp_path / "posterior.nc")
    np.testing.assert_allclose(
        lift_design(load_model(tmp_path), **step)["sd_after"], ours["sd_after"], rtol=1e-3
    )


def test_the_loop_from_design_through_geo_lift_to_a_narrower_roi(tmp_path):
    """Spend is national and two channels move together, so only a geo test can separate them."""
    business, rng, known = (
        world(2, weeks=114, geos=12, channels=2, noise=0.01),
        np.random.default_rng(0),
        104,
    )
    pattern = (
        business.spend[0].sum(axis=0)
        * business.rest.mean(axis=1, keepdims=True)
        / business.rest.mean(axis=1).sum()
    )
    business.spend[:] = pattern * rng.lognormal(0, 0.01, (2, 1, 114))
    business.spend[..., known:] = business.spend[..., known - 52 : known].mean(
        axis=2, keepdims=True
    )
    last_known = business.weeks[known].date() - timedelta(1)
    design = {"test_weeks": 8, "cooldown_weeks": 2, "treated_share": 0.5}
    mix = {
        "sources": [source_for(business.frame())],
        "geo_design": design,
        "model": {"level": "national"},
    }
    project = write_project(
        tmp_path, {"table.csv": business.frame()}, mix | {"panel": {"end": last_known}}
    )
    planned = refreshed(project, "--only", "lift_design")
    best = planned.table("next_tests").query("channel == 'tv' and spend_delta < 0").iloc[0]
    predicted = (
        planned.table("lift_design").set_index(["test", "channel"]).loc[(best["test"], "tv")]
    )

    treated = best["geos"].split("|")
    business.spend[0, [business.geos.index(geo) for geo in treated], known : known + 8] = 0
    test = {
        "treated": treated,
        "start": last_known + timedelta(1),
        "end": last_known + timedelta(56),
    }
    test |= {"cooldown_days": 14, "channel": "tv"}
    files = {"table.csv": business.frame()}
    write_project(
        tmp_path, files, {"template": "geo_lift", "sources": mix["sources"], "test": test}, "pause"
    )
    write_project(tmp_path, files, mix | {"calibration": {"lift_tests": [{"geo_lift": "pause"}]}})
    after = refreshed(project, "--only", "roi")
    tv = after.table("roi").set_index("channel").loc["tv"]
    assert after.table("lift_tests")["status"][0] == "used" and predicted["reduction_pct"] > 25
    assert tv["roi_sd"] == pytest.approx(predicted["sd_after"], rel=0.4)
    assert abs(tv["roi_mean"] - business.roi["tv"]) < 2.5 * tv["roi_sd"]
