"""Reading experiments, and the power of those not yet run."""

from typing import TYPE_CHECKING

from mmm_pipeline import experiments, exports, model, planning, review
from mmm_pipeline import panel as panels
from mmm_pipeline.errors import InputError, NotApplicable
from mmm_pipeline.spec import CampaignImpactSpec, GeoLiftSpec, Spec
from mmm_pipeline.store import Version

from .declaration import MIX, Output, stage
from .inputs import panel

if TYPE_CHECKING:
    import pandas as pd

MEASURED = ("kpi", "spend")


@stage("experiments", deps=[panel])
def impact(version: Version) -> Output:
    """The effect of a geo test or a dated change. For a mix model, the geo tests that it names."""
    spec = version.spec
    if isinstance(spec, GeoLiftSpec):
        readout = experiments.read_geo_lift(version.model, spec, _history(version, *MEASURED))
    elif isinstance(spec, CampaignImpactSpec):
        readout = experiments.read_campaign(spec, _history(version, *MEASURED, "control", "lever"))
    else:
        return _named_tests(version)
    version.write_json("impact_measures", readout.measured())
    if readout.lift_entry:
        version.write_lift_entry(readout.lift_entry)
    figures = ["counterfactual", "cumulative_effect", "placebos", "weights", "windows"]
    effect = readout.tables["impact"].query("quantity == 'percent'").iloc[0]
    return Output(readout.tables, {"effect_pct": float(effect["estimate"])}, figures)


@stage("experiments", deps=[panel], templates=MIX)
def tbr_power(version: Version) -> Output:
    """How precise each geo test design would be, from pseudo-experiments on the history."""
    weekly = version.table("panel")
    spec = model.with_unit_shown(version.mix_spec, version.table("reconciliation"))
    spend = weekly.query("role == 'spend'").groupby("geo")["value"].sum() / weekly["week"].nunique()
    try:
        history = _history(version, "kpi")
    except InputError as error:
        raise NotApplicable(str(error)) from None
    for period in spec.model.leave_out:
        history = history.without(period.start, period.end)
    # The precision is stated in money where the KPI has a value, and the study works in the KPI.
    worth = planning.Worth.given(model.unit_value(weekly, spec), spec.model.margin)
    in_kpi = spec.geo_design.target_half_width / worth.per_unit
    design = spec.geo_design.model_copy(update={"target_half_width": in_kpi})
    tables = experiments.tbr_power(history, spend, design, spec.panel, spec.seed)
    best = float(tables["tbr_power"]["detectable_lift_pct"].min())
    return Output(tables, {"best_detectable_lift_pct": best}, ["power"])


def _history(version: Version, *roles: str) -> "experiments.History":
    grains = version.table("grains") if version.has_table("grains") else None  # Not in format 1.
    return experiments.History.of(version.table("panel"), version.table("daily"), grains, roles)


def _named_tests(version: Version) -> Output:
    """Read each geo_lift model that a mix model names as a lift test, from the version's snapshot."""
    if not version.spec.linked_models():
        raise NotApplicable("The spec names no geo_lift model.")
    entries = {}
    for name, spec in version.linked_specs().items():
        assert isinstance(spec, GeoLiftSpec)
        try:
            tables = panels.build_panel(spec, version.files)
            _require_one_currency(
                _currency(spec, tables["reconciliation"]),
                _currency(version.spec, version.table("reconciliation")),
            )
            history = experiments.History.of(
                tables["panel"], tables["daily"], tables["grains"], MEASURED
            )
            readout = experiments.read_geo_lift(name, spec, history)
        except InputError as error:
            raise InputError(f"Lift test {name}: {error}") from None
        if not readout.lift_entry:
            raise InputError(
                f"Lift test {name}: give `test.channel` and `test.spend_delta`, or its spend in "
                "`sources`."
            )
        evidence = review.Evidence(version, measures=readout.measured())
        review.require_sound_test(name, evidence, spec.scorecard.thresholds)
        entries[name] = readout.lift_entry
    version.write_json("lift_entries", entries)
    return Output(facts={"tests": len(entries)})


def _currency(spec: Spec, reconciliation: "pd.DataFrame") -> str | None:
    """The code or sign of a panel's money, if its spec or its files show one."""
    stated = [spec.panel.currency, *(source.currency for source in spec.sources)]
    return next(filter(None, [*stated, *reconciliation["currency"].dropna()]), None)


def _require_one_currency(of_test: str | None, of_model: str | None) -> None:
    """A test's spend and lift go into the model as they are, so both must count the same money."""
    if of_test and of_model and not exports.meanings(of_test) & exports.meanings(of_model):
        raise InputError(
            f"its money is in {of_test}, and this model's in {of_model}. Give both specs the same "
            "`panel.currency`, with `panel.rates` for files in another."
        )
