"""Every asset of the pipeline."""

import dagster as dg

from . import delivery, experiments, inputs, model, planning, review

ASSETS = dg.load_assets_from_modules([inputs, experiments, model, review, planning, delivery])
