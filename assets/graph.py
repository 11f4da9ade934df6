"""Every asset of the pipeline."""

import dagster as dg

from . import delivery, experiments, inputs, model, planning, review

_FOUND = dg.load_assets_from_modules([inputs, experiments, model, review, planning, delivery])
ASSETS = [asset for asset in _FOUND if isinstance(asset, dg.AssetsDefinition)]
