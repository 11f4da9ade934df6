"""Whether Dagster can schedule a spec's cron line."""

import dagster as dg

from mmm_pipeline.errors import InputError
from mmm_pipeline.spec.operations import Refresh


def check_cron(refresh: Refresh) -> None:
    if refresh.cron is None:
        return
    try:
        dg.ScheduleDefinition(cron_schedule=refresh.cron, job_name="refresh")
    except dg.DagsterInvalidDefinitionError:
        raise InputError(
            f'refresh.cron: "{refresh.cron}" is not a cron line. Mondays at six is "0 6 * * 1".'
        ) from None
