"""Other reasonable priors. Every prior in the model is moved, whether it is a default or was stated."""

from collections.abc import Callable
from typing import Any, NamedTuple

from mmm_pipeline.model.problem import Problem
from mmm_pipeline.model.terms.changing_effect import changing_channels
from mmm_pipeline.model.terms.demand_led import suspicion


class Alternatives(NamedTuple):
    family: str
    changes: dict[str, dict[str, Any]]
    """By the configuration's name, the fields of `Priors` that it replaces."""
    applies: Callable[[Problem], Any] = lambda _: True


ALTERNATIVES = {
    "carryover": Alternatives("transformation", {
        "short_carryover": {"memory_shift": -0.45, "delay": (1.0, 1.45), "shared_delay": 0.7},
        "long_carryover": {"memory_shift": 0.45, "delay": (1.0, 1.15), "shared_delay": 0.9},
    }),
    "saturation": Alternatives("transformation", {
        "early_saturation": {"half_saturation": (0.35, 0.6)},
        "late_saturation": {"half_saturation": (0.7, 0.6), "shared_half": 0.5},
        "flat_curves": {"shared_steepness": (0.52, 0.38)},
        "steep_curves": {"steepness": (20.0, 18.5), "shared_steepness": (0.84, 0.38)},
    }),
    "business_size": Alternatives("transformation", {
        "additive": {"size_power": (1, 2), "demand_power": (1, 2), "box_cox": (2, 1), "steady_share": (1, 3)},
        "multiplicative": {"size_power": (3, 1), "demand_power": (2, 1), "box_cox": (1, 2)},
    }),
    "effect_size": Alternatives("effect_size", {
        "small_effects": {"effect_shift": -0.7},
        "large_effects": {"effect_shift": 0.7},
    }),
    "pooling": Alternatives("effect_size", {
        "alike_channels": {"roi_spread": (0.48, 0.45), "campaign_spread": 0.36},
        "unlike_channels": {"roi_spread": (0.85, 0.45), "campaign_spread": 0.45, "idle_chance": 0.18},
    }),
    "structural_error": Alternatives("effect_size", {
        "doubtful_form": {"structural_error": 0.22, "untimed_error": 0.3},
    }),
    "follows_demand": Alternatives("effect_size", {
        "little_inflation": {"inflation": 0.45},
        "much_inflation": {"inflation": 1.0, "least_suspicion": 0.2},
    }, lambda problem: suspicion(problem).any()),
    "geo_spread": Alternatives("effect_size", {
        "alike_geos": {"geo_spread": (0.2, 0.6), "outcome_spread": (0.65, 0.4)},
        "unlike_geos": {"geo_spread": (0.32, 0.6), "outcome_spread": (1.0, 0.4)},
    }, lambda problem: len(problem.data.series) > 1),
    "change": Alternatives("effect_size", {
        "small_changes": {"step": 0.55, "drift": 0.12},
        "large_changes": {"step": 0.9, "drift": 0.19},
    }, changing_channels),
    "frequency": Alternatives("transformation", {
        "early_frequency": {"frequency_slope": (1.3, 0.5), "frequency_half": 0.9},
        "late_frequency": {"frequency_slope": (2.5, 0.5)},
    }, lambda problem: problem.data.frequency),
    "intercept": Alternatives("baseline", {
        "low_intercept": {"baseline_shift": -0.7},
        "high_intercept": {"baseline_shift": 0.7},
    }),
    "noise": Alternatives("noise", {
        "tight_noise": {"noise": (0.15, 0.7), "wander": 0.6},
        "loose_noise": {"noise": (0.6, 2.5), "wander": 0.27},
    }),
    "controls": Alternatives("control", {
        "tight_controls": {"control": 0.7},
        "loose_controls": {"control": 1.4},
    }, lambda problem: problem.data.control_names or problem.model.events or problem.model.holidays),
}  # fmt: skip
"""By the parameter that they change. Each moves a prior by about half to three quarters of its sd."""
