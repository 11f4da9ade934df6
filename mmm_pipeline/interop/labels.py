"""A posterior's draws as ArviZ expects them: by chain and draw, with names along each dimension."""

from typing import Any

import numpy as np
import xarray as xr

from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.model.terms.changing_effect import changing_channels


def labels(posterior: Posterior) -> dict[str, Any]:
    """The labels of each dimension that has any. A period is named for its first week."""
    problem, data, design = posterior.problem, posterior.data, posterior.setup.design
    first_channels = np.unique(problem.shapes[1], return_index=True)[1]
    shaped = (data.channels[at] for at in first_channels)
    return {
        "series": list(data.series),
        "geo": list(data.geos),
        "channel": list(data.channels),
        "control": list(data.control_names),
        "week": data.weeks,
        "period": data.weeks[(data.periods > 0).argmax(axis=1)],
        "shape": [problem.model.channel(name).part_of or name for name in shaped],
        "parent": list(problem.campaigns),
        "changing_channel": changing_channels(problem),
        "reach_channel": data.reach_channels,
        "local_feature": [design.features[at].name for at in np.flatnonzero(~design.is_common)],
        "kernel": list(design.kernels),
    }


def by_chain(posterior: Posterior) -> xr.Dataset:
    """The draws with `chain` and `draw` as their first dimensions. A selection is one chain."""
    chains = len(posterior.chains.diverging) if posterior.chains else 1
    lead = chains, len(posterior) // chains
    return xr.Dataset(
        {
            name: (("chain", *array.dims), array.values.reshape(*lead, *array.shape[1:]))
            for name, array in posterior.draws.variables.items()
        },
        {"chain": np.arange(lead[0]), "draw": np.arange(lead[1])},
    )


def labelled_draws(posterior: Posterior) -> xr.Dataset:
    """The draws of every parameter that this model has, by chain and with labels."""
    draws = by_chain(posterior)
    draws = draws.drop_vars([name for name, array in draws.items() if not array.size])
    return draws.assign_coords({d: own for d, own in labels(posterior).items() if d in draws.dims})
