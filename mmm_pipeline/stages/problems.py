"""The problem that a version's spec, panel and lift tests pose."""

import functools
from typing import TYPE_CHECKING

from mmm_pipeline import model, review
from mmm_pipeline.spec.calibration import LiftTest
from mmm_pipeline.store import Version, code_hash

if TYPE_CHECKING:
    import pandas as pd

    from mmm_pipeline.model import Problem
    from mmm_pipeline.review.evidence import Results


def _problem(version: Version, dated_as: "Results", panel: "pd.DataFrame") -> "Problem":
    entries = version.read_json("lift_entries") if version.spec.linked_models() else {}
    linked = {name: LiftTest.model_validate(entry) for name, entry in entries.items()}
    tests = model.gather_tests(version.mix_spec.calibration, version.files, linked)
    grains = dated_as.table("grains") if dated_as.has_table("grains") else None
    spec = model.with_unit_shown(version.mix_spec, version.table("reconciliation"))
    return model.build_problem(spec, panel, tests, grains)


@functools.lru_cache(maxsize=2)
def version_problem(version: Version) -> "Problem":
    return _problem(version, version, version.table("panel"))


def drift_between(old: Version, new: Version) -> "pd.DataFrame":
    """Why each ROI moved from one version to another, which may take refits of their problems."""

    def compared(version: Version) -> review.Compared:
        files, release = version.manifest.data_hash, version.manifest.code_hash
        return review.Compared(
            version, files, release, release == code_hash(), functools.partial(_problem, version)
        )

    return review.explain_drift(compared(old), compared(new))
