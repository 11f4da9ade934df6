"""Whether the model can be trusted."""

import json
import warnings

import dagster as dg

from mmm_pipeline import model, review
from mmm_pipeline.errors import NotApplicable
from mmm_pipeline.store import Project, Shelf, Version

from .experiments import impact
from .model import posterior, roi
from .versioned import MIX, MODEL_VERSIONS, Output, versioned_asset


@versioned_asset("review", deps=[roi], templates=MIX)
def validation(version: Version) -> Output:
    """Forecasts of held-out weeks from rolling origins, and measures of fit."""
    problem, fit = model.version_problem(version), model.load_fit(version.posterior_file)
    tables = review.validate(problem, fit, version.table("fitted"), version.mix_spec.review)
    held_out = tables["validation"].query("fold == 'all_folds'").dropna()
    facts = dict(zip(held_out["metric"], held_out["value"], strict=True))
    return Output(tables, facts, ["holdout"] * ("holdout" in tables))


@versioned_asset("review", deps=[posterior], templates=MIX)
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


@versioned_asset("review", deps=[roi], templates=MIX)
def drift(version: Version) -> Output:
    """Why each ROI moved since the live version: the data, the spec, an upgrade or noise."""
    live = Shelf(Project.of(version), version.model).live
    if (
        not live
        or not live.has_table("roi")
        or (table := review.explain_drift(live, version)).empty
    ):
        raise NotApplicable("No earlier version with these channels is live.")
    return Output(
        {"drift": table}, {"largest_move_in_sds": table["change_in_sds"].abs().max()}, ["drift"]
    )


def _check_specs() -> list[dg.AssetCheckSpec]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", dg.PreviewWarning)  # Checks by partition are in preview.
        return [
            dg.AssetCheckSpec(
                name,
                asset="scorecard",
                description=check.measure.__doc__,
                partitions_def=MODEL_VERSIONS,
            )
            for name, check in review.all_checks().items()
        ]


def _check_results(version: Version) -> list[dg.AssetCheckResult]:
    rows = {row["check"]: row for row in version.read_json("scorecard")["checks"]}
    other = {"status": "skipped", "message": "It belongs to another template."}
    return [
        dg.AssetCheckResult(
            check_name=name,
            passed=row["status"] in ("pass", "skipped"),
            severity=dg.AssetCheckSeverity.ERROR
            if row["status"] == "fail"
            else dg.AssetCheckSeverity.WARN,
            description=row["message"],
            metadata={key: value for key, value in row.items() if value is not None},
        )
        for name, row in ((name, rows.get(name, other)) for name in review.all_checks())
    ]


@versioned_asset(
    "review",
    deps=[validation, sensitivity, drift, impact],
    check_specs=_check_specs(),
    check_results=_check_results,
)
def scorecard(version: Version) -> Output:
    """Every check, and the verdict that publishing reads."""
    checks = review.catalogue(version.spec.template)
    table = checks.grade(review.Evidence(version), version.spec.scorecard.thresholds)
    verdict, rows = review.verdict(table), json.loads(table.to_json(orient="records"))
    version.write_json("scorecard", {"format_version": 1, "verdict": verdict, "checks": rows})
    counts = {status: int((table["status"] == status).sum()) for status in ("fail", "review")}
    return Output({"scorecard": table}, {"verdict": verdict, **counts})
