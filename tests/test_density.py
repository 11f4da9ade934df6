"""The compiled density against finite differences, dense algebra and other libraries."""

import numba
import numpy as np
import pytest
from helpers import problem_for, problem_of_case
from hypothesis import given
from hypothesis import strategies as st
from pymc_marketing.mmm import transformers
from pytensor.xtensor import as_xtensor
from scipy import linalg, optimize, stats

from mmm_pipeline.inference import simd
from mmm_pipeline.inference.jit import MATHS
from mmm_pipeline.model.build import density_of, model_inputs
from mmm_pipeline.model.fitting import posterior_at
from mmm_pipeline.model.setup import Setup
from mmm_pipeline.simulate import cases, two_products, world

FORMS = {
    "tv": {
        "carryover": "delayed",
        "saturation": "logistic",
        "max_lag": 8,
        "changes_on": ["2023-05-03"],
    },
    "search": {
        "carryover": "weibull",
        "saturation": "michaelis_menten",
        "max_lag": 8,
        "drifts": True,
    },
    "social": {"carryover": "geometric", "max_lag": 8, "follows_demand": True},
    "display": {"part_of": "online"},
    "radio": {"part_of": "online"},
}
TEST = {"id": "a", "channel": "tv", "start": "2023-05-04", "end": "2023-06-06", "in_data": False}
TEST |= {"spend_delta": 5e3, "kpi_delta": 9e3, "se": 4e3}
CALIBRATION = {"lift_tests": [TEST], "business_priors": {"channels": {"tv": {"roi": [1, 3]}}}}
compiled_log, compiled_exp = (numba.njit(**MATHS)(f) for f in (simd.log, simd.exp))


@given(st.floats(1e-200, 1e200), st.floats(-700, 700))
def test_the_vectorised_functions_match_numpy(x, y):
    assert compiled_log(x) == pytest.approx(np.log(x), rel=1e-12, abs=1e-12)
    assert compiled_exp(y) == pytest.approx(np.exp(y), rel=1e-11)


@pytest.fixture(scope="module")
def setups(tmp_path_factory):
    """Problems that use every part of the density between them."""
    sections, new = (
        {"model": {"channels": FORMS}, "calibration": CALIBRATION},
        tmp_path_factory.mktemp,
    )
    products, results = two_products(0, 40, 5)[0], {"kpi": ["standard", "premium"]}
    problems = {
        "national": problem_for(new("a"), world(0, 40, channels=5).frame(), **sections),
        "geo": problem_for(new("b"), world(0, 40, 3, channels=5).frame(), **sections),
        "outcomes": problem_for(new("c"), products, results, template="multi_kpi_mmm", **sections),
        "reach": problem_of_case(new("d"), cases.with_reach(0, geos=2), calibration=CALIBRATION),
        "monthly": problem_of_case(new("e"), cases.monthly(0), calibration=CALIBRATION),
    }
    return {name: Setup.untuned(problem) for name, problem in problems.items()}


def some_point(density):
    return np.random.default_rng(1).normal(0, 0.4, density.size)


@pytest.mark.parametrize("kind", ["national", "geo", "outcomes", "reach", "monthly"])
def test_the_gradient_matches_finite_differences(setups, kind):
    tuning = setups[kind].tuning
    aside = np.arange(tuning.set_aside.size).reshape(tuning.set_aside.shape) == 5
    centring = np.random.default_rng(0).random(tuning.centring.shape)
    density = density_of(model_inputs(setups[kind].tuned(set_aside=aside, centring=centring)))
    point, steps = some_point(density), 1e-5 * np.eye(density.size)
    numeric = (density(point + steps) - density(point - steps)) / 2e-5
    np.testing.assert_allclose(density.with_gradient(point)[1], numeric, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("kind", ["national", "geo", "outcomes", "reach"])
def test_the_fit_and_the_counterfactual_share_one_equation(setups, kind):
    """The baseline that the density solved for, plus media as results compute it, is the KPI."""
    density = density_of(model_inputs(setups[kind]))
    draw = posterior_at(setups[kind], density, some_point(density)[None])
    scales = draw.problem.scales
    base = scales.unit * draw.baseline.box_cox.baseline(draw["demand"], scales.log_size)
    np.testing.assert_allclose((base + draw.apparent(draw.data.media))[0], draw.data.kpi, rtol=1e-4)


def at_the_pilots_mix(setup, density):
    """A point whose noise and wander are the tuning's, where the basis is exact, and nothing is shared."""
    tuning, kpi_sd = setup.tuning, setup.problem.scales.kpi_sd
    point = some_point(density)
    point[density.positions["relative_noise"]] = np.log(np.expm1(tuning.noise / kpi_sd))
    wander = np.sqrt(tuning.variances) * tuning.noise / kpi_sd
    point[density.positions["relative_wander"]] = np.log(np.expm1(wander / 0.1))
    return point


def dense_covariance(setup):
    design, tuning = setup.design, setup.tuning
    wander = np.tensordot(tuning.variances, design.observed_kernels, 1)
    return tuning.noise**2 * (design.noise_covariance(tuning.noise) + wander)


def test_the_likelihood_is_a_dense_normal_on_the_transformed_baseline(setups):
    """Changing the KPI alone changes the density as that normal and a numerical Jacobian say."""
    setup = setups["national"]
    inputs = model_inputs(setup).isel(test=[], arm=[])
    point, scales = at_the_pilots_mix(setup, density_of(inputs)), setup.problem.scales
    draw = posterior_at(setup, density_of(inputs), point[None])
    typical, eta, power = (
        draw[name].item() for name in ("typical_baseline", "demand_power", "box_cox")
    )
    size, demand = np.exp(scales.log_size[0]), draw["demand"][0, 0].astype(float)
    lifted = (scales.relative_kpi[0] - typical * demand) / demand**eta

    def process(kpi):
        roots = [
            optimize.brentq(lambda d, y=y, m=m: typical * d + m * d**eta - y, 1e-9, 1e3, xtol=1e-14)
            for y, m in zip(kpi, lifted, strict=True)
        ]
        return (eta + (1 - eta) * typical) * ((size * roots) ** power - 1) / power

    def dense(kpi):
        contrasts = linalg.helmert(len(kpi))
        normal = stats.multivariate_normal(cov=contrasts @ dense_covariance(setup) @ contrasts.T)
        return (
            normal.logpdf(contrasts @ process(kpi))
            + np.log(process(kpi + 1e-6) - process(kpi)).sum()
        )

    one, other = scales.relative_kpi[0], scales.relative_kpi[0, ::-1]
    ours = [
        density_of(inputs.assign(relative_kpi=(("series", "period"), [kpi])))(point[None])
        for kpi in (one, other)
    ]
    assert (ours[0] - ours[1]).item() == pytest.approx(dense(one) - dense(other), rel=1e-4)


def test_the_baseline_is_drawn_from_its_exact_conditional(setups):
    setup, draws = setups["national"], 3_000
    density = density_of(model_inputs(setup))
    one = posterior_at(setup, density, at_the_pilots_mix(setup, density)[None])
    smooth = one.select([0] * draws).baseline.smooth()[:, 0]
    precision, residual = np.linalg.inv(dense_covariance(setup) + 1e4), one.baseline.residual[0, 0]
    noise = setup.tuning.noise**2
    mean, sd = (
        residual - noise * precision @ residual,
        np.sqrt(noise - noise**2 * np.diag(precision)),
    )
    assert np.abs((smooth.mean(axis=0) - mean) / sd).max() < 4.5 / np.sqrt(draws)
    np.testing.assert_allclose(smooth.std(axis=0), sd, rtol=0.07)


def test_lag_weights_match_other_implementations(setups):
    setup = setups["national"]
    density = density_of(model_inputs(setup))
    draw = posterior_at(setup, density, some_point(density)[None])
    pulse, settings = (
        as_xtensor(np.eye(8)[0], dims=("t",)),
        {"l_max": 8, "normalize": True, "dim": "t"},
    )

    def shape(channel):
        at = draw.data.channels.index(channel)
        own = setup.problem.shapes[1][at]
        return (
            draw["adstock_weights"][0, at, :8],
            draw["adstock_decay"][0, own],
            draw["adstock_delay"][0, own],
        )

    ours, decay, _ = shape("social")
    np.testing.assert_allclose(
        ours,
        transformers.geometric_adstock(pulse, alpha=decay, **settings).eval(mode="FAST_COMPILE"),
        1e-5,
    )
    ours, decay, delay = shape("tv")
    theirs = transformers.delayed_adstock(pulse, alpha=decay, theta=delay, **settings)
    np.testing.assert_allclose(ours, theirs.eval(mode="FAST_COMPILE"), 1e-5)
    ours, decay, delay = shape("search")
    weibull = stats.weibull_min.pdf(np.arange(1, 9), delay, scale=(-np.log(decay)) ** (-1 / delay))
    np.testing.assert_allclose(ours, weibull / weibull.sum(), 1e-6)
