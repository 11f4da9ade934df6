"""A posterior survives its file whole, and pymc-marketing's tools give our numbers from it."""

import json
import subprocess
import sys
from dataclasses import replace

import arviz
import h5py
import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytest
import xarray as xr
from helpers import problem_for
from pymc_marketing.mmm import MMM
from scipy import special

from mmm_pipeline import InputError, interop, lift_design
from mmm_pipeline.model import fit
from mmm_pipeline.model.build import density_of, model_inputs
from mmm_pipeline.model.fitting import Effort
from mmm_pipeline.results.decomposition import decomposition
from mmm_pipeline.simulate import world

FEW = Effort(chains=2, tune=100, draws=60, rounds=1)
DRAWS = ("chain", "draw")


def everything(root):
    """Geos, campaigns, reach, organic media, a lever, a changing effect, a belief and a lift test."""
    frame, rng = world(4, weeks=60, geos=3, channels=4).frame(), np.random.default_rng(0)
    frame["people"] = frame["spend_tv"] * rng.uniform(8, 12, len(frame))
    frame["times"] = rng.uniform(1, 4, len(frame)) * (frame["spend_tv"] > 0)
    frame["mail"], frame["price"] = rng.uniform(0, 9, len(frame)), rng.uniform(9, 11, len(frame))
    # Impressions may be delivered in a week for which nothing is billed.
    frame["views"] = frame["spend_search"] * rng.uniform(0.8, 1.2, len(frame))
    frame.loc[frame["date"] == frame["date"].unique()[30], "spend_search"] = 0
    source = {"reach": {"tv": "people"}, "frequency": {"tv": "times"}, "levers": ["price"]}
    source |= {"organic": {"e/mail": "mail"}, "exposure": {"search": "views"}}
    channels = {name: {"part_of": "online"} for name in ("social", "display")}
    channels["search"] = {"drifts": True, "saturation": "logistic", "follows_demand": True}
    test = {"id": "a", "channel": "search", "start": "2023-05-01", "end": "2023-05-28"}
    test |= {"spend_delta": 5e3, "kpi_delta": 3e4, "se": 2e4, "in_data": False}
    beliefs = {"channels": {"tv": {"roi": [2, 20]}}}
    model = {"channels": channels, "events": {"sale": ["2023-03-06", "2023-09-04"]}}
    calibration = {"lift_tests": [test], "business_priors": beliefs}
    return problem_for(root, frame, source, model=model, calibration=calibration)


def two_results(root):
    frame = world(5, weeks=60, channels=2).frame()
    frame["other"] = 0.3 * world(6, weeks=60).frame()["kpi"] + 0.2 * frame["kpi"]
    return problem_for(root, frame, {"kpi": ["kpi", "other"]}, template="multi_kpi_mmm")


@pytest.fixture(scope="module", params=[everything, two_results])
def posterior(request, tmp_path_factory):
    return fit(request.param(tmp_path_factory.mktemp("interop")), FEW)


@pytest.fixture(scope="module")
def file(posterior, tmp_path_factory):
    interop.save_posterior(posterior, path := tmp_path_factory.mktemp("file") / "posterior.nc")
    return path


@pytest.fixture(scope="module")
def contributions(posterior):
    return decomposition(posterior, posterior.data.kpi)["contributions"]


@pytest.fixture(scope="module")
def mmm(posterior, contributions):
    with pytensor.config.change_flags(mode="FAST_COMPILE"):  # These graphs run once.
        yield interop.FittedMMM(posterior, contributions)


def test_the_file_holds_the_same_model_and_draws(posterior, file):
    stored = interop.load_posterior(file)
    xr.testing.assert_equal(model_inputs(stored.setup), model_inputs(posterior.setup))
    xr.testing.assert_allclose(stored.draws, posterior.draws, rtol=1e-6, atol=1e-30)
    np.testing.assert_allclose(stored.chains.points, posterior.chains.points, 1e-6)
    pd.testing.assert_frame_equal(stored.diagnostics.table, posterior.diagnostics.table)
    assert stored.problem.beliefs == posterior.problem.beliefs
    assert stored.problem.priors == posterior.problem.priors


def test_arviz_reads_the_file_by_channel(posterior, file):
    means = arviz.from_netcdf(file)["posterior"]["contribution"].mean(DRAWS)
    expected = posterior.contribution.mean(axis=0)
    np.testing.assert_allclose(means.sel(channel=list(posterior.data.channels)), expected, 1e-5)


def test_a_file_opens_after_fields_have_come_and_gone(posterior, file, tmp_path):
    (copy := tmp_path / "copy.nc").write_bytes(file.read_bytes())
    with h5py.File(copy, "r+") as stored:
        record = json.loads(stored.attrs["record"])
        record["problem"]["priors"] = {"since_removed": 1.0}
        stored.attrs["record"] = json.dumps(record)
    assert interop.load_posterior(copy).problem.priors == posterior.problem.priors
    with h5py.File(copy, "r+") as stored:
        stored.attrs["format_version"] = [99]
    with pytest.raises(InputError, match="a later release"):
        interop.load_posterior(copy)


@pytest.mark.parametrize("posterior", [two_results], indirect=True)
def test_reading_and_writing_import_no_modelling_library(file, tmp_path):
    script = (
        "import sys, pathlib; from mmm_pipeline import interop; old, new = map(pathlib.Path, sys.argv[1:]);"
        "interop.save_posterior(interop.load_posterior(old), new);"
        "assert not {'pymc', 'pytensor', 'pymc_marketing', 'nutpie'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script, file, tmp_path / "again.nc"], check=True)


def test_the_pymc_model_has_the_density_that_was_sampled(posterior, mmm):
    density, points = density_of(model_inputs(posterior.setup)), posterior.chains.flat[:3]
    logp = mmm.model.compile_fn(mmm.model.logp(sum=False), inputs=mmm.model.value_vars)
    names = {own.name: mmm.model.rvs_to_values[own].name for own in mmm.model.free_RVs}
    unsheared = points.copy()  # PyMC's coordinate for decay is its plain log odds.
    unsheared[:, density.positions["adstock_decay"]] = special.logit(posterior["adstock_decay"][:3])
    theirs = [
        sum(map(np.sum, logp({names[n]: point[at] for n, at in density.positions.items()})))
        for point in unsheared
    ]
    assert isinstance(mmm, MMM)
    np.testing.assert_allclose(np.diff(theirs), np.diff(density(points)), atol=1e-5)


def test_its_parameters_lead_to_the_contributions_and_the_kpi(posterior, mmm):
    first = posterior.draws.isel(draw=0)
    model = pm.do(mmm.model, {own.name: first[own.name].values for own in mmm.model.free_RVs})
    media, kpi = pm.draw([model["channel_contribution"], model["y"]], mode="FAST_COMPILE")
    np.testing.assert_allclose(
        media.sum(axis=0).reshape(-1, media.shape[-1]).sum(axis=0), first["contribution"], 1e-5
    )
    fitted = ~posterior.setup.tuning.set_aside.any(axis=0)
    np.testing.assert_allclose(kpi[fitted], mmm.y[fitted], 1e-5)


def test_the_library_finds_our_roi(posterior, mmm):
    data = posterior.data
    spend = mmm.data.get_channel_spend().sum(["date", *mmm.dims])
    np.testing.assert_allclose(spend, data.channel_spend)
    caused = mmm.incrementality.compute_incremental_contribution(
        "all_time", include_carryover=False
    )
    expected = posterior.contribution.mean(axis=0)
    np.testing.assert_allclose(caused.mean(DRAWS).sum(mmm.dims), expected, 1e-5)

    roas = mmm.summary.roas(frequency="all_time").set_index([*mmm.dims, "channel"])["mean"]
    returned = (
        (roas * mmm.data.get_channel_spend().sum("date").to_series()).groupby("channel").sum()
    )
    np.testing.assert_allclose(returned[data.paid_names], expected[data.paid], 1e-5)

    design = lift_design(mmm, channel="tv", from_spend=0, to_spend=1e4, se=1e4).set_index("channel")
    assert list(design.index) == data.paid_names
    np.testing.assert_allclose(design["roi_before_mean"], posterior.roi.mean(axis=0), 1e-5)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_waterfall_is_the_table_of_contributions(posterior, contributions, mmm):
    kinds = {"baseline": "baseline", "set_aside": "baseline", "event": "seasonality"}
    names = contributions["kind"].map(kinds | {"seasonality": "seasonality"})
    ours = contributions.groupby(names.fillna(contributions["component"]))["contribution"].sum()
    waterfall = mmm.summary.waterfall()
    theirs = waterfall.groupby("component")["mean"].sum() * len(posterior.data.weeks)
    pd.testing.assert_series_equal(theirs, ours, check_names=False, check_index_type=False, atol=1)
    assert (waterfall["abs_error_94_upper"] > waterfall["abs_error_94_lower"]).all()
    _, axes = mmm.plot.waterfall_components_decomposition()
    assert {"tv", "intercept"} <= {
        label.get_text().split("__")[-1] for label in axes.get_yticklabels()
    }


@pytest.mark.filterwarnings("ignore:No budget bounds")
def test_the_optimiser_values_its_plan_as_we_do(posterior, mmm):
    data, weeks, lags = posterior.data, 8, posterior.draws.sizes["lag"]
    dates, budget = data.next_weeks(weeks), data.media.spend.sum(axis=(0, 1)).mean()
    found = mmm.budget_optimizer(dates[0], dates[-1]).allocate_budget(total_budget=budget)
    weekly = found.budgets.transpose(..., "channel").values.reshape(len(data.geos), -1, 1)
    assert weekly[:, data.paid].sum() == pytest.approx(budget)

    plan = data.media.followed_by(weekly * (np.arange(weeks + lags) < weeks))
    ours = posterior.increment(plan.during(slice(len(data.weeks) - lags, None))).mean()
    assert -found.scipy_result.fun == pytest.approx(ours, rel=0.02)  # Each draws its own demand.


def test_the_saturation_curve_is_the_response_to_steady_spend_next_quarter(posterior, mmm):
    data, lags = posterior.data, posterior.draws.sizes["lag"]
    curve = mmm.sample_saturation_curve(num_points=2, num_samples=len(posterior))
    level = mmm.scalers["_channel"].values.reshape(len(data.geos), -1, 1)
    plan = data.media.followed_by(np.repeat(level, lags, axis=2))
    ours = [posterior.weekly(plan, name)[..., -1].sum(axis=1).mean() for name in data.channels]
    np.testing.assert_allclose(curve.sel(x=1).mean(DRAWS).sum(mmm.dims), ours, rtol=0.1)


def test_a_prediction_moves_with_spend_and_controls_as_a_what_if_does(posterior, mmm):
    data, inputs = posterior.data, mmm.X.copy(deep=True)

    def predicted(**changes):
        options = {"random_seed": 0, "progressbar": False, "extend_idata": False}
        return float(
            mmm.sample_posterior_predictive(inputs.assign(changes), **options)["y"].sum()
        ) / len(posterior)

    as_it_was = predicted()
    assert as_it_was == pytest.approx(data.kpi.sum(), rel=0.01)
    ours = posterior.increment(data.media.scaled(1.5), data.media).mean()
    assert predicted(_channel=1.5 * inputs["_channel"]) - as_it_was == pytest.approx(ours, rel=0.01)
    ours = posterior.controls_increment(data.controls + 0.5).sum(axis=(1, 2)).mean()
    assert predicted(_control=inputs["_control"] + 0.5) - as_it_was == pytest.approx(ours, rel=0.05)
    with pytest.raises(InputError, match="no week that starts on"):
        mmm.sample_posterior_predictive(
            inputs.assign_coords(date=data.weeks + pd.Timedelta(days=1))
        )


def test_its_prior_holds_what_the_spec_stated(tmp_path):
    frame = world(3, weeks=60, channels=2).frame()
    posterior = fit(problem_for(tmp_path, frame, model={"memory": "brand"}), replace(FEW, draws=20))
    mmm = interop.FittedMMM(
        posterior, decomposition(posterior, posterior.data.kpi)["contributions"]
    )
    with (
        pytensor.config.change_flags(mode="FAST_COMPILE"),
        pytest.warns(UserWarning, match="Potentials"),
    ):
        prior = mmm.sample_prior_predictive(samples=200, random_seed=0)
    assert float(prior["adstock_decay"].mean()) == pytest.approx(5 / 7, abs=0.03)  # Beta(5, 2)
    with pytest.raises(InputError, match=r"mmm_pipeline\.fit"):
        mmm.fit(mmm.X)
