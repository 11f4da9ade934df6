"""Each channel's share of the KPI, with a prior that is stated on its ROI.

Paid channels' log ROIs share a learned mean and spread, unless a belief gives a channel its own
log-normal. A pooled channel may also lie far below the rest, so that pooling does not credit one
that does nothing. A channel's campaigns have log ROIs that lie around the channel's.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from mmm_pipeline.arrays import Floats
from mmm_pipeline.model.beliefs import Stated
from mmm_pipeline.model.equation import Equation, Inputs, scalars
from mmm_pipeline.model.problem import Problem

if TYPE_CHECKING:
    from mmm_pipeline.model.setup import Setup

IDLE_DROP, IDLE_SPREAD = 2.75, 1.25
"""How far below the rest a channel that is nearly idle lies, in logs."""
HEAVY_TAILS, NORMAL_TAILS = 4.0, 1_000.0
"""Degrees of freedom of Student's t."""


def typical_share_prior(problem: Problem, spend: float) -> tuple[float, float, float]:
    """Student's t for the log of media's share at the typical ROI: its centre, scale and freedom.

    What is known about shares of the KPI always applies. Where the KPI has a value in money, so
    does what is known about ROI, and the two are weighted by their precision.
    """
    priors, data = problem.priors, problem.data
    if not data.unit_value:
        return np.log(priors.media_share[0]), priors.media_share[1], NORMAL_TAILS
    by_roi = priors.money_roi[0] * spend / (data.unit_value * data.kpi.sum())
    precisions = np.array([priors.media_share[1], priors.money_roi[1]]) ** -2.0
    centre = np.average(np.log([priors.media_share[0], by_roi]), weights=precisions)
    return centre, precisions.sum() ** -0.5, HEAVY_TAILS


def inputs(setup: "Setup") -> Inputs:
    problem, data, priors = setup.problem, setup.problem.data, setup.problem.priors
    # An outlying week's excess is left out, so that it cannot drag the channel's prior along.
    excess = problem.scales.outlying_exposure[: len(data.geos)].clip(1)
    spend = (data.media.spend / excess).sum(axis=(0, 2))
    centre = np.log(np.where(spend > 0, spend / spend.sum(), priors.organic_share[0]))
    own_sd, pooled = np.where(spend > 0, 0.0, priors.organic_share[1]), spend > 0
    parent, parent_sd = np.zeros(len(spend), int), np.zeros(len(problem.campaigns))

    def believed(belief: Stated, at: Any) -> None:
        centre[at] = (
            belief.mu
            + priors.effect_shift * belief.sigma
            + np.log(data.channel_spend[at] / data.kpi.sum())
        )
        pooled[at] = False

    for number, (name, campaigns) in enumerate(problem.campaigns.items()):
        at = np.isin(data.channels, campaigns)
        parent[at], own_sd[at] = number + 1, priors.campaign_spread
        if name in problem.beliefs.roi:
            believed(problem.beliefs.roi[name], at)
            parent_sd[number] = problem.beliefs.roi[name].sigma
            # The belief is about the campaigns' total, which their own spread raises.
            centre[at] -= priors.campaign_spread**2 / 2
    for name in problem.beliefs.roi.keys() - problem.campaigns.keys():
        one = data.channels.index(name)
        believed(problem.beliefs.roi[name], one)
        parent[one], own_sd[one] = 0, problem.beliefs.roi[name].sigma
    mu, sd, freedom = typical_share_prior(problem, spend.sum())
    return {
        "is_pooled": (("channel",), 1.0 * pooled),
        "share_centre": (("channel",), centre + priors.effect_shift * own_sd * (spend == 0)),
        "parent_slot": (("channel",), parent),
        "parent_sd": (("parent",), parent_sd),
        "own_share_sd": (("channel",), own_sd),
        **scalars(typical_mu=mu + priors.effect_shift * sd, typical_sd=sd, typical_nu=freedom),
        **scalars(spread_mu=np.log(priors.roi_spread[0]), spread_sd=priors.roi_spread[1]),
        **scalars(idle_log_odds=special.logit(priors.idle_chance)),
        "share_unit": (("channel",), setup.tuning.share_unit),
    }


def add(equation: Equation) -> None:
    pmd, math = equation.libraries
    typical = pmd.StudentT(
        "log_typical_share", equation["typical_nu"], equation["typical_mu"], equation["typical_sd"]
    )
    spread = pmd.LogNormal(
        "roi_spread", equation["spread_mu"], equation["spread_sd"], **equation.positive(2.0)
    )
    pooled, parent_sd = equation["is_pooled"], equation["parent_sd"]
    parent = pmd.Normal("parent_effect", 0.0, math.where(parent_sd > 0, parent_sd, spread))
    # The data fixes the share that the KPI shows, demand's part included, so that is what is sampled.
    centre = equation["share_centre"] + pooled * typical + equation["log_inflation"]
    centre += equation.scatter(parent, equation["parent_slot"])
    sd = math.where(equation["own_share_sd"] > 0, equation["own_share_sd"], spread)
    unit = equation["share_unit"]
    share = unit * pmd.LogNormal(
        "share_in_units", centre - math.log(unit), sd, **equation.positive(1.0)
    )
    pmd.Deterministic("apparent_share", share)

    # The ratio of the mixture's density to the log-normal's.
    gap, wide = math.log(share) - centre, math.sqrt(sd**2 + IDLE_SPREAD**2)
    log_odds = equation["idle_log_odds"] + math.log(sd / wide)
    log_odds += 0.5 * ((gap / sd) ** 2 - ((gap + IDLE_DROP) / wide) ** 2)
    pmd.Potential("may_be_idle", pooled * math.softplus(log_odds))


def idle_factors(is_pooled: Floats, chance: float, draws: int, rng: np.random.Generator) -> Floats:
    """Draws × channels: what turns draws of the log-normal into draws of the mixture."""
    idle = is_pooled * (rng.random((draws, len(is_pooled))) < chance)
    return np.exp(idle * rng.normal(-IDLE_DROP, IDLE_SPREAD, idle.shape))
