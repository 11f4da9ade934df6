"""What if, what next, and which test is worth its cost."""

from typing import TYPE_CHECKING

from mmm_pipeline import panel, planning
from mmm_pipeline.errors import NotApplicable
from mmm_pipeline.spec import MixSpec
from mmm_pipeline.store import Version
from mmm_pipeline.store.atomic import write_text

from .declaration import MIX, Output, stage
from .experiments import tbr_power
from .model import posterior, roi
from .posteriors import stored_posterior

if TYPE_CHECKING:
    import pandas as pd


@stage("planning", deps=[posterior], templates=MIX)
def response_grid(version: Version) -> Output:
    """Each channel's contribution as its spend is scaled, for what-if sliders."""
    return Output(planning.response_grid(stored_posterior(version)), figures=["response_curves"])


@stage("planning", deps=[posterior], templates=MIX)
def scenarios(version: Version) -> Output:
    """What the KPI would have been under the spec's named scenarios."""
    spec = version.mix_spec
    if not spec.planning.scenarios:
        raise NotApplicable("The spec names no scenario.")
    return Output(planning.what_if(stored_posterior(version), spec.planning.scenarios, spec.panel))


@stage("planning", deps=[roi], templates=MIX)
def forecast(version: Version) -> Output:
    """The KPI in the weeks after the data."""
    spec, settings = version.mix_spec, version.mix_spec.planning.forecast
    planned = planning.read_plan(version.files(settings.file)) if settings.file else None
    fitted = stored_posterior(version)
    # A plan that the data has overtaken must not stop a refresh. `forecast_inputs` shows what is used.
    if planned is not None and planned["end"].max() < fitted.data.next_weeks(1)[0]:
        if settings.policy == "supplied":
            raise NotApplicable(f"The dates in {settings.file} have passed. Add the next weeks.")
        planned = None
    tables = planning.forecast(fitted, settings, spec.panel, planned)
    return Output(tables, {"total": tables["forecast"]["cumulative_mean"].iloc[-1]}, ["forecast"])


@stage("planning", deps=[posterior], templates=MIX)
def budget_plan(version: Version) -> Output:
    """The best spend for the weeks ahead, and its gain over the same weeks a year before."""
    spec = version.mix_spec
    tables = planning.plan_budget(stored_posterior(version), spec.planning.budget, spec.panel)
    shown = ["spend_today", "spend_planned", "gain_mean", "gain_from_moving_mean", "chance_of_gain"]
    return Output(
        tables,
        tables["budget_summary"].iloc[0][shown].to_dict(),
        ["budget", "plan_by_month", "frontier"],
    )


@stage("planning", deps=[posterior, budget_plan, tbr_power], templates=MIX)
def lift_design(version: Version) -> Output:
    """How much each possible test would narrow ROI, and whether it would pay."""
    plan = version.table("media_plan") if version.has_table("media_plan") else None
    tables = next_tests(version, version.mix_spec, plan)
    best = tables["next_tests"].iloc[0]
    if isinstance(best["geo_lift_spec"], str):
        write_text(version.path / "next_test.yaml", best["geo_lift_spec"])
    return Output(
        tables, {"best_test": best["test"], "net_value": best["net_value"]}, ["lift_design"]
    )


def next_tests(
    version: Version, spec: MixSpec, plan: "pd.DataFrame | None"
) -> "dict[str, pd.DataFrame]":
    """The tests that could be run within this `media_plan`, with the version's geo designs."""
    power = version.table("tbr_power") if version.has_table("tbr_power") else None
    sizes = panel.kpi_by_geo(version.table("panel"))
    return planning.rank_tests(stored_posterior(version), spec, power, sizes, plan)
