"""Whether Dagster can schedule a spec's cron line."""

from mmm_pipeline.errors import InputError
from mmm_pipeline.spec.operations import Refresh
from mmm_pipeline.store import Project
from mmm_pipeline.store.refresh_settings import remember_settings, remembered_settings


def check_cron(refresh: Refresh) -> None:
    if refresh.cron is None:
        return
    import dagster as dg  # Not above, since a run with nothing to do has no other need of it.

    try:
        dg.ScheduleDefinition(cron_schedule=refresh.cron, job_name="refresh")
    except dg.DagsterInvalidDefinitionError:
        raise InputError(
            f'refresh.cron: "{refresh.cron}" is not a cron line. Mondays at six is "0 6 * * 1".'
        ) from None


def accept_settings(project: Project, model: str) -> None:
    """Check a spec's `refresh` section if it is new, and keep it for when the spec is broken."""
    if (settings := project.spec(model).refresh) != remembered_settings(project, model):
        check_cron(settings)
        remember_settings(project, model, settings)
