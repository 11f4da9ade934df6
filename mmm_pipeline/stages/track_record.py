"""Scoring what earlier versions published against what then happened."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from mmm_pipeline import report, review
from mmm_pipeline.errors import NotApplicable
from mmm_pipeline.store import DamagedFile, Project, Publisher, TableName, Version
from mmm_pipeline.store.damage import warn

from .declaration import MIX, Output, stage
from .model import roi
from .posteriors import stored_posterior
from .reporting import report_inputs

if TYPE_CHECKING:
    import pandas as pd


@stage("review", deps=[roi], templates=MIX)
def track_record(version: Version) -> Output:
    """The forecasts and plans that were published earlier, against what then happened."""
    forecasts = _published(version, "published_forecasts", _forecast_of)
    if not forecasts:
        raise NotApplicable("No earlier version was published.")
    tables = review.score_forecasts(review.standing(forecasts), version.table("fitted"))
    if plans := _published(version, "published_plans", _plan_of):
        tables |= review.score_plans(review.standing(plans), stored_posterior(version))
    scored = {
        f"{kind}s_scored": len(tables.get(f"{kind}_record", ())) for kind in ("forecast", "plan")
    }
    return Output(tables, scored, ["forecast_record"])


def _forecast_of(version: Version) -> "pd.DataFrame | None":
    if not version.has_table("forecast"):
        return None
    return review.forecast_as_published(
        version.name, version.table("forecast"), version.table("fitted")
    )


def _plan_of(version: Version) -> "pd.DataFrame | None":
    if not (version.has_table("media_plan") and report.plan_is_advised(report_inputs(version))):
        return None
    totals = version.table("budget_summary").iloc[0]
    return review.plan_as_published(version.name, version.table("media_plan"), totals)


def _published(
    version: Version, handed_on: TableName, rows_of: "Callable[[Version], pd.DataFrame | None]"
) -> "list[pd.DataFrame]":
    """The rows of each version that has been live, in the order in which they last went live.

    Those of a pruned version come from the table `handed_on` of the live one.
    """
    project = Project.of(version)
    publisher, found = Publisher(project, version.model), {}
    if (live := publisher.live) and live.has_table(handed_on):
        found = dict(list(live.table(handed_on).groupby("made_by", sort=False)))
    names, stored = publisher.history.published(), project.version_names(version.model)
    for name in set(names).intersection(stored) - {*found, version.name}:
        try:
            if (rows := rows_of(project.version(name))) is not None:
                found[name] = rows
        except DamagedFile as error:
            warn(f"{error.what} Its version is left out of the track record.")
    place = {name: place for place, name in enumerate(names)}
    return [found[name] for name in sorted(found, key=lambda name: place.get(name, -1))]
