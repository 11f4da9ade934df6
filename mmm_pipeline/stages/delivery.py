"""The report, and the gate between a finished version and BI."""

from mmm_pipeline import report as reports
from mmm_pipeline.store import Project, Publisher, Version
from mmm_pipeline.store.atomic import write_text

from .declaration import Output, stage
from .planning import budget_plan, forecast, lift_design, response_grid, scenarios
from .reporting import report_inputs
from .review import scorecard
from .track_record import track_record


@stage(
    "delivery",
    deps=[scorecard, response_grid, scenarios, forecast, budget_plan, lift_design, track_record],
)
def report(version: Version) -> Output:
    """One self-contained HTML page for decision makers."""
    write_text(version.report_file, reports.report_html(report_inputs(version)))
    return Output(facts={"file": version.report_file.name})


@stage("delivery", deps=[report], once=False)
def published(version: Version) -> Output:
    """The accepted version's tables, where BI reads them. A failed version leaves the last one live."""
    return Output(facts={"held_back": Publisher(Project.of(version), version.model).offer(version)})
