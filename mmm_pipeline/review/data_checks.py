"""Whether the data is enough to learn a mix model from."""

import numpy as np
import pandas as pd

from mmm_pipeline.errors import NotApplicable
from mmm_pipeline.timeseries.kernels import YEAR

from .evidence import Evidence
from .fit_checks import SIMPLIFY
from .scorecard import Catalogue, Result

DATA = Catalogue()


@DATA.check(
    review=10, fail=None, good="Each channel's spend moves in its own way.",
    bad="Some channels move together, so the data can barely tell them apart.", action=SIMPLIFY,
)  # fmt: skip
def collinearity(e: Evidence) -> Result:
    """The largest variance inflation factor of a channel's exposure, within geos."""
    data = e.posterior.data
    if len(data.channels) < 2:
        raise NotApplicable("There is only one channel.")
    per_head = data.media.exposure / data.geo_size[:, None, None]
    series = np.hstack(per_head - per_head.mean(axis=2, keepdims=True))
    inflation = np.diag(np.linalg.inv(np.corrcoef(series) + 1e-9 * np.eye(len(series))))
    return e.worst(pd.DataFrame({"channel": data.channels, "vif": inflation}), "vif", "The factor")


@DATA.check(
    review=0.1, fail=None, low_is_bad=True, good="Every channel's spend varies enough to learn from.",
    bad="A channel's spend barely varies.", action="Vary it on purpose, or run a lift test on it.",
)  # fmt: skip
def spend_cv_min(e: Evidence) -> Result:
    """The smallest coefficient of variation of a channel's weekly spend."""
    data = e.posterior.data
    spend = data.media.spend[:, data.paid]
    variation = spend.std(axis=2).sum(axis=0) / spend.mean(axis=2).sum(axis=0)
    return variation.min(), f"It is lowest for {data.paid_names[variation.argmin()]}."


@DATA.check(
    review=2, fail=0.75, low_is_bad=True, good="There is enough history to see the seasons.",
    bad="There is too little history to tell the seasons from media.", action="Download more weeks.",
)  # fmt: skip
def history_years(e: Evidence) -> Result:
    """The window's length in years of 52 weeks."""
    weeks = len(e.posterior.data.weeks)
    return weeks / YEAR, f"The window has {weeks} weeks."


@DATA.check(
    review=0.1, fail=None, good="The model learns from nearly every week.",
    bad="Many weeks were set aside as outliers.",
    action="Name their cause in `model.events`, as a lever or control, or in `model.leave_out`.",
)  # fmt: skip
def outlier_share(e: Evidence) -> Result:
    """The share of the KPI's values that were set aside, not counting those before a launch."""
    data, aside = e.posterior.data, e.posterior.setup.tuning.set_aside
    aside = aside & (e.posterior.problem.scales.dormant @ data.periods.T <= 0.5)
    return aside.mean(), f"{aside.sum()} of {aside.size:,} were set aside."


@DATA.check(
    review=0.05, fail=0.5, good="The data is complete.",
    bad="Much of the KPI is missing from the files.", action="Fill the gaps, or shorten the window.",
)  # fmt: skip
def missing_fraction(e: Evidence) -> Result:
    """The share of the KPI's days that the files leave out or leave empty."""
    found = e.table("data_checks").query("check == 'missing'")
    return found["value"].sum(), " ".join(found["message"]) or "No day is missing."
