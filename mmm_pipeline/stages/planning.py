"""What if, what next, and which test is worth its cost."""

from mmm_pipeline import panel, planning
from mmm_pipeline.errors import NotApplicable
from mmm_pipeline.store import Version

from .declaration import MIX, Output, stage
from .experiments import tbr_power
from .model import posterior, roi
from .posteriors import stored_posterior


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
    tables = planning.forecast(stored_posterior(version), settings, spec.panel, planned)
    return Output(tables, {"total": tables["forecast"]["cumulative_mean"].iloc[-1]}, ["forecast"])


@stage("planning", deps=[posterior], templates=MIX)
def budget_plan(version: Version) -> Output:
    """The best spend within the bounds, and its gain over today's."""
    spec = version.mix_spec
    tables = planning.plan_budget(stored_posterior(version), spec.planning.budget, spec.panel)
    facts = tables["budget_summary"].iloc[0][["gain_mean", "chance_of_gain"]].to_dict()
    return Output(tables, facts, ["budget"])


@stage("planning", deps=[posterior, tbr_power], templates=MIX)
def lift_design(version: Version) -> Output:
    """How much each possible test would narrow ROI, and whether it would pay."""
    power = version.table("tbr_power") if version.has_table("tbr_power") else None
    sizes = panel.kpi_by_geo(version.table("panel"))
    tables = planning.rank_tests(stored_posterior(version), version.mix_spec, power, sizes)
    best = tables["next_tests"].iloc[0]
    return Output(
        tables, {"best_test": best["test"], "net_value": best["net_value"]}, ["lift_design"]
    )
