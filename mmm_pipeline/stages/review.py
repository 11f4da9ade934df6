"""Whether the model can be trusted."""

import json

from mmm_pipeline import model, review
from mmm_pipeline.errors import InputError, NotApplicable
from mmm_pipeline.store import Project, Publisher, Version
from mmm_pipeline.store.manifest import Fact

from .declaration import COULD_NOT_RUN, MIX, Output, stage
from .experiments import impact
from .model import posterior, roi
from .posteriors import stored_posterior
from .problems import drift_between

NO_STRUCTURE = "structure_not_run"


@stage("review", deps=[roi], templates=MIX)
def validation(version: Version) -> Output:
    """Forecasts of held-out weeks from rolling origins, and measures of fit."""
    tables = review.validate(
        stored_posterior(version), version.table("fitted"), version.mix_spec.review
    )
    held_out = tables["validation"].query("fold == 'all_folds'").dropna()
    facts = dict(zip(held_out["metric"], held_out["value"], strict=True))
    return Output(tables, facts, ["holdout"] * ("holdout" in tables))


@stage("review", deps=[posterior], templates=MIX)
def sensitivity(version: Version) -> Output:
    """ROI under other priors, without beliefs and tests, and on request under other forms."""
    fitted = stored_posterior(version)
    runs, prior = review.sweep_priors(fitted), model.draw_prior(fitted.problem)
    tables = {"sensitivity_runs": runs, "sensitivity": review.summarise(runs, fitted, prior)}
    tables |= review.roi_evidence(fitted, prior)
    facts: dict[str, Fact] = {"largest_psi": tables["sensitivity"]["psi"].max()}
    if version.mix_spec.review.structural:
        try:
            tables["structure"] = review.sweep_structure(fitted.problem, version.mix_spec)
        except (InputError, NotApplicable) as reason:
            facts[NO_STRUCTURE] = str(reason)
    return Output(tables, facts, ["sensitivity", "evidence"])


@stage("review", deps=[roi], templates=MIX)
def drift(version: Version) -> Output:
    """Why each ROI moved since the live version: the data, the spec, an upgrade or noise."""
    live = Publisher(Project.of(version), version.model).live
    if not live or not live.has_table("roi") or (table := drift_between(live, version)).empty:
        raise NotApplicable("No earlier version with these channels is live.")
    return Output(
        {"drift": table}, {"largest_move_in_sds": table["change_in_sds"].abs().max()}, ["drift"]
    )


@stage("review", deps=[validation, sensitivity, drift, impact])
def scorecard(version: Version) -> Output:
    """Every check, and the verdict that publishing reads."""
    checks = review.catalogue(version.spec.template)
    table = checks.grade(evidence_of(version), version.spec.scorecard.thresholds)
    verdict, rows = review.verdict(table), json.loads(table.to_json(orient="records"))
    version.write_json("scorecard", {"format_version": 1, "verdict": verdict, "checks": rows})
    counts = {
        status: int((table["status"] == status).sum()) for status in ("fail", "review", "error")
    }
    return Output({"scorecard": table}, {"verdict": verdict, **counts})


def evidence_of(version: Version) -> "review.Evidence":
    """What the version's checks may look at."""
    live, is_mix = Publisher(Project.of(version), version.model).live, version.spec.template in MIX
    records, not_made = version.manifest.stages, {}
    if (swept := records.get("sensitivity")) and NO_STRUCTURE in swept.facts:
        not_made["structure"] = str(swept.facts[NO_STRUCTURE])
    if (compared := records.get("drift")) and (compared.skipped or "").startswith(COULD_NOT_RUN):
        not_made["drift"] = str(compared.skipped).removeprefix(COULD_NOT_RUN)
    return review.Evidence(
        version,
        live=live if live and live != version and live.has_table("panel") else None,
        load_posterior=lambda: stored_posterior(version),
        measures={} if is_mix else version.read_json("impact_measures"),
        not_made=not_made,
    )
