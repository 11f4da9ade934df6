"""Adstock and saturation as pymc-marketing components, which its curves and plots are drawn from.

Their parameters are worked out from the model's own, whose priors are in `mmm.model`. So they have
no priors themselves, and `Flat` says no more than their dimensions.
"""

from typing import Any

import numpy as np
from pymc_extras.prior import Prior
from pymc_marketing.mmm import AdstockTransformation, SaturationTransformation
from pymc_marketing.mmm.transformers import batched_convolution, hill_function, logistic_saturation
from pytensor.xtensor import as_xtensor, math

from mmm_pipeline.model.curves import LOG_3


class FittedAdstock(AdstockTransformation):
    """Each channel's lag weights, which sum to 1."""

    default_priors = {"weights": Prior("Flat", dims=("channel", "lag"))}

    def function(self, x: Any, weights: Any, *, dim: str) -> Any:
        return batched_convolution(x, weights, dim=dim, kernel_dim="lag", mode=self.mode)


class FittedSaturation(SaturationTransformation):
    """The Hill or logistic curve that reaches half of `beta` at `kappa`, summed over any results."""

    default_priors = {
        "beta": Prior("Flat"),
        "kappa": Prior("Flat"),
        "slope": Prior("Flat", dims="channel"),
        "is_logistic": 0.0,
    }

    def function(
        self, x: Any, beta: Any, kappa: Any, slope: Any, is_logistic: Any, *, dim: str | None = None
    ) -> Any:
        kpi = beta * curve(x / kappa, slope, is_logistic)
        return kpi.sum("outcome") if "outcome" in kpi.dims else kpi


def curve(ratio: Any, slope: Any, is_logistic: Any) -> Any:
    """From 0 to 1, for adstocked exposure over half-saturation. `is_logistic` is an array by channel."""
    hill = hill_function(ratio, slope, 1.0)
    if not np.any(is_logistic):
        return hill
    chosen = as_xtensor(np.asarray(is_logistic, bool), dims=("channel",))
    return math.where(chosen, logistic_saturation(ratio, LOG_3), hill)
