"""What a fit's media leaves of the KPI, as the integrated-out baseline sees it."""

from dataclasses import replace

import numpy as np
from scipy import special

from mmm_pipeline.arrays import Floats

from .baseline import Amplitudes, Baseline
from .compiled.curves import GEOMETRIC, MICHAELIS_MENTEN
from .posterior import Fit
from .problem import Problem

PLAIN_SHAPE = (0.35, 0.0, 1.0, 0.0)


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
    shapes = np.broadcast_to(PLAIN_SHAPE, fit.response.shapes.shape)
    forms = np.tile([GEOMETRIC, MICHAELIS_MENTEN, 13.0], (len(fit.data.channels), 1))
    plain = replace(fit.response, forms=forms, shapes=shapes, half=np.ones_like(fit.response.half))

    def chance(curve: Floats, target: Floats) -> float:
        pull, _ = baseline.solve(curve, amplitudes)
        score = (pull * target).sum(axis=(1, 2)) / np.sqrt((pull * curve).sum(axis=(1, 2)))
        return special.ndtr(-score).mean()

    chances = []
    for c, exposure in enumerate(fit.data.exposure.swapaxes(0, 1)):
        effect = fit.response.weekly(c, exposure) / fit.unit
        own = chance(effect, residual + effect)
        # A channel pressed against zero takes whichever shape looks least negative.
        chances.append(
            own if own < 0.05 else chance(plain.weekly(c, exposure) / fit.unit, residual + effect)
        )
    return np.array(chances)
