"""The report, and the gate between a finished version and BI."""

from typing import Any

import dagster as dg

from mmm_pipeline import report as reports
from mmm_pipeline.store import Shelf, Stage, Version

from .planning import budget_plan, forecast, lift_design, response_grid, scenarios
from .review import scorecard
from .versioned import CAUSE, MODEL_VERSIONS, Output, ProjectResource, opened, versioned_asset


@versioned_asset(
    "delivery", deps=[scorecard, response_grid, scenarios, forecast, budget_plan, lift_design]
)
def report(version: Version) -> Output:
    """One self-contained HTML page for decision makers."""
    reports.write_report(version)
    return Output(facts={"file": version.report_file.name})


@dg.asset(group_name="delivery", deps=[report], partitions_def=MODEL_VERSIONS)
def published(
    context: dg.AssetExecutionContext, project: ProjectResource
) -> dg.MaterializeResult[Any]:
    """The accepted version's tables, where BI reads them. A failed version leaves the last one live."""
    with opened(context, project) as version:
        shelf = Shelf(project.open(), version.model)
        held_back = shelf.offer(version)
        version.record("published", Stage(seconds=0))
        if held_back and version.verdict == "fail":
            failed = [
                row for row in version.read_json("scorecard")["checks"] if row["status"] == "fail"
            ]
            reasons = " ".join(
                f"{row['message']} {row['action']} ({row['check']})" for row in failed
            )
            raise dg.Failure(
                f"{version.name} is withheld. {reasons}", {CAUSE: "withheld"}, allow_retries=False
            )
        metadata = {
            "live": shelf.release.get("version"),
            "folder": dg.MetadataValue.path(shelf.folder),
        }
        return dg.MaterializeResult(
            metadata=metadata | ({"skipped": held_back} if held_back else {})
        )
