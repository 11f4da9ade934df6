"""Finding a version whose fit would be the same as another's."""

import hashlib
from dataclasses import replace

import numpy as np

from mmm_pipeline.store import Project, Version, code_hash

from .problem import Problem


def fingerprint(problem: Problem) -> str:
    """The same for two problems if, and only if, fitting them is the same computation."""
    data = problem.data
    forms = [problem.model.response(name) for name in data.channels]
    used = [measured for measured in problem.tests if measured.contrast]
    settings = forms, problem.model.seasonality, replace(problem.beliefs, issues=()), problem.seed
    names = data.geos, data.channels, data.control_names, data.by_outcome, str(data.weeks[0])
    results = [(m.test.kpi_delta, m.test.standard_error) for m in used]
    digest = hashlib.sha256(repr((code_hash(), settings, names, results)).encode())
    arrays = [data.kpi, data.spend, data.exposure, data.controls, data.size]
    for array in [*arrays, *(part for m in used for part in vars(m.contrast).values())]:
        digest.update(np.ascontiguousarray(array).tobytes())
    return digest.hexdigest()[:16]


def twin_of(version: Version, key: str) -> Version | None:
    """Another version of the model whose posterior has this fingerprint."""
    for other in Project.of(version).versions(version.model):
        stage = other.manifest.stages.get("posterior")
        if stage and stage.facts.get("fingerprint") == key:
            return other
    return None
