"""A quick search for the posterior's mode, which finds outliers and good coordinates to sample in."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from mmm_pipeline.arrays import Floats
from mmm_pipeline.inference.density import Density
from mmm_pipeline.inference.mode import climb
from mmm_pipeline.timeseries.outliers import screen

from .build import density_of, model_inputs
from .posterior import Posterior, named_draws
from .problem import Problem
from .setup import Setup
from .terms import geo_effects

ROUNDS, SPREAD_UPDATES = 2, 4
SDS_IN_LOGS, LARGEST_UNIT = 8, 0.15
CARRIED_WEEKS = 8
"""After an outlying spend, this many weeks are set aside: real or mistyped, it should not set the curve."""
STARTS = {
    "shared_delay": -1.3,
    "saturation_half": -1.3,
    "roi_spread": -1.3,
    "geo_spread": -1.3,
    "relative_noise": -1.0,
}
"""Unbounded values near the priors' centres, for the parameters whose centre is not near 0."""


@dataclass(frozen=True)
class Pilot:
    """A setup, its density, and the best point found so far."""

    setup: Setup
    density: Density
    point: Floats

    @property
    def held(self) -> Floats:
        return held_coordinates(self.density)

    @property
    def posterior(self) -> Posterior:
        """The point as a single draw."""
        return Posterior(self.setup, named_draws(self.density.values(self.point[None])))

    def under(self, setup: Setup, **coordinates: Floats) -> "Pilot":
        """The same parameters, or these `coordinates`, under another tuning."""
        density = density_of(model_inputs(setup))
        kept = {name: self.point[at] for name, at in self.density.positions.items()}
        return Pilot(setup, density, density.point(kept | {"gap_demand": 0.0} | coordinates))

    def climbed(self, steps: int) -> "Pilot":
        return replace(self, point=climb(self.density, self.point, self.held, steps)[0])


def held_coordinates(density: Density) -> Floats:
    """The spreads between channels and between geos, which a search for the mode leaves alone."""
    return np.concatenate(
        [density.positions[name].ravel() for name in ("roi_spread", "geo_spread")]
    )


def starting_point(density: Density, typical_share: float) -> Floats:
    return density.point({**STARTS, "log_typical_share": typical_share})


def pilot(problem: Problem) -> Pilot:
    known = _known_gaps(problem)
    setup = Setup.untuned(problem).tuned(set_aside=known)
    # The first search must not be led astray by one wild week, so the KPI alone is screened for it.
    scales = problem.scales
    setup = _screened(setup, np.log(scales.relative_kpi) + scales.period_log_size, known)[0]
    inputs = model_inputs(setup)
    density = density_of(inputs)
    start = starting_point(density, float(inputs["typical_mu"]))
    found = Pilot(setup, density, start).climbed(300)
    for _ in range(ROUNDS):
        found = _retuned(found, known)
    for _ in range(SPREAD_UPDATES if len(problem.data.series) > 1 else 0):
        found = _centred(found)
    return _in_share_units(found)


def _known_gaps(problem: Problem) -> Floats:
    """Series × periods: dormant weeks, and those that follow the worst few outlying spends."""
    excess = problem.scales.outlying_exposure.max(axis=1)
    worst = (excess > 1) & (excess >= np.sort(excess, axis=None)[-2 * len(excess)])
    after = ndimage.maximum_filter1d(
        worst, CARRIED_WEEKS, mode="constant", origin=CARRIED_WEEKS // 2 - 1
    )
    return (after | problem.scales.dormant) @ problem.data.periods.T > 0.5


def _screened(setup: Setup, process: Floats, known: Floats) -> tuple[Setup, Floats]:
    """The setup with the outliers and the mix of kernels of this process, and the process without them."""
    design = setup.design
    found = screen(
        process, design.noise_covariance(setup.tuning.noise), design.observed_kernels, known
    )
    return setup.tuned(set_aside=found.outlier, variances=found.variances), found.cleaned


def _retuned(found: Pilot, known: Floats) -> Pilot:
    """Judge every period afresh by what media leaves of its KPI, and fit the basis to the rest."""
    setup, posterior = found.setup, found.posterior
    everything = found.under(setup.tuned(set_aside=np.zeros_like(known))).posterior.baseline
    noise = float(np.exp(np.log(posterior["noise"]).mean()))
    setup, cleaned = _screened(setup.tuned(noise=noise), everything.residual[0], known)
    log_size, box_cox = setup.problem.scales.period_log_size, everything.box_cox
    process = box_cox.process(everything["demand"], log_size) + cleaned - everything.residual
    demand = np.log(box_cox.demand(process, log_size)[0]).clip(-8)
    return found.under(setup.tuned(demand=demand)).climbed(150)


def _centred(found: Pilot) -> Pilot:
    """Estimate the spreads between series, and centre each effect as far as the data determines it."""
    setup, posterior = found.setup, found.posterior
    own, information = geo_effects.varies(setup.problem.data), _information(posterior)
    spread, deviation = np.ones(own.shape[1:]), np.zeros(own.shape)
    spread[own[0]] = posterior["geo_spread"][0]
    deviation[own] = posterior["geo_deviation"][0]
    deviation *= spread ** (1 - setup.tuning.centring)
    # One EM step for each spread, held near its prior by an imagined series.
    squares = (deviation**2 + 1 / (information + spread**-2)).sum(axis=0)
    spread = np.sqrt((squares + setup.problem.priors.geo_spread[0] ** 2) / (len(deviation) + 1))
    centring = information * spread**2 / (1 + information * spread**2)
    return found.under(
        setup.tuned(centring=centring),
        geo_spread=np.log(np.expm1(spread[own[0]])),
        geo_deviation=(deviation / spread ** (1 - centring))[own],
    ).climbed(200)


def _in_share_units(found: Pilot) -> Pilot:
    """Sample a share in logs where its prior rules it, and as itself where the data does.

    The prior is log-normal, while the data constrains sums of channels that move together.
    """
    posterior = found.posterior
    share, information = posterior["apparent_share"][0], _information(posterior)[..., 0].sum(axis=0)
    unit = np.clip(SDS_IN_LOGS * share / np.sqrt(information + 1e-9), 0.2 * share, LARGEST_UNIT)
    unbounded = share / unit + np.log(-np.expm1(-share / unit))
    return found.under(found.setup.tuned(share_unit=unit), share_in_units=unbounded)


def _information(posterior: Posterior) -> Floats:
    """Series × channels × (effect, half-saturation): the precision that each series' own weeks give."""
    data, scales = posterior.data, posterior.problem.scales
    slope = posterior.baseline.box_cox.slope(
        posterior["demand"], scales.period_log_size, scales.relative_kpi
    )
    effect, nudged = (
        np.concatenate([posterior.weekly(plan, name) for name in data.channels])
        @ data.periods.T * slope / scales.unit
        for plan in (data.media, data.media.scaled(1.01))
    )  # fmt: skip
    basis = posterior.setup.basis
    variance = posterior["noise"].T ** 2 + posterior["wander"] ** 2 @ basis.spectrum
    effect, bend = (
        x @ basis.rotation.T / np.sqrt(variance) for x in (effect, (nudged - effect) / 0.01)
    )
    of_effect = (effect**2).sum(axis=2)
    # Half-saturation is known only as far as its mark differs from that of the effect.
    of_half = (bend**2).sum(axis=2) - (bend * effect).sum(axis=2) ** 2 / (of_effect + 1e-12)
    return np.dstack([of_effect.T / 2, of_half.T.clip(0)])
