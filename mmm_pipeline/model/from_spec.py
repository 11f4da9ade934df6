"""From a spec and its panel to the problem that they pose."""

import pandas as pd

from mmm_pipeline.panel.geos import kpi_by_geo
from mmm_pipeline.spec import MixSpec
from mmm_pipeline.spec.calibration import LiftTest

from .beliefs import translate
from .campaigns import campaigns_by_channel
from .from_panel import mix_data
from .lift import place
from .problem import Problem


def build_problem(
    spec: MixSpec,
    panel: pd.DataFrame,
    tests: dict[str, LiftTest],
    grains: pd.DataFrame | None = None,
) -> Problem:
    """`tests` holds the spec's lift tests, by where each was written. `panel` and `grains` are the tables."""
    data, sizes = mix_data(panel, spec, grains), kpi_by_geo(panel)
    campaigns = campaigns_by_channel(spec.model, data.channels)
    placed = (
        place(test, where, data, sizes, spec.panel, campaigns.get(test.channel, ()))
        for where, test in tests.items()
    )
    return Problem(
        data=data,
        model=spec.model,
        beliefs=translate(spec.calibration.business_priors, data, spec.panel, campaigns),
        tests=tuple(placed),
        seed=spec.seed,
    )
