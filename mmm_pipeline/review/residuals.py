"""What a fit leaves of the KPI, and what that says about effects that the model does not allow.

Around the posterior's mean, a small change in a channel's effect is linear on the baseline's
transformed scale. So each question here is a generalised least-squares regression.
"""

import functools
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from mmm_pipeline.arrays import Floats
from mmm_pipeline.model.baseline_draws import BaselineDraws
from mmm_pipeline.model.posterior import Posterior

DRAWS = 100
PLAIN_DECAY = 0.35
CUTS = np.linspace(0.15, 0.85, 15)
"""A step is looked for where these shares of a channel's effect have happened."""


@dataclass(frozen=True)
class Residuals:
    posterior: Posterior

    @functools.cached_property
    def _sample(self) -> Posterior:
        return self.posterior.thinned(DRAWS)

    @functools.cached_property
    def _baseline(self) -> BaselineDraws:
        """The mean noise and wander, as one draw."""
        return BaselineDraws(self.posterior.setup, self._sample.draws.mean("draw", keepdims=True))

    @functools.cached_property
    def _slope(self) -> Floats:
        """Draws × series × periods: the rise in the process for a unit of the KPI, at usual demand."""
        sample, data, scales = self._sample, self._sample.data, self._sample.problem.scales
        base = sample.baseline.box_cox.baseline(np.ones(1), scales.log_size)
        kpi = base + sample.apparent(data.media, sample.usual_media_scale) / scales.unit
        kpi = kpi @ data.periods.T / np.exp(scales.period_log_size)
        return sample.baseline.box_cox.slope(np.ones(1), scales.period_log_size, kpi) / scales.unit

    def _regressor(self, weekly: Floats) -> Floats:
        """Draws × series × weeks of KPI, as the mean series × periods of its mark on the process."""
        mark = (weekly @ self._sample.data.periods.T * self._slope).mean(axis=0)
        # Where the KPI was set aside, the mark must not stand out from that of its neighbours.
        index, observed = np.arange(mark.shape[1]), ~self._sample.setup.tuning.set_aside
        return np.array(
            [
                np.interp(index, index[seen], own[seen])
                for own, seen in zip(mark, observed, strict=True)
            ]
        )

    def _effect(self, channel: str, plain: bool = False) -> Floats:
        """A channel's regressor, with its fitted shape or a plain one."""
        sample, data = self._sample, self.posterior.data
        at = data.channels.index(channel)
        response = sample.response(channel, data.weeks, scale=sample.usual_media_scale)
        if plain:
            weights = (1 - PLAIN_DECAY) * PLAIN_DECAY ** np.arange(response.weights.shape[1])
            shapes = {"weights": weights + 0 * response.weights, "slope": np.ones(len(sample))}
            response = replace(response, logistic=False, log_half=0 * response.log_half, **shapes)
        weekly = response.weekly(data.per_series(data.media.exposure[:, at]))
        return self._regressor(np.exp(sample["log_inflation"][:, at, None, None]) * weekly)

    @functools.cached_property
    def _effects(self) -> Floats:
        """Channels × series × periods."""
        return np.array([self._effect(name) for name in self.posterior.data.channels])

    @functools.cached_property
    def _residual(self) -> Floats:
        return self._sample.baseline.residual.mean(axis=0)

    def _z(
        self, candidates: Floats, target: Floats, others: Floats, free: Floats | None = None
    ) -> Floats:
        """Each candidate's coefficient in standard errors, in a regression of `target` on it.

        The `others` may each move by their own size, and those marked `free` by any amount.
        """
        terms = np.concatenate([candidates, others, target[None]])
        flat = terms.reshape(len(terms), -1)
        gram = self._baseline.solve(terms)[0].reshape(flat.shape) @ flat.T
        held = slice(len(candidates), -1)
        prior = np.diag(np.where(np.zeros(len(others), bool) if free is None else free, 1e-6, 1.0))
        left = gram - gram[:, held] @ np.linalg.solve(gram[held, held] + prior, gram[held])
        return left[: len(candidates), -1] / np.sqrt(left.diagonal()[: len(candidates)].clip(1e-12))

    def evidence_for_media(self) -> float:
        """How many standard errors from zero the size of all media's joint effect lies."""
        total = self._effects.sum(axis=0, keepdims=True)
        return float(self._z(total, self._residual + total[0], total[:0])[0])

    def chance_of_negative(self) -> Floats:
        """By channel, the chance that its effect is negative if its size is freed from the prior."""
        chances = []
        for at, name in enumerate(self.posterior.data.channels):
            # A channel pressed against zero takes whichever shape looks least negative, so try a plain one.
            shapes = np.array([self._effects[at], self._effect(name, plain=True)])
            z = self._z(shapes, self._residual + shapes[0], np.delete(self._effects, at, axis=0))
            own, plain = special.ndtr(-z)
            chances.append(own if own < 0.05 else plain)
        return np.array(chances)

    def unexplained_steps(self) -> pd.DataFrame:
        """For each channel and some weeks: `z`, the step in its effect from that week, in standard errors."""
        data, parts = self.posterior.data, []
        starts, index = data.weeks[data.periods.argmax(axis=1)], np.arange(len(data.periods))
        for at, (name, effect) in enumerate(zip(data.channels, self._effects, strict=True)):
            done = effect.sum(axis=0).cumsum() / effect.sum()
            cuts = np.unique(np.searchsorted(done, CUTS))
            cuts = cuts[(cuts > 0) & (done[cuts - 1] > CUTS[0] / 2)]
            steps, own = (
                effect * (index >= cuts[:, None, None]),
                np.arange(len(data.channels)) == at,
            )
            z = self._z(steps, self._residual, self._effects, own)
            parts.append(pd.DataFrame({"channel": name, "week": starts[cuts], "z": z}))
        return pd.concat(parts, ignore_index=True)
