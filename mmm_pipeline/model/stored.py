"""A stored version's problem and fit."""

import functools

import pandas as pd

from mmm_pipeline.panel.geos import kpi_by_geo
from mmm_pipeline.spec import MixSpec
from mmm_pipeline.spec.calibration import LiftTest
from mmm_pipeline.store import Version

from .beliefs import translate
from .from_panel import mix_data
from .lift import place
from .lift_entries import gather_tests
from .problem import Problem


def build_problem(spec: MixSpec, panel: pd.DataFrame, tests: dict[str, LiftTest]) -> Problem:
    data = mix_data(panel, spec)
    sizes = kpi_by_geo(panel)
    return Problem(
        data=data,
        model=spec.model,
        beliefs=translate(spec.calibration.business_priors, data, spec.panel),
        tests=tuple(place(test, where, data, sizes, spec.panel) for where, test in tests.items()),
        seed=spec.seed,
    )


def version_tests(version: Version) -> dict[str, LiftTest]:
    entries = version.read_json("lift_entries") if version.spec.linked_models() else {}
    linked = {model: LiftTest.model_validate(entry) for model, entry in entries.items()}
    return gather_tests(version.mix_spec.calibration, version.files, linked)


@functools.lru_cache(maxsize=2)
def version_problem(version: Version) -> Problem:
    return build_problem(version.mix_spec, version.table("panel"), version_tests(version))
