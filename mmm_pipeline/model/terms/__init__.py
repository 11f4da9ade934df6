"""What the KPI is made of. `model/equation.py` says what a term is."""

from . import (
    adstock,
    baseline,
    business_size,
    changing_effect,
    controls,
    demand_led,
    events,
    frequency,
    geo_effects,
    levers,
    media,
    roi,
    saturation,
    structural_error,
    tested_weeks,
)

TERMS = (
    business_size,
    adstock,
    saturation,
    demand_led,
    structural_error,
    roi,
    baseline,
    geo_effects,
    frequency,
    changing_effect,
    media,
    events,
    levers,
    tested_weeks,
    controls,
)
"""In the order in which they are added: a term may use what those before it have left."""
