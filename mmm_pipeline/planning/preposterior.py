"""What a test would teach, before it is run (Raiffa and Schlaifer 1961).

Results are simulated from the posterior, and the draws are reweighted by each with PSIS.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from mmm_pipeline.arrays import Floats, evenly
from mmm_pipeline.inference.reweighting import MAX_PARETO_K, effective_draws, smoothed_weights

RESULTS = 1_000
NODES = 41
MIN_EFFECTIVE = 50


@dataclass(frozen=True)
class Update:
    """The posterior after each of NODES results, which span the simulated ones.

    A result is one number and the posterior changes smoothly with it, so the rest are interpolated.
    """

    lift: Floats
    se: float
    results: Floats
    nodes: Floats
    weights: Floats
    """Nodes × draws."""
    pareto_k: Floats
    leftover: Floats
    """By node, the precision that the weights do not carry. It is applied by regression."""

    def mean(self, draws: Floats) -> Floats:
        """The mean of draws × quantities after each node's result."""
        mean, gap, gain, _ = self._regression(draws)
        return mean + gain * gap

    def moments(self, draws: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of draws × quantities after each node's result."""
        centre = draws.mean(axis=0)
        draws = draws - centre
        mean, gap, gain, covariance = self._regression(draws)
        variance = self.weights @ draws**2 - mean**2 - gain * covariance
        return centre + mean + gain * gap, variance.clip(0)

    def _regression(self, draws: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """A Kalman step on the weighted draws: mean, surprise, gain and covariance with the lift."""
        expected = self.weights @ self.lift
        apart = self.lift - expected[:, None]
        covariance = (self.weights * apart) @ draws
        spread = (self.weights * apart**2).sum(axis=1)
        gain = covariance * (self.leftover / (1 + self.leftover * spread))[:, None]
        return self.weights @ draws, (self.nodes - expected)[:, None], gain, covariance

    def by_result(self, at_nodes: Floats) -> Floats:
        """Nodes × quantities as results × quantities."""
        return np.column_stack([np.interp(self.results, self.nodes, each) for each in at_nodes.T])

    def typical(self, draws: Floats) -> Floats:
        """The 3% and 97% quantiles and the mean after the median result, as 3 × quantities."""
        node = len(self.nodes) // 2
        gain = self._regression(draws)[2][node]
        noise = np.random.default_rng(0).normal(size=len(draws)) / np.sqrt(self.leftover[node] or 1)
        moved = draws + np.outer(self.nodes[node] - self.lift - noise, gain)
        weights = self.weights[node]
        ends = np.quantile(moved, [0.03, 0.97], axis=0, weights=weights, method="inverted_cdf")
        return np.vstack([ends, weights @ moved])

    @property
    def information_gain(self) -> float:
        """In nats: the result's entropy less that of its noise alone."""
        noise = self.se * np.random.default_rng(0).standard_normal((4, len(self.lift)))
        entropies = stats.differential_entropy([(self.lift + noise).ravel(), noise.ravel()], axis=1)
        return max(entropies[0] - entropies[1], 0.0)


def simulate_test(lift: Floats, se: float, seed: int = 0) -> Update:
    """The updates that a test of this implied lift, by draw, and standard error would make.

    Where a result would leave too few draws with weight, its likelihood is split into a wider
    normal, applied by weights, and the rest, applied by local regression (Beaumont et al. 2002).
    """
    rng = np.random.default_rng(seed)
    results = np.sort(rng.choice(lift, RESULTS) + se * rng.standard_normal(RESULTS))
    nodes = results[evenly(RESULTS, NODES)]
    squares = (nodes[:, None] - lift) ** 2
    weights, pareto_k = smoothed_weights(-0.5 * squares / se**2)
    effective = effective_draws(weights)
    # With weights this even, k describes a tail that does not matter.
    shaky = (effective < MIN_EFFECTIVE) | ((pareto_k > MAX_PARETO_K) & (effective < len(lift) / 4))
    nearest = min(2 * MIN_EFFECTIVE, len(lift) - 1)
    variance = np.full(len(nodes), float(se) ** 2)
    variance[shaky] = np.maximum(np.partition(squares[shaky], nearest)[:, nearest] / 2, se**2)
    wider = np.exp(-0.5 * squares[shaky] / variance[shaky, None])
    weights[shaky] = wider / wider.sum(axis=1, keepdims=True)
    return Update(lift, se, results, nodes, weights, pareto_k, 1 / se**2 - 1 / variance)


def narrowing(update: Update, roi: Floats, channels: list[str]) -> pd.DataFrame:
    """Each channel's ROI spread before and after the test, from draws × channels."""
    before, after = roi.std(axis=0), update.by_result(np.sqrt(update.moments(roi)[1]))
    low, high = np.quantile(after, [0.03, 0.97], axis=0)
    forest = {"before": (*np.quantile(roi, [0.03, 0.97], axis=0), roi.mean(axis=0))}
    forest["typical"] = tuple(update.typical(roi))
    return pd.DataFrame(
        {
            "channel": channels,
            "sd_before": before,
            "sd_after": after.mean(axis=0),
            "sd_after_q03": low,
            "sd_after_q97": high,
            "reduction_pct": 100 * (1 - after.mean(axis=0) / before),
            "pareto_k": update.pareto_k.max(),
            "adjusted_share": update.by_result(update.leftover[:, None] > 0).mean(),
            **{
                f"roi_{when}_{part}": values
                for when, parts in forest.items()
                for part, values in zip(("q03", "q97", "mean"), parts, strict=True)
            },
        }
    )
