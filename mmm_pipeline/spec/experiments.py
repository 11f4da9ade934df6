"""Experiments to read, and geo tests to design."""

from typing import Literal

from .base import Section
from .common import BaseSpec


class GeoDesign(Section):
    pass


class GeoLiftSpec(BaseSpec):
    template: Literal["geo_lift"]


class CampaignImpactSpec(BaseSpec):
    template: Literal["campaign_impact"]
