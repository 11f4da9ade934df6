"""Draws from the prior, by running the terms' own `add` on NumPy in place of PyMC."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import xarray as xr

from .build import model_inputs
from .equation import Equation
from .posterior import Posterior
from .problem import Problem
from .setup import Setup
from .terms import TERMS, media, roi

MATH = SimpleNamespace(
    exp=np.exp, log=np.log, sqrt=np.sqrt, tanh=np.tanh, eq=np.equal, where=xr.where,
    softplus=lambda x: np.logaddexp(0, x),
)  # fmt: skip
CELLS = 5_000_000
"""Fewer draws are taken of a model so large that they would hold more numbers than this."""


class PriorSampler(Equation):
    """Each distribution gives its draws at once, as a labelled array with the dimension `draw`."""

    def __init__(self, inputs: xr.Dataset, draws: int, rng: np.random.Generator) -> None:
        self.parts = {str(name): array for name, array in inputs.items()}
        self.sizes, self.rng, self.kept = {"draw": draws, **inputs.sizes}, rng, xr.Dataset()
        self.libraries = self, MATH

    def _draw(self, name: str, sampler: Any, *parameters: Any, dims: Any = ()) -> xr.DataArray:
        wanted = "draw", *([dims] if isinstance(dims, str) else dims)
        frame = xr.DataArray(np.zeros([self.sizes[dim] for dim in wanted]), dims=wanted)
        frame, *spread = xr.broadcast(frame, *map(xr.DataArray, parameters))
        return self.Deterministic(name, frame.copy(data=sampler(*(x.values for x in spread))))

    def Normal(self, name: str, mu: Any = 0.0, sigma: Any = 1.0, **options: Any) -> xr.DataArray:
        return self._draw(name, self.rng.normal, mu, sigma, **options)

    def LogNormal(self, name: str, mu: Any, sigma: Any, **options: Any) -> xr.DataArray:
        return self._draw(name, self.rng.lognormal, mu, sigma, **options)

    def StudentT(self, name: str, nu: Any, mu: Any, sigma: Any, **options: Any) -> xr.DataArray:
        return self._draw(
            name, lambda n, m, s: m + s * self.rng.standard_t(n), nu, mu, sigma, **options
        )

    def Beta(self, name: str, alpha: Any, beta: Any, **options: Any) -> xr.DataArray:
        return self._draw(name, self.rng.beta, alpha, beta, **options)

    def Gamma(self, name: str, alpha: Any, beta: Any, **options: Any) -> xr.DataArray:
        return self._draw(name, self.rng.gamma, alpha, 1 / beta, **options)

    def Exponential(self, name: str, scale: Any, **options: Any) -> xr.DataArray:
        return self._draw(name, self.rng.exponential, scale, **options)

    def Deterministic(self, name: str, value: xr.DataArray, dims: Any = (...,)) -> xr.DataArray:
        self[name] = self.kept[name] = value.transpose("draw", *dims)
        return value

    def Potential(self, name: str, value: Any) -> None:
        """It has no draws. `draw_prior` applies the one that is part of a prior."""

    def positive(self, unit: float, least: float = 0.0) -> dict[str, Any]:
        return {}

    def sheared(self, offset: Any) -> dict[str, Any]:
        return {}

    def scatter(self, values: Any, slot: Any, otherwise: float = 0.0) -> Any:
        (dim,) = set(values.dims) - {"draw"}
        return values.pad({dim: (1, 0)}, constant_values=otherwise).isel({dim: slot})

    def project(self, rows: Any, matrix: Any) -> Any:
        return xr.dot(rows, matrix, dim=matrix.dims[-1])


def draw_prior(problem: Problem, draws: int = 4_000) -> Posterior:
    """What the priors alone allow, as a Posterior with shapes and contributions but no curves' heights."""
    setup, data, rng = Setup.untuned(problem), problem.data, np.random.default_rng(problem.seed)
    inputs = model_inputs(setup)
    sampler = PriorSampler(inputs, int(np.clip(CELLS // data.kpi.size, 500, draws)), rng)
    for term in TERMS[: TERMS.index(media)]:
        term.add(sampler)
    found = sampler.kept.assign(relative_effect=sampler["relative_effect"].transpose("draw", ...))
    share = found["apparent_share"] * np.exp(-found["log_inflation"])
    share = share * roi.idle_factors(
        inputs["is_pooled"].values, problem.priors.idle_chance, len(share), rng
    )
    return Posterior(setup, found.assign(contribution=share * data.kpi.sum()))


def with_curves(prior: Posterior, rng: np.random.Generator) -> Posterior:
    """Prior draws with demand that varies as noise and wander allow, and curves that give each its share."""
    draws, media = prior.draws, prior.data.media
    spread = np.sqrt(prior["noise"] ** 2 + (prior["wander"] ** 2).sum(axis=1, keepdims=True))[
        ..., None
    ]
    demand = np.exp(rng.normal(0, spread.clip(max=2), (len(prior), *prior.data.observed.shape)))
    apparent_share = (prior.share * np.exp(prior["log_inflation"])).sum(axis=1, keepdims=True)
    rest, steady = (
        (1 - apparent_share + 0 * spread[..., 0]).clip(1e-3),
        prior["steady_share"][:, None],
    )
    draws = draws.assign(
        demand=(("draw", "series", "period"), demand),
        typical_baseline=(("draw", "series"), (1 - steady) * rest),
        steady_baseline=(("draw", "series"), steady * rest),
        ceiling=draws["relative_effect"],
    )
    unscaled = Posterior(prior.setup, draws)
    at_one = np.column_stack([unscaled.increment(media.only(name)) for name in media.channels])
    return replace(
        unscaled,
        draws=draws.assign(ceiling=draws["ceiling"] * (prior.contribution / at_one)[:, None]),
    )
