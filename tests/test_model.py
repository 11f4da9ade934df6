from dataclasses import replace

import numpy as np
import pytest
from helpers import BRIEF, covers, problem_for, true_roi
from scipy import stats

from mmm_pipeline import InputError
from mmm_pipeline.inference.mode import whitening
from mmm_pipeline.inference.nuts import Sampler
from mmm_pipeline.inference.sampling import Effort
from mmm_pipeline.model import fit
from mmm_pipeline.model.fitting import QUICK
from mmm_pipeline.model.pilot import pilot
from mmm_pipeline.model.priors import Priors
from mmm_pipeline.model.terms.adstock import channel_priors
from mmm_pipeline.results.decomposition import decomposition
from mmm_pipeline.results.roi import roi_by_series, roi_table
from mmm_pipeline.simulate import world
from mmm_pipeline.spec.model import Response


def test_presets_and_half_lives_set_the_decay():
    brand, (a, b) = (
        channel_priors(Response(**given), Priors())[0]
        for given in ({"memory": "brand"}, {"half_life": 3})
    )
    assert brand == pytest.approx((5, 2))
    assert np.median(np.log(0.5) / np.log(stats.beta(a, b).rvs(9_999, 0))) == pytest.approx(
        3, rel=0.05
    )


def test_roi_is_recovered_and_sampling_meets_its_targets(national):
    business, problem, posterior = national
    table, truth = roi_table(posterior), true_roi(business, problem)
    assert (table["roi_mean"] / truth - 1).abs().mean() < 0.2
    assert covers(posterior.roi, truth).mean() >= 0.75
    assert table["r_hat"].max() <= 1.01 and table["ess_bulk"].min() >= 1_000


def test_roi_by_geo_is_recovered_and_absent_where_nothing_ran(regional):
    business, _, posterior = regional
    ran = [0, 1, 3, 4]
    table = roi_by_series(posterior).set_index(["channel", "geo"])
    truth = business.contributions()[0, ran].sum(axis=1) / business.spend[0, ran].sum(axis=1)
    assert np.abs(table.loc["tv", "roi_mean"].iloc[ran] / truth - 1).mean() < 0.15
    assert table.loc[("tv", "geo_3"), "contribution"] == 0


@pytest.mark.parametrize("kind", ["national", "regional"])
def test_contributions_add_up_to_the_fit_and_to_roi(kind, request):
    posterior = request.getfixturevalue(kind)[2]
    parts, fitted = decomposition(posterior, posterior.data.kpi).values()
    np.testing.assert_allclose(
        parts.groupby("week")["contribution"].sum(), fitted["kpi_mean"], 1e-6
    )
    paid = parts[parts["kind"] == "paid"].groupby("component")["contribution"].sum()
    np.testing.assert_allclose(paid, roi_table(posterior)["contribution"], 1e-6)


def test_the_same_inputs_give_the_same_draws(regional):
    np.testing.assert_array_equal(fit(regional[1], BRIEF).share, regional[2].share)


def test_sampling_that_falls_short_says_why(national):
    found = fit(national[1], Effort(chains=2, tune=100, draws=50, rounds=2)).diagnostics
    assert found.rounds == 2 and "effective draws" in found.problem


def test_chains_that_diverged_are_replaced_and_others_go_on(national, monkeypatch):
    effort = Effort(chains=2, tune=100, draws=50, rounds=2)
    first = fit(national[1], replace(effort, rounds=1)).chains.points
    longer = fit(national[1], effort).chains.points
    assert longer.shape[1] == 150 and (longer[:, :50] == first).all()

    monkeypatch.setattr("mmm_pipeline.inference.sampling.MAX_DIVERGENCES", -1)
    replaced = fit(national[1], effort).chains.points
    assert replaced.shape == first.shape and not np.isin(replaced, first).any()


def test_sampling_stops_at_its_budget_of_gradients(national):
    effort = Effort(chains=2, tune=100, draws=50, rounds=6, gradients=1_000)
    assert fit(national[1], effort).diagnostics.rounds == 1


def test_a_channel_that_does_nothing_gets_almost_nothing(tmp_path):
    problem = problem_for(tmp_path, world(6, idle=1, noise=0.015).frame())
    assert fit(problem, BRIEF).share[:, problem.data.channels.index("display")].mean() < 0.015


@pytest.mark.parametrize(("column", "factor"), [("kpi", 10), ("kpi", 0), ("spend_tv", 40)])
def test_one_outlying_week_leaves_the_contributions_alone(national, tmp_path, column, factor):
    business, _, clean = national
    frame = business.frame()
    frame.loc[frame["spend_tv"][40:100].idxmax(), column] *= factor
    moved = fit(problem_for(tmp_path, frame), BRIEF).contribution.mean(
        axis=0
    ) - clean.contribution.mean(axis=0)
    assert np.abs(moved / clean.contribution.std(axis=0)).max() < 1


def test_exposure_organic_channels_and_holidays(national, tmp_path):
    """Spend is noisy around the impressions that really drive the KPI."""
    business, frame = national[0], national[0].frame()
    frame["seen"], frame["emails"] = 300 * frame["spend_tv"], frame.pop("spend_social") / 7
    frame["spend_tv"] = frame["spend_tv"].mean()
    frame.loc[
        frame["date"].astype(str).isin(["2023-07-03", "2024-07-01", "2025-06-30"]), "kpi"
    ] += 2e5
    source = {"exposure": {"tv": "seen"}, "organic": ["emails"]}
    posterior = fit(
        problem_for(tmp_path, frame, source, model={"holidays": "us", "value_per_unit": 2}), QUICK
    )
    table = roi_table(posterior).set_index("channel")
    assert table.loc["tv", "value_roi_mean"] == pytest.approx(2 * business.roi["tv"], rel=0.3)
    emails = table.loc["emails"]
    assert (emails["kind"], emails["spend"], np.isnan(emails["roi_mean"])) == ("organic", 0, True)
    assert (
        emails["contribution_q05"] < business.contributions()[2].sum() < emails["contribution_q95"]
    )
    parts = decomposition(posterior, posterior.data.kpi)["contributions"]
    july = parts.loc[parts["component"] == "holiday: Independence Day", "contribution"]
    assert july.sum() / 3 == pytest.approx(2e5, rel=0.25)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.assign(spend_tv=0), "tv has no spend"),
        (lambda f: f.assign(spend_tv=50), "tv is constant"),
        (lambda f: f.assign(spend_tv=2 * f["spend_search"]), "search and tv are identical"),
        (
            lambda f: f.assign(spend_tv=f["spend_tv"].mask(f.index == 3, -9)),
            "tv is negative.*2023-01-23",
        ),
        (lambda f: f.assign(kpi=7), "KPI .* is constant"),
        (lambda f: f.head(20), "20 weeks"),
    ],
)
def test_degenerate_input_is_named(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        problem_for(tmp_path, change(world(0, 60).frame()))


def test_chains_draw_the_same_however_often_they_are_paused(national):
    found = pilot(national[1])
    coordinates = whitening(found.density, found.point, found.held)

    def after(*lengths):
        with Sampler(found.density, *coordinates, seeds=[1, 2], tune=50, longest=200) as sampler:
            return [sampler.draw(length).points for length in lengths]

    (short, _, long), (at_once,) = after(20, 60, 200), after(200)
    np.testing.assert_array_equal(long, at_once)
    np.testing.assert_array_equal(short, long[:, :20])
    assert not np.allclose(*long)
