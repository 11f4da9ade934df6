"""The compiled density against finite differences, dense algebra and plain NUTS."""

from dataclasses import replace

import numba
import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from helpers import problem_for
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mmm_pipeline.model.baseline import Amplitudes, root
from mmm_pipeline.model.compiled import distributions, simd
from mmm_pipeline.model.compiled.density import expand, log_density
from mmm_pipeline.model.compiled.jit import MATHS
from mmm_pipeline.model.compiled.layout import positions
from mmm_pipeline.model.fitting import fit
from mmm_pipeline.model.pilot import amplitudes, untuned
from mmm_pipeline.simulate import two_products, world

FORMS = {
    "tv": {"carryover": "delayed", "saturation": "logistic", "max_lag": 5},
    "search": {"carryover": "weibull", "saturation": "michaelis_menten"},
    "social": {"carryover": "geometric"},
}
TEST = {
    "id": "a",
    "channel": "display",
    "start": "2023-05-04",
    "end": "2023-06-06",
    "in_data": False,
}
TEST |= {"spend_delta": 5e3, "kpi_delta": 9e3, "se": 4e3}
compiled_log, compiled_exp = (numba.njit(**MATHS)(f) for f in (simd.log, simd.exp))


@given(st.floats(1e-200, 1e200), st.floats(-700, 700))
def test_the_vectorised_functions_match_numpy(x, y):
    assert compiled_log(x) == pytest.approx(np.log(x), rel=1e-12, abs=1e-12)
    assert compiled_exp(y) == pytest.approx(np.exp(y), rel=1e-11)


@pytest.fixture(scope="module", params=["national", "geo", "outcomes"])
def case(request, tmp_path_factory):
    """A problem that uses every part of the density, and a tuning with freak cells."""
    folder, sections = tmp_path_factory.mktemp("case"), {"model": {"channels": FORMS}}
    sections["calibration"] = {
        "lift_tests": [TEST],
        "business_priors": {"channels": {"tv": {"roi": [1, 3]}}},
    }
    if request.param == "outcomes":
        frame, source = two_products(0, 40, 4)[0], {"kpi": ["standard", "premium"]}
        problem = problem_for(folder, frame, source, template="multi_kpi_mmm", **sections)
    else:
        problem = problem_for(
            folder, world(0, 40, 3 if request.param == "geo" else 1).frame(), **sections
        )
    tuning = untuned(problem)
    centring = np.random.default_rng(0).random(tuning.centring.shape)
    return problem, replace(tuning, free_cells=np.array([[0, 5, 0.3]]), centring=centring)


def test_the_gradient_matches_finite_differences(case):
    constants = case[0].constants(case[1])
    point = np.random.default_rng(1).normal(0, 0.5, len(constants.priors))
    gradient, scratch = np.empty((2, len(point)))
    log_density(point, constants, gradient)
    steps = 1e-6 * np.eye(len(point))
    numeric = [
        (log_density(point + s, constants, scratch) - log_density(point - s, constants, scratch))
        / 2e-6
        for s in steps
    ]
    np.testing.assert_allclose(gradient, numeric, rtol=1e-4, atol=1e-4)


def dense_covariance(baseline, sds):
    weeks, load = len(baseline.weeks), sds.loading[0]
    centre = np.eye(weeks) - 1 / weeks
    own = np.kron(np.diag(sds.noise[0] ** 2), baseline.noise_covariance)
    own += np.kron(
        np.eye(len(load)), sds.wander**2 * baseline.wander_covariance + baseline.intercept_sd**2
    )
    shared = sds.shared_noise**2 * centre @ baseline.noise_covariance @ centre
    return own + np.kron(
        np.outer(load, load), shared + sds.shared_wander**2 * baseline.wander_covariance
    )


def test_the_integrated_likelihood_is_that_of_a_dense_normal(case):
    """Changing the KPI alone changes the density as a multivariate normal says."""
    problem, tuning = case
    rng, baseline, constants = (
        np.random.default_rng(2),
        problem.baseline(tuning),
        problem.constants(tuning),
    )
    point, other = (
        rng.normal(0, 0.5, len(constants.priors)),
        constants._replace(kpi=constants.kpi[:, ::-1].copy()),
    )
    values = expand(point, constants)[0]
    normal = stats.multivariate_normal(
        cov=dense_covariance(baseline, amplitudes(values[None], positions(constants)))
    )
    ours, dense = (
        [measure(k) for k in (constants, other)]
        for measure in (
            lambda k: log_density(point, k, point.copy()),
            lambda k: normal.logpdf(expand(point, k)[2].ravel()),
        )
    )
    assert ours[0] - ours[1] == pytest.approx(dense[0] - dense[1], rel=1e-6)


def test_the_baseline_is_drawn_from_its_exact_conditional(case):
    problem, tuning = case
    rng, baseline, geos, draws = (
        np.random.default_rng(3),
        problem.baseline(tuning),
        len(problem.level),
        4_000,
    )
    several = 0.02 * (geos > 1)
    one = Amplitudes(
        np.full((1, geos), 0.03),
        *np.array([[0.02], [several], [several]]),
        np.linspace(1, -0.5, geos)[None],
    )
    residual = rng.normal(0, 0.05, problem.data.kpi.shape)
    parts = baseline.draw(
        np.tile(residual, (draws, 1, 1)), Amplitudes(*(np.repeat(a, draws, 0) for a in one)), rng
    )
    total = parts.intercept[..., None] + parts.drift + one.loading[..., None] * parts.shock
    total += np.concatenate([parts.fixed, parts.fourier], axis=2) @ baseline.fixed[0]
    precision = np.linalg.inv(dense_covariance(baseline, one))
    mean, sd = (
        residual.ravel() - 0.03**2 * precision @ residual.ravel(),
        np.sqrt(0.03**2 - 0.03**4 * np.diag(precision)),
    )
    assert np.abs((total.mean(axis=0).ravel() - mean) / sd).max() < 4.5 / np.sqrt(draws)
    np.testing.assert_allclose(total.std(axis=0).ravel(), sd, rtol=0.06)


def full_model(problem, tuning):
    """The same model in plain PyMC, with every baseline coefficient as a parameter."""
    p, data, baseline = problem.priors, problem.data, problem.baseline(tuning)
    x, sd, count = data.exposure[0] / problem.scale.T, problem.kpi_sd, len(data.channels)
    lags = np.arange(13)
    lagged = np.array([np.pad(x, ((0, 0), (lag, 0)))[:, : x.shape[1]] for lag in lags])
    features, spreads = baseline.fixed
    with pm.Model() as model:
        shared = pm.Flat("log_shared_steepness")
        pm.Potential("lopsided", -0.5 * (shared / pt.switch(shared < 0, *p.shared_steepness)) ** 2)
        family = pm.LogNormal("shared_delay", 0, p.shared_delay), pt.exp(shared)
        decay = pm.Beta("decay", *p.decay, shape=count)
        delay = family[0] * pm.Gamma("delay", *p.delay, shape=count)
        steepness = family[1] * pm.Gamma("steepness", *p.steepness, shape=count)
        slope = (0.1 + 4 * pt.tanh(steepness / 4))[:, None]
        half = pm.LogNormal("half", np.log(p.half[0]), p.half[1], shape=count)
        weights = decay ** lags[:, None] * (lags[:, None] + 1) ** delay
        carried = ((weights / weights.sum(axis=0))[..., None] * lagged).sum(axis=0) + 1e-12
        curve = carried**slope / (carried**slope + half[:, None] ** slope)

        centre = pm.Normal("pool", np.log(p.media_share[0]), p.media_share[1]) + np.log(
            data.channel_spend / data.channel_spend.sum()
        )
        spread = pm.LogNormal("spread", np.log(p.spread[0]), p.spread[1])
        idle = pm.Normal.dist(
            centre - distributions.IDLE_DROP, pt.sqrt(spread**2 + distributions.IDLE_SPREAD**2)
        )
        chance = distributions.IDLE_CHANCE
        log_share = pm.Mixture(
            "log_share", [1 - chance, chance], [pm.Normal.dist(centre, spread), idle]
        )
        media = (pt.exp(log_share) / curve.mean(axis=1)) @ curve

        noise = pm.LogNormal("noise", np.log(sd * p.noise[0]), p.noise[1])
        wander = pm.Exponential("wander", 1 / (p.wander * sd))
        rest = pm.Normal("intercept", *p.intercept)
        rest += pm.Normal("fixed", 0, noise * spreads[spreads > 0]) @ features[spreads > 0]
        rest += wander * (pm.Normal("steps", shape=x.shape[1]) @ root(baseline.wander_covariance))
        pm.Deterministic("baseline", rest)
        pm.Normal("kpi", media + rest, noise, observed=data.kpi[0] / problem.level[0])
    return model


def test_the_fast_fit_gives_the_posterior_of_plain_nuts_on_the_full_model(tmp_path):
    problem = problem_for(tmp_path, world(5, weeks=60, channels=2, media_share=0.4).frame())
    fast = fit(problem)
    assert not len(fast.tuning.free_cells)
    settings = {"draws": 1_500, "tune": 600, "chains": 2, "random_seed": 1, "progressbar": False}
    with full_model(problem, fast.tuning):
        plain = pm.sample(nuts_sampler="nutpie", target_accept=0.9, **settings)[
            "posterior"
        ].to_dataset()
    plain = plain.stack(sample=("chain", "draw")).transpose("sample", ...)
    pairs = [
        (np.log(fast.share), plain["log_share"]),
        (fast.response.shapes[..., 0], plain["decay"]),
        (np.log(fast.response.half[:, 0]), np.log(plain["half"])),
        (fast.baseline.noise[:, 0], plain["noise"]),
        (fast.base()[:, 0] / fast.unit, plain["baseline"]),
    ]
    for ours, theirs in pairs:
        gap = np.quantile(ours, [0.16, 0.5, 0.84], axis=0) - np.quantile(
            theirs, [0.16, 0.5, 0.84], axis=0
        )
        assert np.abs(gap / ours.std(axis=0)).max() < 0.25
