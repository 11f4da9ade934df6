"""From beliefs to a fitted model and its ROI."""

from dataclasses import replace

from mmm_pipeline import model, results
from mmm_pipeline.store import Project, Version, code_hash
from mmm_pipeline.store.manifest import Fact

from .declaration import MIX, Output, stage
from .experiments import impact
from .inputs import panel
from .posteriors import store_posterior, stored_posterior
from .problems import version_problem


@stage("model", deps=[panel, impact], templates=MIX)
def priors(version: Version) -> Output:
    """Business beliefs as priors, and what the priors say before any fitting."""
    try:
        tables, record = results.preview(version_problem(version))
    except model.UnusableBeliefs as error:
        version.write_json("priors", results.priors_record("error", error.problems))
        raise
    version.write_json("priors", record)
    issues = " ".join(issue["message"] for issue in record["issues"])
    return Output(tables, {"issues": issues or "none"}, ["prior_fan"])


@stage("model", deps=[priors], templates=MIX)
def posterior(version: Version) -> Output:
    """The fitted model, as NetCDF."""
    problem = version_problem(version)
    fingerprint = model.fingerprint(problem, code_hash())
    if twin := _twin(version, fingerprint):
        fitted = stored_posterior(twin)
        fitted = replace(fitted, setup=replace(fitted.setup, problem=problem))
    else:
        fitted = model.fit(problem)
    found = store_posterior(version, fitted).diagnostics
    assert found
    facts: dict[str, Fact] = {
        "r_hat": found.worst("r_hat", "roi", "shape")[0],
        "ess": found.worst("ess_bulk", "roi", "shape")[0],
        "divergence_rate": found.divergence_rate,
        "rounds": found.rounds,
        "problem": found.problem,
        "fingerprint": fingerprint,
        "reused_from": twin.name if twin else None,
    }
    return Output(facts=facts)


def _twin(version: Version, fingerprint: str) -> Version | None:
    """Another version of the model whose draws this one's would equal, and are undamaged."""
    for other in Project.of(version).versions(version.model):
        done = other.manifest.stages.get("posterior")
        same = done and done.facts.get("fingerprint") == fingerprint and other != version
        if same and not other.progress.damaged_files("posterior"):
            return other
    return None


@stage("model", deps=[posterior], templates=MIX)
def roi(version: Version) -> Output:
    """ROI, marginal ROI and cost per outcome, with weekly contributions that add up to the fit."""
    fitted = stored_posterior(version)
    tables = results.result_tables(fitted, version.table("panel"), version.mix_spec)
    figures = ["roi", "fitted", "decomposition", "due_to"]
    figures += ["mediation", "waterfall", "effect_over_time", "frequency"]
    by_channel = tables["roi"].set_index("channel")["roi_mean"].dropna()
    facts = {f"roi: {name}": value for name, value in by_channel.items()}
    return Output(tables, facts | {"grain": "week" if fitted.data.is_weekly else "month"}, figures)
