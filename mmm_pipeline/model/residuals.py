"""What a fit's media leaves of the KPI, as the integrated-out baseline sees it."""

import numpy as np
from scipy import special

from mmm_pipeline.arrays import Floats

from .baseline import Amplitudes, Baseline
from .posterior import Fit
from .problem import Problem


def unexplained(problem: Problem, fit: Fit, baseline: Baseline) -> tuple[Floats, Amplitudes]:
    """Draws × geos × weeks of the scaled residual, and the amplitudes that go with them."""
    data, draws, (_, shared) = fit.data, fit.baseline, problem.controls
    without_media = (data.kpi - fit.media(data.exposure)) / fit.unit
    residual = without_media - problem.intercept[0]
    local = (data.controls - problem.control_scale[0][..., None])[:, ~shared]
    residual -= np.einsum("dgk,gkt->dgt", draws.control[..., ~shared], local)
    # A freak cell is replaced by the baseline that was drawn for it.
    geos, weeks = fit.tuning.free_cells[:, :2].T.astype(int)
    residual[:, geos, weeks] -= (without_media - fit.base() / fit.unit)[:, geos, weeks]
    size = np.sqrt(baseline.wander_variance)
    sds = draws.noise, draws.wander * size, draws.shared_noise, draws.shared_wander * size
    return residual, Amplitudes(*sds, draws.loading)


def chance_of_negative(problem: Problem, fit: Fit) -> Floats:
    """By channel, the chance that its effect is negative if its size alone is freed from the prior."""
    fit, baseline = fit.thinned(100), problem.baseline(fit.tuning)
    residual, amplitudes = unexplained(problem, fit, baseline)
    chances = []
    for c in range(len(fit.data.channels)):
        effect = fit.response.weekly(c, fit.data.exposure[:, c]) / fit.unit
        pull, _ = baseline.solve(effect, amplitudes)
        information = (pull * effect).sum(axis=(1, 2))
        multiple = 1 + (pull * residual).sum(axis=(1, 2)) / information
        chances.append(special.ndtr(-multiple * np.sqrt(information)).mean())
    return np.array(chances)
