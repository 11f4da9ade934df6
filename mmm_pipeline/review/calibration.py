"""What beliefs and lift tests add to the data, and whether they agree with it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats, summary
from mmm_pipeline.model.fitting import QUICK, fit
from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.model.terms.demand_led import suspicion

OVERRULING_SDS = 1.0


def roi_evidence(posterior: Posterior, prior: Posterior) -> dict[str, pd.DataFrame]:
    """ROI as believed, from the data alone and calibrated; and the data's view of each test."""
    problem, data, used = posterior.problem, posterior.data, posterior.problem.used_tests
    alone = (
        fit(problem.uncalibrated(), replace(QUICK, draws=500))
        if problem.beliefs or used
        else posterior
    )
    believed, suspects = prior.roi, np.array(data.channels)[suspicion(problem) > 0]
    views = {"believed": believed, "data_alone": alone.roi, "calibrated": posterior.roi}
    roi = pd.concat(
        pd.DataFrame(
            {"channel": data.paid_names, "basis": basis, "roi_median": np.median(draws, axis=0)}
            | summary("roi", draws)
            | {"overlap_with_believed": _overlap(draws, believed)}
        )
        for basis, draws in views.items()
    )
    rows = []
    for measured in used:
        assert measured.contrast
        test, implied = measured.test, alone.increment(*measured.contrast)
        distance = (test.kpi_delta - implied.mean()) / np.hypot(test.standard_error, implied.std())
        # Spend that follows demand looks better than it is, so a smaller lift is what a test should find.
        smaller = distance * np.sign(measured.spend_delta) < -OVERRULING_SDS
        overrules = bool(smaller and np.isin(measured.contrast.channels, suspects).any())
        rows.append(
            {"id": test.id, "kpi_delta": test.kpi_delta, "z": distance, "overrules": overrules}
            | summary("implied", implied)
        )
    return {"roi_evidence": roi} | ({"lift_conflict": pd.DataFrame(rows)} if rows else {})


def _overlap(draws: Floats, reference: Floats) -> list[float]:
    """The mass that two distributions share, over twenty bins of equal reference mass."""
    edges = np.quantile(reference, np.linspace(0, 1, 21)[1:-1], axis=0)
    bins = (np.searchsorted(edge, own) for edge, own in zip(edges.T, draws.T, strict=True))
    return [np.minimum(np.bincount(b, minlength=20) / len(b), 0.05).sum() for b in bins]
