"""Ways to ask planning questions of one fit under other facts, without fitting again."""

from dataclasses import replace

from mmm_pipeline import planning
from mmm_pipeline.spec.model import ModelSpec
from mmm_pipeline.spec.sources import PanelSpec

PANEL = PanelSpec()


def _with_problem(posterior, **changes):
    problem = replace(posterior.problem, **changes)
    vars(problem)["scales"] = posterior.problem.scales
    return replace(posterior, setup=replace(posterior.setup, problem=problem))


def with_data(posterior, **changes):
    return _with_problem(posterior, data=replace(posterior.data, **changes))


def with_spend(posterior, spend):
    return with_data(posterior, media=replace(posterior.data.media, spend=spend, exposure=spend))


def with_model(posterior, **settings):
    return _with_problem(posterior, model=ModelSpec(**settings))


def plan_file(folder, text):
    (folder / "plan.csv").write_text(text)
    return planning.read_plan({"plan.csv": folder / "plan.csv"})
