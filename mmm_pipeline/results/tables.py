"""Every table about the data's weeks that applies to a model."""

import pandas as pd

from mmm_pipeline.model.from_panel import mediators, reported_kpi
from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.model.terms.changing_effect import changing_channels
from mmm_pipeline.spec import MixSpec

from .associations import cross_effects, mediation
from .calendar import calendar
from .decomposition import decomposition
from .due_to import due_to
from .effects import effect_over_time, frequency_table, lever_table
from .periods import roi_by_period
from .roi import lift_table, roi_by_series, roi_table


def result_tables(
    posterior: Posterior, panel: pd.DataFrame, spec: MixSpec
) -> dict[str, pd.DataFrame]:
    data, problem = posterior.data, posterior.problem
    kpi, periods = reported_kpi(panel, data), calendar(data.weeks, spec.report.fiscal_year_start)
    tables = {"roi": roi_table(posterior)} | decomposition(posterior, kpi)
    tables |= roi_by_period(posterior, periods)
    tables |= due_to(posterior, tables["contributions"], kpi, periods)
    if problem.campaigns:
        parents = roi_table(posterior, problem.campaigns)
        tables["roi_by_parent"] = parents.drop(columns=["kind", "part_of"])
    if len(data.series) > 1:
        tables["roi_by_outcome" if data.by_outcome else "roi_by_geo"] = roi_by_series(posterior)
    if problem.tests:
        tables["lift_tests"] = lift_table(posterior)
    if changing_channels(problem):
        tables["effect_over_time"] = effect_over_time(posterior)
    if data.frequency:
        tables["frequency"] = frequency_table(posterior)
    if data.levers:
        tables["levers"] = lever_table(posterior)
    if spec.template == "mediated_mmm":
        tables["mediation"] = mediation(posterior, mediators(panel, data.weeks))
    if spec.model.cross_effects:
        tables["cross_effects"] = cross_effects(posterior)
    return tables
