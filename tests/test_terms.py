"""Months, changing effects, reach, levers, weeks left out and campaigns, against simulated truth."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from helpers import covers, problem_for, problem_of_case, refreshed, write_project
from hypothesis import given
from hypothesis import strategies as st

from mmm_pipeline import InputError
from mmm_pipeline.model import draw_prior, fit
from mmm_pipeline.model.fitting import QUICK
from mmm_pipeline.model.grain import observe, share_of_weeks
from mmm_pipeline.results import effects
from mmm_pipeline.results.roi import roi_table
from mmm_pipeline.review.residuals import Residuals
from mmm_pipeline.simulate import cases, world


def fitted(root, case, **sections):
    return fit(problem_of_case(root, case, **sections), QUICK)


def covered(posterior, case):
    return covers(posterior.roi, case.roi[posterior.data.paid_names].to_numpy()).mean()


@given(st.integers(0, 400), st.integers(0, 1_000))
def test_months_are_recovered_exactly_from_the_weeks_that_they_were_spread_over(offset, seed):
    weeks = pd.date_range(
        pd.Timestamp("2023-01-02") + pd.Timedelta(days=offset), periods=40, freq="7D"
    )
    months = pd.period_range(weeks[0], weeks[-1] + pd.Timedelta(days=6), freq="M")
    spans = [(month.start_time.date(), month.end_time.date()) for month in months]
    totals = np.random.default_rng(seed).lognormal(10, 1, len(months))
    shares = (
        np.array([7 * share_of_weeks(weeks, *span) for span in spans])
        / months.days_in_month.to_numpy()[:, None]
    )
    _, periods, observed = observe((totals @ shares)[None], weeks, spans, np.zeros(40, bool))
    np.testing.assert_allclose(
        observed[0] / periods.max(axis=1), totals[np.isclose(shares.sum(axis=1), 1)]
    )


def test_a_monthly_kpi_is_fitted_validated_and_reported_by_month(tmp_path):
    case = cases.monthly(1)
    version = refreshed(write_project(tmp_path, case.tables, case.spec | {"review": {"folds": 1}}))
    roi, holdout = version.table("roi").set_index("channel"), version.table("holdout")
    assert case.roi[roi.index].between(roi["roi_q05"], roi["roi_q95"]).all()
    assert (
        np.isclose(holdout["observed"].to_numpy()[:, None], case.tables["months.csv"]["kpi"])
        .any(axis=1)
        .all()
    )
    assert len(holdout) == 3 and "by month" in version.report_file.read_text()


def test_monthly_spend_gives_wider_ranges_than_the_weeks_behind_it(tmp_path):
    case = cases.monthly(1, given="spend")
    coarse = fitted(tmp_path / "a", case)
    fine = fit(
        problem_for(tmp_path / "b", world(1, weeks=209, channels=3, media_share=0.3).frame()), QUICK
    )
    assert covered(coarse, case) == 1 and (coarse.roi.std(axis=0) > fine.roi.std(axis=0)).all()


@pytest.mark.parametrize("geos", [1, 3])
def test_a_doubled_effect_is_found_and_is_what_later_weeks_get(tmp_path, geos):
    posterior = fitted(tmp_path, cases.changed(1, geos=geos))
    assert 1.5 < effects.effect_over_time(posterior)["effect_mean"].iloc[-1] < 2.6
    first, ahead = posterior.data.weeks[:8], posterior.data.next_weeks(8)
    before, after = (posterior.response("tv", weeks).height.mean() for weeks in (first, ahead))
    assert after / before == pytest.approx(2, rel=0.3)
    assert Residuals(posterior).unexplained_steps()["z"].abs().max() < 3.7


def test_a_change_that_the_spec_does_not_state_is_noticed(tmp_path):
    posterior = fitted(tmp_path, cases.changed(1, stated=False))
    step = Residuals(posterior).unexplained_steps().nlargest(1, "z").iloc[0]
    assert step["channel"] == "tv" and step["z"] > 3.7


def test_a_drifting_effect_is_followed(tmp_path):
    case = cases.drifting(2)
    table = effects.effect_over_time(fitted(tmp_path, case))
    gain = case.truth["gain"][-len(table) :]
    assert np.corrcoef(np.log(gain), np.log(table["effect_mean"]))[0, 1] > 0.7


def test_the_best_frequency_is_found(tmp_path):
    case = cases.with_reach(1)
    best = effects.frequency_table(fitted(tmp_path, case)).query("is_best")
    assert best["frequency"].item() == pytest.approx(case.truth["best"], rel=0.3)


@pytest.mark.parametrize("geos", [1, 3])
def test_levers_have_an_elasticity_and_a_contribution(tmp_path, geos):
    case = cases.with_levers(1, geos)
    table = effects.lever_table(fitted(tmp_path, case)).set_index("lever")
    assert table.loc["price", "elasticity_mean"] == pytest.approx(-1.5, abs=0.2)
    assert table.loc["promo", "reference"] == 0
    assert table.loc["promo", "contribution"] == pytest.approx(case.truth["promo"], rel=0.2)


def test_weeks_left_out_have_no_say_but_their_spend_carries_over(tmp_path):
    case = cases.with_lockdown(1)
    posterior, frame = fitted(tmp_path / "a", case), case.tables["table.csv"]
    frame.loc[frame["date"].isin(case.truth["weeks"]), "kpi"] *= 7
    np.testing.assert_array_equal(fitted(tmp_path / "b", case).roi, posterior.roi)
    assert covered(posterior, case) == 1
    locked, media = posterior.data.weeks.isin(case.truth["weeks"]), posterior.data.media
    assert posterior.increment(media, media.scaled(~locked), read=~locked).min() > 0


def test_campaigns_share_their_channels_curve_and_add_up_to_it(tmp_path):
    case = cases.with_campaigns(1)
    posterior = fitted(tmp_path, case)
    parts, parents = (
        roi_table(posterior),
        roi_table(posterior, posterior.problem.campaigns).set_index("channel"),
    )
    np.testing.assert_allclose(
        parts.groupby("part_of")["contribution"].sum(), parents["contribution"]
    )
    assert posterior["adstock_decay"].shape[1] == 3 and covered(posterior, case) > 0.75
    assert (parents["roi_mean"] / case.truth["by_parent"] - 1).abs().mean() < 0.3


def test_a_belief_and_a_test_can_name_a_channel_with_campaigns(tmp_path):
    case = cases.with_campaigns(1)
    frame = case.tables["table.csv"]
    spent = frame.filter(like="spend_tv")[60:68].sum().sum()
    test = {
        "id": "a",
        "channel": "tv",
        "start": frame["date"][60].date(),
        "end": frame["date"][68].date() - timedelta(1),
    }
    test |= {"spend_delta": -spent, "kpi_delta": -spent, "se": spent / 10, "in_data": False}
    beliefs = {"channels": {"search": {"roi": [4, 16], "credibility": 0.8}}}
    problem = problem_of_case(
        tmp_path, case, calibration={"lift_tests": [test], "business_priors": beliefs}
    )
    changed, unchanged, _ = problem.used_tests[0].contrast
    assert changed.channels == ("tv_0", "tv_3", "tv_6") and (
        changed.spend - unchanged.spend
    ).sum() == pytest.approx(-spent)
    own = np.isin(problem.data.channels, problem.campaigns["search"])
    roi = (
        draw_prior(problem).contribution[:, own].sum(axis=1) / problem.data.channel_spend[own].sum()
    )
    assert ((roi > 4) & (roi < 16)).mean() == pytest.approx(0.8, abs=0.06)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"channels": {"tv": {"changes_on": "2030-01-01"}}}, "not between its first and last"),
        (
            {"channels": {"tv": {"part_of": "search"}, "search": {"part_of": "all"}}},
            "parts of its own",
        ),
        ({"levers": {"price": {"reference": 1}}}, 'no source lists "price"'),
        ({"leave_out": [{"start": "2023-01-01", "end": "2023-12-31"}]}, "known for 8 whole weeks"),
    ],
)
def test_settings_that_do_not_fit_the_data_are_refused(tmp_path, model, message):
    with pytest.raises(InputError, match=message):
        problem_for(tmp_path, world(0, 60).frame(), model=model)
