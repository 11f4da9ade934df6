"""Growth, peaks, weeks of zero, spend that follows demand, and the KPI's unit."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from helpers import covers, problem_for, refreshed, table_project, true_roi

from mmm_pipeline import InputError
from mmm_pipeline.model import draw_prior, fit
from mmm_pipeline.model.fitting import QUICK
from mmm_pipeline.model.terms.demand_led import suspicion
from mmm_pipeline.planning import forecast_draws
from mmm_pipeline.results.decomposition import decomposition
from mmm_pipeline.review import roi_evidence
from mmm_pipeline.simulate import world
from mmm_pipeline.simulate.worlds import smooth
from mmm_pipeline.stages.problems import version_problem
from mmm_pipeline.timeseries.holidays import holiday_dates
from mmm_pipeline.timeseries.outliers import outlying_weeks

WEEKS = world(0).weeks
NOVEMBERS = [45, 97, 149]


def tables(posterior):
    return decomposition(posterior, posterior.data.kpi).values()


def test_growth_alone_is_no_evidence_for_media_and_the_baseline_stays_positive(tmp_path):
    """Sales and budgets grow thirtyfold together, and media does nothing."""
    business, size = world(1, idle=4, noise=0.04), np.geomspace(1, 30, 156)
    frame = business.frame().assign(kpi=business.rest[0])
    frame[list(frame.filter(regex="kpi|spend"))] *= size[:, None]
    posterior = fit(problem_for(tmp_path, frame), QUICK)
    _, fitted = tables(posterior)
    assert posterior.share.sum(axis=1).mean() < 0.08 and fitted["baseline_q05"].min() > 0
    width = (fitted["kpi_q95"] - fitted["kpi_q05"]).to_numpy()
    assert width[-10:].mean() > 10 * width[:10].mean()


def test_weeks_of_zero_before_a_launch_and_after_it_leave_roi_alone(tmp_path):
    business = world(3, noise=0.015)
    business.spend[..., :10] = 0
    frame = business.frame()
    frame.loc[[*range(10), 70, 110], "kpi"] = 0
    problem = problem_for(tmp_path, frame)
    posterior = fit(problem, QUICK)
    assert np.abs(posterior.roi.mean(axis=0) / true_roi(business, problem) - 1).mean() < 0.3
    assert np.isfinite(list(tables(posterior))[1].drop(columns="week").to_numpy(float)).all()


def test_a_peak_that_recurs_is_learnt_and_a_lone_one_is_its_own_component(tmp_path):
    frame = world(3, noise=0.015).frame()
    frame.loc[[*NOVEMBERS, 70], "kpi"] *= 1.4
    problem = problem_for(tmp_path, frame)
    parts, fitted = tables(fit(problem, QUICK))
    assert fitted["set_aside"][70] and not fitted["set_aside"][NOVEMBERS].any()
    outliers = parts.loc[parts["component"] == "outliers", "contribution"]
    assert outliers.iloc[70] == pytest.approx(frame["kpi"][70] * 0.4 / 1.4, rel=0.2)
    forecast = forecast_draws(fit(problem.head(143), QUICK), problem.data.media).mean(axis=0)[0]
    assert forecast[149 - 143] == pytest.approx(frame["kpi"][149], rel=0.12)
    # The data checks apply the same rule.
    assert list(outlying_weeks(frame.set_index("date")["kpi"]).index) == [WEEKS[70]]


def test_a_named_event_is_fitted_and_then_forecast(tmp_path):
    frame, weeks = world(3, noise=0.015).frame(), [20, 61, 101, 150]
    frame.loc[weeks, "kpi"] *= 1.3
    events = {"sale": [(WEEKS[week] + pd.Timedelta(days=2)).date() for week in weeks]}
    problem = problem_for(tmp_path, frame, model={"events": events})
    forecast = forecast_draws(fit(problem.head(143), QUICK), problem.data.media).mean(axis=0)[0]
    assert forecast[150 - 143] == pytest.approx(frame["kpi"][150], rel=0.08)


@pytest.fixture(scope="module")
def chasing():
    """Search and social spend more in weeks of high demand, which makes them look twice as good."""
    business, rng = world(5, channels=3, noise=0.01), np.random.default_rng(0)
    demand = 0.05 * smooth(rng, 0.3, 156)
    business.rest[:] *= np.exp(demand)
    for at in (1, 2):
        business.spend[at] = business.spend[at].mean() * np.exp(
            4 * demand + 0.1 * smooth(rng, 0.3, 156)
        )
    return business


def test_spend_that_follows_demand_is_judged_from_the_data_unless_it_is_stated(chasing, tmp_path):
    assert list(suspicion(problem_for(tmp_path, chasing.frame()))) == [1, 1, 0]
    stated = {"channels": {"tv": {"follows_demand": True}, "search": {"follows_demand": False}}}
    assert list(suspicion(problem_for(tmp_path, chasing.frame(), model=stated))) == [0, 1, 1]
    assert not suspicion(problem_for(tmp_path, world(3).frame())).any()


def test_the_interval_includes_the_doubt_and_a_test_settles_it_for_both(chasing, tmp_path):
    dark = chasing.spend.copy()
    dark[1, :, 60:68] = 0
    lift = (chasing.contributions(dark) - chasing.contributions())[..., :72].sum()
    test = {
        "id": "a",
        "channel": "search",
        "start": WEEKS[60].date(),
        "end": WEEKS[68].date() - timedelta(1),
    }
    test |= {"cooldown_days": 28, "spend_delta": (dark - chasing.spend).sum(), "in_data": False}
    calibration = {"lift_tests": [test | {"kpi_delta": lift, "se": 0.05 * abs(lift)}]}
    problem = problem_for(tmp_path, chasing.frame(), calibration=calibration)
    trusting = problem_for(tmp_path, chasing.frame(), model={"follows_demand": False})
    naive, doubting, tested = (
        fit(own, QUICK) for own in (trusting, problem.uncalibrated(), problem)
    )
    truth = true_roi(chasing, problem)
    errors = [np.abs(own.roi.mean(axis=0) - truth)[:2].sum() for own in (naive, doubting)]
    assert errors[1] < 0.7 * errors[0] and covers(doubting.roi, truth)[:2].all()
    assert tested.roi[:, 0].mean() == pytest.approx(truth[0], rel=0.15)
    assert tested.roi[:, 1].std() < 0.95 * doubting.roi[:, 1].std()
    assert abs(roi_evidence(tested, draw_prior(problem))["lift_conflict"]["z"].item()) < 2.5


@pytest.mark.parametrize(
    ("name", "model", "value"),
    [
        ("kpi", {}, None),
        ("Net revenue", {}, 1),
        ("Net revenue", {"kpi_unit": "count"}, None),
        ("kpi", {"kpi_unit": "Money"}, 1),
        ("orders", {"value_per_unit": 40}, 40),
    ],
)
def test_the_unit_is_stated_or_inferred(tmp_path, name, model, value):
    frame = world(0, 60).frame().rename(columns={"kpi": name})
    assert problem_for(tmp_path, frame, {"kpi": name}, model=model).data.unit_value == value


def test_a_kpi_whose_cells_carry_a_currency_is_money(tmp_path):
    frame = world(0, 60).frame()
    project = table_project(tmp_path, frame.assign(kpi=frame["kpi"].map("€{:.2f}".format)))
    assert version_problem(refreshed(project, "--only", "panel")).data.unit_value == 1


def test_what_is_known_of_roi_in_money_applies_only_to_money(tmp_path):
    frame = world(0, 60).frame()
    frame[list(frame.filter(like="spend"))] /= 50
    count, money = (
        draw_prior(problem_for(tmp_path, frame, model={"kpi_unit": unit}))
        for unit in ("count", "money")
    )
    assert np.median(money.roi) < 10 and np.median(count.roi) > 30


def test_holiday_calendars_hold_what_recurs():
    years = range(2022, 2031)
    assert date(2024, 8, 8) in holiday_dates(["de-augsburg"], years)["Augsburg Peace Festival"]
    assert date(2024, 4, 1) in holiday_dates(["GB"], years)["Easter Monday"]
    assert len(holiday_dates(["CN"], years)) <= 10
    (eid,) = (days for name, days in holiday_dates(["AE"], years).items() if name == "Eid al-Fitr")
    assert {day.year for day in eid} == set(years)
    with pytest.raises(InputError, match='Did you mean "DE-BY"'):
        holiday_dates(["DE-BYY"], years)
