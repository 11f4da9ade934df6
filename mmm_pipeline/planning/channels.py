"""What a channel's name in a question stands for: itself, or all of its campaigns."""

from mmm_pipeline.errors import InputError, suggest
from mmm_pipeline.model.problem import Problem


def parent(problem: Problem, name: str) -> str:
    """The channel that a campaign is part of. Any other name stands for itself."""
    return problem.model.channel(name).part_of or name


def paid_members(problem: Problem, name: str, where: str) -> list[str]:
    """The columns of spend that a spec means by `name` at `where`."""
    known = {own: [own] for own in problem.data.paid_names} | problem.campaigns
    if name not in known:
        raise InputError(f'{where}: there is no paid channel "{name}". {suggest(name, known)}')
    return known[name]


def paid_channels(problem: Problem) -> dict[str, list[str]]:
    """Each paid channel and its columns of spend, with campaigns under their channel."""
    names = dict.fromkeys(parent(problem, name) for name in problem.data.paid_names)
    return {name: problem.campaigns.get(name, [name]) for name in names}
