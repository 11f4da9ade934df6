"""Which test to run next, and what it would teach."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from helpers import BRIEF, problem_for, refreshed, source_for, write_project

from mmm_pipeline import planning
from mmm_pipeline.model import fit
from mmm_pipeline.model.lift import Measured
from mmm_pipeline.planning.candidates import Candidates, _geo_designs
from mmm_pipeline.planning.next_test import FACTORS, Decision
from mmm_pipeline.planning.preposterior import narrowing, simulate_test
from mmm_pipeline.simulate import world
from mmm_pipeline.spec import MixSpec
from mmm_pipeline.spec.calibration import LiftTest
from mmm_pipeline.spec.planning import PlanningSpec

NATION = pd.Series({"national": 1})


def spec_with(**candidates):
    sources = [{"file": "a", "date": "d", "kpi": "k"}]
    return MixSpec(sources=sources, planning={"candidates": candidates})


@pytest.mark.parametrize("se", [2, 0.5, 1e-4])
def test_the_update_matches_the_normal_closed_form_even_where_weights_fail(se):
    lift, other = np.random.default_rng(5).normal(size=(2, 4_000))
    update = simulate_test(lift, se)
    row = narrowing(update, (0.9 * lift + 0.436 * other)[:, None], ["tv"]).iloc[0]
    assert row["sd_after"] == pytest.approx(np.sqrt(1 - 0.81 / (1 + se**2)), rel=0.05)
    assert update.information_gain == pytest.approx(0.5 * np.log(1 + se**-2), rel=0.05, abs=0.01)
    assert (row["adjusted_share"] > 0.9) == (se < 0.01)


def test_the_value_of_a_test_matches_the_closed_form_and_counts_shared_doubt():
    """With a payoff of r·x − x²/2, learning is worth half the variance of the new mean of r."""
    roi = 1 + 0.3 * np.random.default_rng(0).normal(size=4_000)
    payoffs = roi[:, None, None] * FACTORS - FACTORS**2 / 2 + np.zeros((1, 3, 1))
    value = Decision(payoffs, 1, 1).value(simulate_test(roi, se=0.15))
    assert value == pytest.approx(3 * 0.3**4 / (0.3**2 + 0.15**2) / 2, rel=0.15)


@pytest.mark.slow
def test_reweighting_agrees_with_a_real_refit(tmp_path):
    problem = problem_for(tmp_path, world(8, 104, channels=3, noise=0.04).frame())
    before, weeks = fit(problem), problem.data.weeks
    test = {"channel": "search", "start": weeks[50].date(), "end": weeks[58].date() - timedelta(1)}
    test["spend_delta"] = -problem.data.media.spend[0, 0, 50:58].sum()
    contrast = Candidates(before, spec_with(a=test | {"se": 1}), NATION).listed(None)[0].contrast
    lift = before.increment(*contrast)
    update = simulate_test(lift, se := 0.4 * lift.std())
    means, variances = update.moments(before.roi)
    node = len(update.nodes) // 4
    result = LiftTest(id="a", kpi_delta=update.nodes[node], se=se, **test)
    measured = Measured(result, test["spend_delta"], contrast.head(len(weeks)))
    after = fit(replace(problem, tests=(measured,))).roi
    assert np.abs((means[node] - after.mean(axis=0)) / after.std(axis=0)).max() < 0.3
    np.testing.assert_allclose(np.sqrt(variances[node]), after.std(axis=0), rtol=0.2)


def test_a_step_in_spend_is_read_once_carry_over_has_settled(national):
    business, _, posterior = national
    spend, step = business.spend[0].mean(), {"channel": "tv", "se": 1e3}
    spec = spec_with(a=step | {"from_spend": spend, "to_spend": 2 * spend})
    low, high = (business.channels[0].respond(np.full((1, 52), k * spend))[0, -1] for k in (1, 2))
    row = planning.rank_tests(posterior, spec, None, NATION)["next_tests"].iloc[0]
    assert row["expected_lift"] == pytest.approx(high - low, rel=0.3) and pd.isna(row["start"])


def test_a_shop_that_credits_most_sales_to_media_is_told_to_test(reference_data, tmp_path):
    frame = pd.read_csv(reference_data / "brands/beauty.csv")
    posterior = fit(problem_for(tmp_path, frame, model={"kpi_unit": "money"}), BRIEF)
    assert planning.rank_tests(posterior, spec_with(), None, NATION)["next_tests"]["pays"].iloc[0]


def test_halving_a_range_is_worth_three_quarters_of_knowing_the_roi():
    roi = 1 + 0.1 * np.random.default_rng(0).normal(size=4_000)
    decision = Decision(roi[:, None, None] * FACTORS - FACTORS**2 / 2, 1, 1)
    assert decision.value_of_halving(roi, 0) == pytest.approx(0.75 * 0.1**2 / 2, rel=0.15)


def test_a_geo_design_promises_no_more_than_its_history_shows():
    """If a 90% interval misses 41% of the time, the errors are twice as large as it says."""
    power = pd.DataFrame(
        {"pretest_weeks": [8, 26, 26], "effect_se": [1.0, 3, 4], "test_weeks": [4, 4, 8]}
    ).assign(
        false_alarm_rate=[0.1, 0.411, 0.0], cooldown_weeks=2, treated_geos=1, treated="UK|North|Ulm"
    )
    designs = _geo_designs(power, 0.9, ["UK", "UK|North", "Ulm", "Wales"])
    assert [own.se for own in designs] == pytest.approx([4, 6], rel=0.01)
    assert designs[0].geos == ("UK|North", "Ulm")


def test_where_no_test_pays_the_most_informative_comes_first(national):
    spec = spec_with()
    dear = spec.model_copy(update={"planning": PlanningSpec(test_overhead=1e9)})
    tests = planning.rank_tests(national[2].thinned(400), dear, None, NATION)["next_tests"]
    assert not tests["pays"].any() and tests["information_gain"].is_monotonic_decreasing


def test_the_best_test_runs_as_drafted_and_narrows_its_roi(tmp_path, monkeypatch):
    """Spend is national and two channels move together, so only a geo test can separate them."""
    monkeypatch.setattr("mmm_pipeline.model.fit", lambda problem: fit(problem, BRIEF))
    business, known = world(2, weeks=130, geos=12, channels=2, noise=0.01), 104
    sizes = business.rest.mean(axis=1, keepdims=True) / business.rest.mean(axis=1).sum()
    jitter = np.random.default_rng(0).lognormal(0, 0.01, (2, 1, 130))
    business.spend[:] = business.spend[0].sum(axis=0) * sizes * jitter
    mix = {
        "sources": [source_for(business.frame())],
        "geo_design": {"test_weeks": 8, "cooldown_weeks": 2, "treated_share": 0.5},
        "model": {"level": "national", "value_per_unit": 2},
        "planning": {"budget": {"weeks": 26}},
    }
    so_far = {"panel": {"end": business.weeks[known].date() - timedelta(1)}}
    project = write_project(tmp_path, {"table.csv": business.frame()}, mix | so_far)
    planned = refreshed(project, "--only", "lift_design")
    best, plan = planned.table("next_tests").iloc[0], planned.table("media_plan_with_test")
    predicted = planned.table("lift_design").set_index(["test", "channel"])
    predicted = predicted.loc[(best["test"], best["channel"])]
    assert plan["test_change"].sum() == pytest.approx(best["spend_delta"])
    # The precision of 1 that is wanted is in money, which is half a unit of this KPI.
    design = planned.table("tbr_power").iloc[0]
    assert design["spend_needed"] == pytest.approx(2 * design["effect_half_width"])

    treated = sizes * np.isin(business.geos, best["geos"].split("|"))[:, None]
    for c, channel in enumerate(business.roi.index):
        spend, change = plan.loc[plan["channel"] == channel, ["spend", "test_change"]].to_numpy().T
        ran = (spend - change) * sizes + change * treated / treated.sum()
        business.spend[c, :, known:] = ran.clip(0)
    (project.data / "models/next_test.yaml").write_text(
        (planned.path / "next_test.yaml").read_text()
    )
    calibration = {"calibration": {"lift_tests": [{"geo_lift": "next_test"}]}}
    write_project(tmp_path, {"table.csv": business.frame()}, mix | calibration)
    after = refreshed(project, "main", "--only", "roi")
    roi = after.table("roi").set_index("channel").loc[best["channel"]]
    assert after.table("lift_tests")["status"][0] == "used" and predicted["reduction_pct"] > 25
    assert roi["roi_sd"] < 0.75 * predicted["sd_before"]
    assert abs(roi["roi_mean"] - business.roi[best["channel"]]) < 2.5 * roi["roi_sd"]
