"""Error rates of the experiment estimators, with the TBR study of Kerman, Wang and Vaver (2017)."""

import itertools
from collections.abc import Callable

import numpy as np
from scipy import signal

from mmm_pipeline import InputError, series_effect, synthetic_control, tbr_effect
from mmm_pipeline.experiments.effects import t_quantile
from mmm_pipeline.experiments.gls import BETWEEN_GROUPS, INDEPENDENT, estimate

from .common import show

GEOS, PRETEST, TEST = 20, 20, 4
rng = np.random.default_rng(0)


def paper_groups(count: int, correlation: float, variation: float, growth: float = 0) -> np.ndarray:
    """Treated and control sums of the paper's simulated geos, as 2 × data sets × weeks."""
    sizes = rng.lognormal(0, 1, (count, GEOS, 1))
    weeks = PRETEST + TEST
    shared = rng.normal(1, variation * np.sqrt(correlation), (count, 1, weeks))
    own = rng.normal(1, variation * np.sqrt(1 - correlation), (count, GEOS, weeks))
    sales = (
        sizes
        / sizes.sum(axis=1, keepdims=True)
        * (shared + own)
        / 2
        * (1 + growth) ** np.arange(weeks)
    )
    return np.array([sales[:, ::2].sum(axis=1), sales[:, 1::2].sum(axis=1)])


def paper_study() -> None:
    rows = {}
    for correlation, variation in itertools.product((0, 0.5, 0.8), (0.15, 0.25, 0.5)):
        y, x = paper_groups(2_000, correlation, variation)
        row = rows[f"correlation {correlation}, variation {variation}"] = {}
        for name, noises in (("classic", INDEPENDENT), ("robust", BETWEEN_GROUPS)):
            found = estimate(
                np.array([np.ones(x.shape), x, y]),
                np.arange(x.shape[1]),
                PRETEST,
                np.ones((1, TEST)),
                noises,
            )
            for level in (0.9, 0.5):
                row[f"{name} {level:.0%}"] = (
                    abs(found.effect) < t_quantile(found.freedom, level) * found.scale
                ).mean()
            row[f"{name} bias² %"] = 100 * found.effect.mean() ** 2 / (found.effect**2).mean()
    show(rows)


def growth_case() -> None:
    rows = {}
    for correlation in (0.5, 0.8):
        effects: dict[str, list] = {"classic": [], "robust": [], "orthogonal": []}
        for y, x in zip(*paper_groups(500, correlation, 0.15, growth=0.005), strict=True):
            try:
                found = {method: tbr_effect(y, x, PRETEST, method=method) for method in effects}
            except InputError:  # TBR-OR refuses a low correlation.
                continue
            for method, effect in found.items():
                effects[method].append(
                    (100 * effect.estimate / y[PRETEST:].sum(), effect.low < 0 < effect.high)
                )
        for method, own in effects.items():
            rows[f"growth, correlation {correlation}, {method}"] = dict(
                zip(("bias, % of KPI", "coverage"), np.mean(own, axis=0), strict=True)
            )
    show(rows)


def noise(kind: str, *shape: int) -> np.ndarray:
    if kind == "slow drift in noise":
        return 0.3 * noise("random walk", *shape) + noise("independent", *shape)
    shocks = rng.normal(size=shape)
    return signal.lfilter(
        [1], [1, -{"independent": 0, "AR(1) 0.6": 0.6, "random walk": 1}[kind]], shocks, axis=0
    )


def false_alarms() -> None:
    methods: dict[str, Callable] = {
        "robust TBR (10%)": lambda g: tbr_effect(g[:, :10].sum(1), g[:, 10:].sum(1), 56),
        "classic TBR (10%)": lambda g: tbr_effect(
            g[:, :10].sum(1), g[:, 10:].sum(1), 56, method="classic"
        ),
        "synthetic control (10%)": lambda g: synthetic_control(g[:, :3].sum(1), g[:, 3:], 56),
        "structural (5%)": lambda g: series_effect(g[:, 0] - g[:, 1], 56, window=14),
    }
    alarms: dict[str, dict] = {name: {} for name in methods}
    widths: dict[str, dict] = {f"{name}, median width": {} for name in methods}
    for kind in ("independent", "AR(1) 0.6", "random walk", "slow drift in noise"):
        panels = [rng.normal(100, 10, (70, 1)) + noise(kind, 70, GEOS) for _ in range(2_000)]
        for name, method in methods.items():
            low, high = np.array([(e.low, e.high) for e in map(method, panels)]).T
            alarms[name][kind] = np.mean((low > 0) | (high < 0))
            widths[f"{name}, median width"][kind] = np.median(high - low)
    show(alarms | widths)


def main() -> None:
    paper_study()
    growth_case()
    false_alarms()
