"""Which checks apply to which template."""

from collections.abc import Mapping

from mmm_pipeline.errors import InputError
from mmm_pipeline.spec.common import Thresholds

from .data_checks import DATA
from .effect_checks import EFFECTS
from .evidence import Evidence
from .experiment_checks import CAMPAIGN_IMPACT, GEO_LIFT
from .fit_checks import FIT
from .input_checks import INPUTS
from .scorecard import Catalogue, Check

MIX = Catalogue(FIT | EFFECTS | DATA | INPUTS)


def catalogue(template: str) -> Catalogue:
    return {"geo_lift": GEO_LIFT, "campaign_impact": CAMPAIGN_IMPACT}.get(template, MIX)


def all_checks() -> dict[str, Check]:
    return MIX | GEO_LIFT | CAMPAIGN_IMPACT


def require_sound_test(
    model: str, evidence: Evidence, thresholds: Mapping[str, Thresholds]
) -> None:
    """Refuse a geo_lift model that is named as a lift test, if its measures fail its own checks."""
    rows = (
        GEO_LIFT[name].grade(evidence, thresholds.get(name, Thresholds()))
        for name in evidence.measures
    )
    if failed := [row["check"] for row in rows if row["status"] == "fail"]:
        raise InputError(f"Lift test {model}: it fails {', '.join(failed)}. See `mmm run {model}`.")
