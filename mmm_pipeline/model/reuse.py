"""Telling when two problems would be fitted by the same computation."""

import hashlib

import numpy as np

from .build import model_inputs
from .problem import Problem
from .setup import Setup


def fingerprint(problem: Problem, code: str) -> str:
    """The same for two problems if, and only if, this `code` would give them the same draws."""
    setup, data = Setup.untuned(problem), problem.data
    digest = hashlib.sha256(repr((code, problem.seed, data.series, data.channels)).encode())
    inputs = (array.values for array in model_inputs(setup).values())
    for array in (data.kpi, setup.design.values, setup.design.feature_sd, *inputs):
        digest.update(np.ascontiguousarray(array).tobytes())
    return digest.hexdigest()[:16]
