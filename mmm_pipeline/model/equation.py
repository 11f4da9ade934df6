"""What a term is, and what it has to work with.

A term is a module in `terms/` with any of these functions:

    features(problem, timeline) -> list[Feature]   linear effects on the baseline
    kernels(problem, timeline) -> dict             Gaussian-process parts of the baseline, by name
    inputs(setup) -> Inputs                        labelled arrays for `add`
    add(equation) -> None                          parameters, priors and maths, in PyMC

`add` runs once per installation and must not look at values or sizes: those come from `inputs`,
afresh for every fit. A parameter that a model does not need has a dimension of length zero. The
same `add` draws from the prior, when `prior_draws.py` hands it NumPy in place of PyMC.
"""

from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from mmm_pipeline.arrays import Floats

if TYPE_CHECKING:
    import pymc as pm

type Inputs = dict[str, tuple[tuple[str, ...], Any]]
"""Arrays by name, each with its dimensions."""


class Feature(NamedTuple):
    """A known series with a linear effect on the baseline's transformed scale."""

    name: str
    kind: Literal["baseline", "seasonality", "event", "control", "lever"]
    """How the table `contributions` files its effect."""
    values: Floats
    """Weeks, or series × weeks. Its effect is measured from zero."""
    sd: float = 1.0
    """The prior sd of its coefficient, in standard deviations of the KPI."""


class Equation:
    """The PyMC model being built. Indexing gives an input, a parameter or what an earlier term left."""

    def __init__(self, model: "pm.Model") -> None:
        import pymc.dims
        import pytensor.xtensor

        self.model, self.parts = model, dict[str, Any]()
        self.libraries: tuple[Any, Any] = pymc.dims, pytensor.xtensor.math
        """Distributions, and functions of labelled arrays."""

    def __getitem__(self, name: str) -> Any:
        return self.parts[name] if name in self.parts else self.model[name]

    def __setitem__(self, name: str, value: Any) -> None:
        """Leave a value for later terms, without storing it in the posterior."""
        self.parts[name] = value

    def positive(self, unit: float, least: float = 0.0) -> dict[str, Any]:
        """The option that samples a positive parameter in logs below `unit`, and as itself above.

        `least` cuts off its prior's lower tail.
        """
        from mmm_pipeline.inference.ops import Softplus

        return {"default_transform": Softplus(unit, least)}

    def sheared(self, offset: Any) -> dict[str, Any]:
        """The option that samples a share's log odds plus `offset`, a sum that the data knows better."""
        from mmm_pipeline.inference.ops import Sheared

        return {"default_transform": Sheared(offset)}

    def scatter(self, values: Any, slot: Any, otherwise: float = 0.0) -> Any:
        """A labelled vector of `values` spread over the dimensions of `slot`, which `slots` made."""
        import pytensor.tensor as pt
        from pytensor.xtensor import as_xtensor

        padded = pt.concatenate([np.array([otherwise]), values.values])
        return as_xtensor(padded[slot.values], dims=slot.dims)

    def project(self, rows: Any, matrix: Any) -> Any:
        """The dot product of two labelled matrices over their last dimension. `matrix` is data."""
        from mmm_pipeline.inference.ops import project

        return project(rows, matrix)


def scalars(**values: float) -> Inputs:
    return {name: ((), float(value)) for name, value in values.items()}


def slots(present: Floats) -> Floats:
    """Numbers the true entries from 1, and leaves 0 elsewhere: indices for `Equation.scatter`."""
    return np.where(present, np.cumsum(present).reshape(np.shape(present)), 0)
