"""The experiments of a stored version."""

import pandas as pd

from mmm_pipeline import panel
from mmm_pipeline.errors import InputError, NotApplicable
from mmm_pipeline.spec import CampaignImpactSpec, GeoLiftSpec
from mmm_pipeline.store import Version

from .geo_lift import read_geo_lift
from .history import History
from .power import tbr_power
from .readout import Readout

MEASURED = ("kpi", "spend")


def read_version(version: Version) -> Readout:
    tables = version.table("panel"), version.table("daily")
    if isinstance(version.spec, GeoLiftSpec):
        return read_geo_lift(version.model, version.spec, History.of(*tables, MEASURED))
    from .campaign import read_campaign

    assert isinstance(version.spec, CampaignImpactSpec)
    return read_campaign(version.spec, History.of(*tables, (*MEASURED, "control")))


def linked_readouts(version: Version) -> dict[str, Readout]:
    """The result of each geo_lift model that a mix model names as a lift test."""
    if not version.spec.linked_models():
        raise NotApplicable("The spec names no geo_lift model.")
    readouts = {}
    for name, spec in version.linked_specs().items():
        assert isinstance(spec, GeoLiftSpec)
        try:
            tables = panel.build_panel(spec, version.files)
            readout = read_geo_lift(
                name, spec, History.of(tables["panel"], tables["daily"], MEASURED)
            )
            if not readout.lift_entry:
                raise InputError(
                    "give `test.channel` and `test.spend_delta`, or its spend in `sources`."
                )
        except InputError as error:
            raise InputError(f"Lift test {name}: {error}") from None
        readouts[name] = readout
    return readouts


def study_power(version: Version) -> dict[str, pd.DataFrame]:
    weekly, spec = version.table("panel"), version.mix_spec
    spend = (
        weekly[weekly["role"] == "spend"].groupby("geo")["value"].sum() / weekly["week"].nunique()
    )
    history = History.of(weekly, version.table("daily"), ("kpi",))
    return tbr_power(history, spend, spec.geo_design, spec.panel, spec.seed)
