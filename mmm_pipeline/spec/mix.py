"""The marketing-mix templates."""

from typing import Literal

from .common import BaseSpec
from .experiments import GeoDesign


class MixSpec(BaseSpec):
    template: Literal["mmm", "mediated_mmm", "multi_kpi_mmm"] = "mmm"
    geo_design: GeoDesign = GeoDesign()
