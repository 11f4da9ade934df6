from datetime import date, timedelta

import numpy as np
import pytest
from helpers import BRIEF, mmm, problem_for, table_project
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from mmm_pipeline import InputError
from mmm_pipeline.inference.nuts import Sampler
from mmm_pipeline.model import draw_prior, fit
from mmm_pipeline.model.beliefs import central_normal
from mmm_pipeline.model.build import density_of, model_inputs
from mmm_pipeline.model.fitting import QUICK
from mmm_pipeline.model.lift import contrast
from mmm_pipeline.model.lift_entries import gather_tests
from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.model.setup import Setup
from mmm_pipeline.results import preview
from mmm_pipeline.results.roi import lift_table
from mmm_pipeline.simulate import world

FRAME = world(0, 104).frame()
TEST = {
    "id": "q2",
    "channel": "tv",
    "start": "2024-04-01",
    "end": "2024-04-28",
    "kpi_delta": -5e4,
    "se": 1e4,
}


def believing(tmp_path, frame=FRAME, **priors):
    return problem_for(tmp_path, frame, calibration={"business_priors": priors})


@given(st.floats(-50, 50), st.floats(0.01, 50), st.floats(0.05, 0.99))
def test_a_range_holds_its_credibility(low, width, credibility):
    normal = central_normal(low, low + width, credibility)
    assert stats.norm.interval(credibility, normal.mean, normal.stdev) == pytest.approx(
        (low, low + width), abs=1e-8
    )


def test_the_density_and_the_previews_give_each_stated_range_its_credibility(tmp_path):
    """The sampler's own density, with the KPI switched off, is the prior."""
    channels = {
        "tv": {"roi": [1.5, 4]},
        "search": {"contribution_share": [0.05, 0.15], "credibility": 0.9},
    }
    default = {"roi": [0.5, 3], "credibility": 0.6}
    problem = believing(tmp_path, world(0, 30).frame(), channels=channels, roi_default=default)
    setup = Setup.untuned(problem)
    inputs = model_inputs(setup).isel(coordinate=[]).assign(baseline_share_precision=0.0)
    density = density_of(inputs.isel(period=[]))
    plain = np.zeros(density.size), sparse.eye_array(density.size, format="csr")
    with Sampler(density, *plain, seeds=[1, 2], tune=400, longest=1_500) as sampler:
        points = sampler.draw(1_500).flat
    values = density.values(points, ["apparent_share", "log_inflation"])
    sampled = (values["apparent_share"] * np.exp(-values["log_inflation"])).values
    for share in (sampled, draw_prior(problem).share):
        (_, _, social, tv), search = problem.data.roi(share).T, share[:, 1]
        for draws, low, high, credibility in [
            (tv, 1.5, 4, 0.8),
            (search, 0.05, 0.15, 0.9),
            (social, 0.5, 3, 0.6),
        ]:
            assert ((low < draws) & (draws < high)).mean() == pytest.approx(credibility, abs=0.04)


def test_a_stated_baseline_share_holds_the_total(national, tmp_path):
    belief = {"share": [0.84, 0.86], "credibility": 0.9}
    posterior = fit(believing(tmp_path, national[0].frame(), baseline_share=belief), QUICK)
    assert 1 - posterior.share.sum(axis=1).mean() == pytest.approx(0.85, abs=0.02)


@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ({"channels": {"tv": {"roi": [0, 4]}}}, "cannot start at 0"),
        ({"channels": {"tv": {"roi": [2, 2.001]}}}, "too narrow"),
        ({"channels": {"tv": {"roi": [1e-9, 9]}}}, "too wide"),
        ({"baseline_share": {"share": [0.7, 0.701]}}, "already less certain"),
    ],
)
def test_a_belief_that_had_to_be_changed_says_so(tmp_path, priors, message):
    assert message in preview(believing(tmp_path, **priors))[1]["issues"][0]["message"]


def test_unusable_beliefs_are_all_listed_in_priors_json(tmp_path):
    beliefs = {name: {"contribution_share": [0.6, 0.7]} for name in ("tv", "search", "tvv", "mail")}
    frame, calibration = (
        FRAME.assign(mail=np.arange(104)),
        {"business_priors": {"channels": beliefs}},
    )
    project = table_project(tmp_path, frame, {"organic": ["mail"]}, calibration=calibration)
    mmm(project, "priors", code=2)
    issues = " ".join(
        issue["message"] for issue in project.latest("main").read_json("priors")["issues"]
    )
    assert all(
        part in issues for part in ('Did you mean "tv"', "mail has no spend", "cannot add up")
    )


def test_a_belief_in_another_currency_is_converted(tmp_path):
    calibration = {"business_priors": {"channels": {"tv": {"roi": [2, 8], "currency": "gbp"}}}}
    problem = problem_for(
        tmp_path, FRAME, calibration=calibration, panel={"currency": "EUR", "rates": {"GBP": 2}}
    )
    assert np.exp(problem.beliefs.roi["tv"].mu) == pytest.approx(2)


def test_the_preview_flags_a_test_that_disagrees_with_a_belief(tmp_path):
    test = TEST | {"spend_delta": -1e4, "kpi_delta": -9e5, "in_data": True}
    calibration = {"business_priors": {"channels": {"tv": {"roi": [1, 2]}}}, "lift_tests": [test]}
    shown = mmm(table_project(tmp_path, FRAME, calibration=calibration), "priors").output
    assert "q2 disagrees with the belief" in shown and "80% in 1.00 to 2.00" in shown


@pytest.mark.parametrize(
    ("factor", "in_data"), [(0, False), (0.5, False), (1.6, False), (0.4, True), (2, True)]
)
def test_a_contrast_moves_the_stated_spend_in_the_stated_places(regional, factor, in_data):
    data, geos, weeks = regional[1].data, np.array([True, False, False, True, False]), slice(40, 46)
    delta = (factor - 1) * data.media.spend[geos, 0, weeks].sum() * (-1 if in_data else 1)
    dates = data.weeks[40].date(), data.weeks[46].date() - timedelta(1), 14
    plan = data.media.only(data.channels[0])
    found = contrast(plan, 1.0 * geos, dates, delta, in_data)
    change = (found.changed.spend - found.unchanged.spend)[:, 0]
    assert change[geos, weeks].sum() == pytest.approx(delta) == change.sum()
    assert (found.changed if in_data else found.unchanged) is plan
    assert found.read.sum() == 2 * 8


def test_days_that_do_not_align_with_weeks_give_the_lift_of_a_linear_response(national):
    _, problem, posterior = national
    one, data = posterior.select([0]), problem.data
    at_once = (np.arange(13) == 0) + 0 * one["adstock_weights"]
    ceiling = 1e6 * problem.scales.exposure_unit[None, ..., 0] / problem.scales.unit
    changes = {"adstock_weights": at_once, "ceiling": ceiling, "log_half_saturation": np.log(1e6)}
    changes |= {"saturation_slope": 1, "size_power": 0, "demand_power": 0}
    linear = Posterior(
        one.setup,
        one.draws.assign({name: 0 * one.draws[name] + value for name, value in changes.items()}),
    )
    found = contrast(
        data.media.only("display"), np.ones(1), (date(2024, 4, 4), date(2024, 4, 16), 0), 1_300
    )
    assert linear.increment(*found)[0] == pytest.approx(1_300, rel=1e-4)


def test_a_test_that_the_kpi_also_shows_is_counted_once(tmp_path):
    """With the test's weeks in the KPI as well, a precise KPI must add nothing about their total."""
    business = world(3, noise=0.01)
    usual = business.spend.copy()
    business.spend[0, :, 60:68] += 2 * business.spend[0].mean()
    lift = (business.contributions() - business.contributions(usual))[..., 60:68].sum()
    test = {
        "id": "a",
        "channel": "tv",
        "start": business.weeks[60].date(),
        "end": business.weeks[68].date() - timedelta(1),
    }
    test |= {
        "spend_delta": (business.spend - usual).sum(),
        "kpi_delta": lift,
        "se": lift / 10,
        "in_data": True,
    }
    implied = []
    for shift in (0, lift / 8):
        frame = business.frame()
        frame.loc[60:67, "kpi"] += shift
        posterior = fit(problem_for(tmp_path, frame, calibration={"lift_tests": [test]}), QUICK)
        implied.append(lift_table(posterior)["implied_mean"].item())
    assert implied[1] == pytest.approx(implied[0], rel=0.05)


@pytest.mark.parametrize("geo", [[], ["geo_1", "GEO_4"]])
def test_a_test_separates_two_channels_that_move_together(tmp_path, geo):
    business, rng = world(7, 104, 4 if geo else 1, channels=2), np.random.default_rng(0)
    business.spend[0, :, 60:68] = business.spend[0].mean(axis=1, keepdims=True)
    business.spend[1] = business.spend[0] * rng.lognormal(0, 0.02, business.spend[0].shape)
    dark = business.spend.copy()
    dark[0, [0, 3] if geo else 0, 60:68] = 0
    lift = (business.contributions(dark) - business.contributions())[..., :70].sum()
    test = {
        "id": "a",
        "channel": "tv",
        "geo": geo,
        "start": business.weeks[60].date(),
        "cooldown_days": 14,
    }
    test |= {
        "end": business.weeks[68].date() - timedelta(1),
        "spend_delta": (dark - business.spend).sum(),
    }
    test |= {"kpi_delta": lift, "se": 0.03 * abs(lift), "in_data": False}
    problem = problem_for(tmp_path, business.frame(), calibration={"lift_tests": [test]})
    calibrated, alone = fit(problem, BRIEF), fit(problem.uncalibrated(), BRIEF)
    assert calibrated.roi[:, 1].mean() == pytest.approx(business.roi["tv"], rel=0.2)
    assert calibrated.roi[:, 1].std() < 0.7 * alone.roi[:, 1].std()
    assert lift_table(calibrated)["implied_mean"][0] == pytest.approx(lift, rel=0.06)
    assert [len(problem.head(weeks).tests) for weeks in (69, 70)] == [0, 1]


def test_a_null_or_negative_result_pulls_roi_down(national, tmp_path):
    business, _, before = national
    test = TEST | {"spend_delta": 2e5, "kpi_delta": -1e3, "se": 3e3, "in_data": False}
    after = fit(problem_for(tmp_path, business.frame(), calibration={"lift_tests": [test]}), BRIEF)
    assert after.roi[:, -1].mean() < 0.8 * before.roi[:, -1].mean()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"spend_delta": -10}, r"\(q2\): add `in_data: true`"),
        ({"spend_delta": -1e9, "in_data": False}, "exports must hold at least"),
        ({"spend_delta": -1e9, "channel": "tvv"}, 'Did you mean "tv"'),
        ({"spend_delta": -1e9, "geo": "Mars"}, 'no geo "Mars"'),
        (
            {"spend_delta": -1e9, "start": "2030-01-01", "end": "2030-02-01"},
            "outside the model's weeks",
        ),
    ],
)
def test_a_test_that_does_not_fit_the_data_is_refused(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        problem_for(tmp_path, FRAME, calibration={"lift_tests": [TEST | change]})


def test_a_test_that_the_window_cuts_is_skipped_and_in_data_is_inferred(tmp_path):
    tests = [
        TEST | {"spend_delta": -1e9},
        TEST | {"id": "late", "spend_delta": -1e9, "end": "2025-06-01"},
    ]
    problem = problem_for(tmp_path, FRAME, calibration={"lift_tests": tests})
    used, skipped = problem.tests
    np.testing.assert_array_equal(used.contrast.changed.spend, problem.data.media.spend[:, -1:])
    assert skipped.contrast is None and "reaches beyond" in skipped.reason


def test_tests_come_from_a_table_as_a_spreadsheet_saves_it(tmp_path):
    project = table_project(
        tmp_path, FRAME, calibration={"lift_tests": [{"file": "raw/tests.csv"}]}
    )
    text = "Tests\nID;Channel;Geo;Start;End;Spend delta;KPI delta;CI low;CI high;In data;Notes\n"
    text += "a;tv;x|y;01.04.2024;28.04.2024;-1.200,50;-2.000;-3.000;-1.000;yes;ask finance\n"
    (project.data / "raw/tests.csv").write_text(text)
    (test,) = gather_tests(project.spec("main").calibration, project.files, {}).values()
    assert (test.geo, test.start, test.spend_delta, test.ci) == (
        ("x", "y"),
        date(2024, 4, 1),
        -1200.5,
        (-3e3, -1e3),
    )
    (project.data / "raw/tests.csv").write_text(text.replace("28.04", "28.03"))
    with pytest.raises(InputError, match=r"tests.csv, line 3: .*not a date on or after"):
        gather_tests(project.spec("main").calibration, project.files, {})
