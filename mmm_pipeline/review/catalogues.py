"""Which checks apply to which template."""

from mmm_pipeline.errors import InputError
from mmm_pipeline.spec.common import Thresholds
from mmm_pipeline.store import Version

from .evidence import Evidence, Measures
from .experiment_checks import CAMPAIGN_IMPACT, GEO_LIFT
from .input_checks import INPUTS
from .mix_checks import MIX as MODEL
from .scorecard import Catalogue, Check

MIX = Catalogue(MODEL | INPUTS)


def catalogue(template: str) -> Catalogue:
    return {"geo_lift": GEO_LIFT, "campaign_impact": CAMPAIGN_IMPACT}.get(template, MIX)


def all_checks() -> dict[str, Check]:
    return MIX | GEO_LIFT | CAMPAIGN_IMPACT


def require_sound_test(version: Version, model: str, measures: Measures) -> None:
    """Refuse a geo_lift model that the version names as a lift test, if it fails its own checks."""
    evidence, overrides = Evidence(version, measures), version.linked_specs()[model].scorecard
    rows = (
        GEO_LIFT[n].grade(evidence, overrides.thresholds.get(n, Thresholds())) for n in measures
    )
    if failed := [row["check"] for row in rows if row["status"] == "fail"]:
        raise InputError(f"Lift test {model}: it fails {', '.join(failed)}. See `mmm run {model}`.")
