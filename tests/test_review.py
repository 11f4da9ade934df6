from dataclasses import replace

import numpy as np
import pytest
from helpers import BRIEF, problem_for
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mmm_pipeline import InputError
from mmm_pipeline.errors import NotApplicable
from mmm_pipeline.model import draw_prior, fit
from mmm_pipeline.model.fitting import QUICK
from mmm_pipeline.model.priors import Priors
from mmm_pipeline.review import summarise, sweep_priors, sweep_structure, verdict
from mmm_pipeline.review.alternative_priors import ALTERNATIVES
from mmm_pipeline.review.residuals import Residuals
from mmm_pipeline.review.scorecard import Catalogue, CouldNotRun
from mmm_pipeline.review.validation import (
    crps,
    held_out,
    leave_one_out,
    own_noise,
    relative_error,
    scores,
)
from mmm_pipeline.simulate import world
from mmm_pipeline.spec import MixSpec
from mmm_pipeline.spec.common import Thresholds
from mmm_pipeline.spec.mix import ReviewSpec


@given(st.floats(-3, 3))
def test_crps_matches_the_closed_form_for_a_normal(z):
    draws = stats.norm.ppf((np.arange(4_000) + 0.5) / 4_000)[:, None]
    exact = z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5
    assert crps(np.array([z]), draws)[0] == pytest.approx(exact, abs=1e-3)


def test_weeks_of_zero_cannot_blow_up_the_error():
    assert relative_error(np.array([0.0, 200]), np.array([1.0, 219])) == pytest.approx(0.1)


def test_a_series_own_noise_is_the_error_of_a_perfect_forecast(tmp_path):
    business = world(0, 104, 1, channels=1, idle=1, noise=0)
    business.rest[:] += (noise := np.random.default_rng(0).normal(0, 1e5, 104))
    data = problem_for(tmp_path, business.frame()).data
    assert own_noise(data) == pytest.approx(np.abs(noise).mean() / data.kpi.mean(), rel=0.2)


def test_nothing_from_held_out_weeks_leaks_into_their_forecast(national):
    problem, spec = national[1], ReviewSpec(folds=1)
    kpi = problem.data.kpi.copy()
    kpi[:, -13:] *= 3
    honest, tampered = (
        held_out(problem, spec),
        held_out(replace(problem, data=replace(problem.data, kpi=kpi, observed=kpi)), spec),
    )
    np.testing.assert_array_equal(honest["kpi_mean"], tampered["kpi_mean"])
    assert scores(honest)["mape"] < scores(honest)["naive_mape"]
    np.testing.assert_array_equal(honest["naive"], problem.data.kpi[0, -65:-52])


def test_loo_is_near_the_entropy_of_the_true_noise(national):
    business, _, posterior = national
    best = stats.norm(0, 0.015 * 1e6).entropy()
    found = leave_one_out(posterior)
    assert -found["elpd_loo"] / len(business.weeks) == pytest.approx(best + 0.15, abs=0.2)
    assert found["loo_unreliable_share"] < 0.05


def test_reweighting_to_other_priors_agrees_with_refitting(national):
    _, problem, posterior = national
    runs = sweep_priors(posterior)
    changes = {name: own for group in ALTERNATIVES.values() for name, own in group.changes.items()}
    for name in ("short_carryover", "flat_curves", "doubtful_form", "tight_controls"):
        own = runs[runs["configuration"] == name]
        refit = fit(replace(problem, priors=replace(problem.priors, **changes[name])), BRIEF).roi
        assert np.abs((own["roi_mean"] - refit.mean(axis=0)) / refit.std(axis=0)).max() < 0.35
    average = (
        summarise(runs, posterior, draw_prior(problem))
        .query("channel.isna()")
        .set_index(["level", "name"])
    )
    assert average.loc[("overall", "all"), "contraction"] > 0.8


def test_every_prior_has_an_alternative():
    moved = {
        name for group in ALTERNATIVES.values() for own in group.changes.values() for name in own
    }
    by_a_shift = {"decay", "media_share", "money_roi", "organic_share", "baseline_share"}
    assert moved | by_a_shift == set(vars(Priors()))


def test_priors_that_the_user_states_are_moved_too(tmp_path):
    beliefs = {"roi_default": {"roi": [1, 8]}, "baseline_share": {"share": [0.75, 0.85]}}
    frame = world(3, weeks=60, channels=2, noise=0.15).frame()
    problem = problem_for(
        tmp_path, frame, model={"memory": "brand"}, calibration={"business_priors": beliefs}
    )
    roi = sweep_priors(fit(problem, BRIEF)).groupby("configuration")["roi_mean"].mean()
    assert roi["large_effects"] > 1.02 * roi["small_effects"]
    assert roi["low_intercept"] > 1.05 * roi["high_intercept"]
    assert roi["long_carryover"] != pytest.approx(roi["short_carryover"], rel=1e-4)


@pytest.mark.slow
def test_the_structural_sweep_ranks_a_needed_control_above_its_absence(tmp_path):
    frame = world(3, weeks=80, channels=2, noise=0.01).frame()
    frame["kpi"] -= 1e5 * (frame["control_price"] - 20)
    spec = MixSpec(sources=[{"file": "a", "date": "d", "kpi": "k"}], review={"folds": 1})
    table = (
        sweep_structure(problem_for(tmp_path, frame), spec)
        .drop_duplicates("variant")
        .set_index("variant")
    )
    assert table.loc["without controls", "rank"] > table.loc["as specified", "rank"]
    assert table.loc["as specified", "plausible"] and not table.loc["without controls", "plausible"]


def test_a_channel_that_lowers_the_kpi_is_noticed(tmp_path):
    business = world(3, noise=0.015)
    frame = business.frame().assign(kpi=business.kpi[0] - 2 * business.contributions()[0, 0])
    problem = problem_for(tmp_path, frame)
    *others, tv = Residuals(fit(problem, QUICK)).chance_of_negative()
    assert tv > 0.95 > max(others)


@pytest.mark.parametrize(
    ("value", "override", "status"),
    [
        (1, {}, "pass"),
        (1.5, {}, "review"),
        (3, {}, "fail"),
        (np.nan, {}, "fail"),
        (3, {"fail": 9}, "review"),
        (None, {}, "skipped"),
        ("broken", {}, "error"),
    ],
)
def test_grading(value, override, status):
    checks = Catalogue()

    @checks.check(review=1, fail=2, good="Fine.", bad="Bad.", action="Act.")
    def size(evidence):
        if evidence is None:
            raise NotApplicable("Nothing to measure.")
        if evidence == "broken":
            raise CouldNotRun("The table is damaged.")
        return evidence, ""

    table = checks.grade(value, {"size": Thresholds(**override)})
    assert (table["status"][0], verdict(table)) == (
        status,
        status.replace("skipped", "pass").replace("error", "review"),
    )
    with pytest.raises(InputError, match='Did you mean "size"'):
        checks.grade(value, {"sise": Thresholds()})
