"""Whether the model can be trusted."""

import json

from mmm_pipeline import model, review
from mmm_pipeline.errors import NotApplicable
from mmm_pipeline.store import Project, Publisher, Version

from .declaration import MIX, Output, stage
from .experiments import impact
from .model import posterior, roi


@stage("review", deps=[roi], templates=MIX)
def validation(version: Version) -> Output:
    """Forecasts of held-out weeks from rolling origins, and measures of fit."""
    problem, fit = model.version_problem(version), model.load_fit(version.posterior_file)
    tables = review.validate(problem, fit, version.table("fitted"), version.mix_spec.review)
    held_out = tables["validation"].query("fold == 'all_folds'").dropna()
    facts = dict(zip(held_out["metric"], held_out["value"], strict=True))
    return Output(tables, facts, ["holdout"] * ("holdout" in tables))


@stage("review", deps=[posterior], templates=MIX)
def sensitivity(version: Version) -> Output:
    """ROI under other priors, without beliefs and tests, and on request under other forms."""
    problem, fit = model.version_problem(version), model.load_fit(version.posterior_file)
    runs, prior = review.sweep_priors(problem, fit), model.draw_priors(problem)
    tables = {"sensitivity_runs": runs, "sensitivity": review.summarise(runs, problem, fit, prior)}
    tables |= review.roi_evidence(problem, fit, prior)
    if version.mix_spec.review.structural:
        tables["structure"] = review.sweep_structure(problem, version.mix_spec)
    return Output(
        tables, {"largest_psi": tables["sensitivity"]["psi"].max()}, ["sensitivity", "evidence"]
    )


@stage("review", deps=[roi], templates=MIX)
def drift(version: Version) -> Output:
    """Why each ROI moved since the live version: the data, the spec, an upgrade or noise."""
    live = Publisher(Project.of(version), version.model).live
    if (
        not live
        or not live.has_table("roi")
        or (table := review.explain_drift(live, version)).empty
    ):
        raise NotApplicable("No earlier version with these channels is live.")
    return Output(
        {"drift": table}, {"largest_move_in_sds": table["change_in_sds"].abs().max()}, ["drift"]
    )


@stage("review", deps=[validation, sensitivity, drift, impact])
def scorecard(version: Version) -> Output:
    """Every check, and the verdict that publishing reads."""
    checks = review.catalogue(version.spec.template)
    table = checks.grade(review.Evidence(version), version.spec.scorecard.thresholds)
    verdict, rows = review.verdict(table), json.loads(table.to_json(orient="records"))
    version.write_json("scorecard", {"format_version": 1, "verdict": verdict, "checks": rows})
    counts = {status: int((table["status"] == status).sum()) for status in ("fail", "review")}
    return Output({"scorecard": table}, {"verdict": verdict, **counts})
