"""From beliefs to a fitted model and its ROI."""

import shutil

from mmm_pipeline import model
from mmm_pipeline.store import Version, replacing

from .declaration import MIX, Output, stage
from .experiments import impact
from .inputs import panel


@stage("model", deps=[panel, impact], templates=MIX)
def priors(version: Version) -> Output:
    """Business beliefs as priors, and what the priors say before any fitting."""
    try:
        tables, record = model.preview(model.version_problem(version))
    except model.UnusableBeliefs as error:
        version.write_json("priors", model.priors_record("error", error.problems))
        raise
    version.write_json("priors", record)
    issues = " ".join(issue["message"] for issue in record["issues"])
    return Output(tables, {"issues": issues or "none"}, ["prior_fan"])


@stage("model", deps=[priors], templates=MIX)
def posterior(version: Version) -> Output:
    """The fitted pymc-marketing MMM, as NetCDF."""
    problem = model.version_problem(version)
    fingerprint = model.fingerprint(problem)
    if twin := model.twin_of(version, fingerprint):
        with replacing(version.posterior_file) as draft:
            shutil.copyfile(twin.posterior_file, draft)
    else:
        model.save_fit(model.fit(problem), version.posterior_file)
    found = model.load_fit(version.posterior_file).diagnostics
    facts = {key: found[key] for key in ("r_hat", "ess", "divergence_rate", "rounds", "problem")}
    return Output(
        facts=facts | {"fingerprint": fingerprint, "reused_from": twin.name if twin else None}
    )


@stage("model", deps=[posterior], templates=MIX)
def roi(version: Version) -> Output:
    """ROI, marginal ROI and cost per outcome, with weekly contributions that add up to the fit."""
    fit, problem = model.load_fit(version.posterior_file), model.version_problem(version)
    tables = model.result_tables(problem, fit, version.table("panel"), version.mix_spec)
    extra = {"mediation": "mediation", "roi_by_outcome": "waterfall"}
    figures = ["roi", "fitted", "decomposition", *(extra[t] for t in tables if t in extra)]
    by_channel = tables["roi"].set_index("channel")["roi_mean"]
    return Output(tables, {f"roi: {name}": value for name, value in by_channel.items()}, figures)
