"""A model's YAML file, as frozen pydantic models."""

from .experiments import CampaignImpactSpec, GeoLiftSpec
from .load import TEMPLATES, Spec, parse_spec
from .mix import MixSpec

__all__ = ["TEMPLATES", "CampaignImpactSpec", "GeoLiftSpec", "MixSpec", "Spec", "parse_spec"]
