"""Reading experiments, and the power of those not yet run."""

from mmm_pipeline import experiments, review
from mmm_pipeline.spec import CampaignImpactSpec, GeoLiftSpec
from mmm_pipeline.store import Version

from .declaration import MIX, Output, stage
from .inputs import panel


@stage("experiments", deps=[panel])
def impact(version: Version) -> Output:
    """The effect of a geo test or a dated change. For a mix model, the geo tests that it names."""
    if not isinstance(version.spec, GeoLiftSpec | CampaignImpactSpec):
        linked = experiments.linked_readouts(version)
        for name, readout in linked.items():
            review.require_sound_test(version, name, readout.measured())
        version.write_json("lift_entries", {name: r.lift_entry for name, r in linked.items()})
        return Output(facts={"tests": len(linked)})
    readout = experiments.read_version(version)
    version.write_json("impact_measures", readout.measured())
    if readout.lift_entry:
        version.write_lift_entry(readout.lift_entry)
    figures = ["counterfactual", "cumulative_effect", "placebos", "weights", "windows"]
    effect = readout.tables["impact"].query("quantity == 'percent'").iloc[0]
    return Output(readout.tables, {"effect_pct": float(effect["estimate"])}, figures)


@stage("experiments", deps=[panel], templates=MIX)
def tbr_power(version: Version) -> Output:
    """How precise each geo test design would be, from pseudo-experiments on the history."""
    tables = experiments.study_power(version)
    best = float(tables["tbr_power"]["detectable_lift_pct"].min())
    return Output(tables, {"best_detectable_lift_pct": best}, ["power"])
