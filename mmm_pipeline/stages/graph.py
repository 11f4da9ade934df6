"""Every stage, in an order in which they can run."""

from collections.abc import Iterable

from mmm_pipeline.errors import InputError, suggest

from . import delivery, experiments, inputs, model, planning, review
from .declaration import Stage


def _with_upstream(stages: Iterable[Stage]) -> dict[str, Stage]:
    """The stages and all that they need, by name, each after its dependencies."""
    ordered: dict[str, Stage] = {}

    def visit(stage: Stage) -> None:
        if stage.name not in ordered:
            for dep in stage.deps:
                visit(dep)
            ordered[stage.name] = stage

    for stage in stages:
        visit(stage)
    return ordered


STAGES = _with_upstream(
    declared
    for module in (inputs, experiments, model, review, planning, delivery)
    for declared in vars(module).values()
    if isinstance(declared, Stage)
)


def stages_up_to(name: str) -> list[Stage]:
    """The named stage, after every stage that it needs."""
    if name not in STAGES:
        raise InputError(f'There is no asset "{name}". {suggest(name, STAGES)}')
    return list(_with_upstream([STAGES[name]]).values())
