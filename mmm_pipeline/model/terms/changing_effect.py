"""Effects that change: a step on each of `changes_on`, and a random walk for a channel that `drifts`.

The log of the channel's effect is a sum of steps, and of ramps a quarter long. After the data it
stays where it ended, so plans use today's effect. Campaigns change together with their channel.
"""

from typing import TYPE_CHECKING

import numpy as np

from mmm_pipeline.arrays import Floats
from mmm_pipeline.model.equation import Equation, Inputs, slots
from mmm_pipeline.model.problem import Problem

if TYPE_CHECKING:
    from mmm_pipeline.model.setup import Setup

QUARTER = 13


def changes(problem: Problem) -> dict[str, Floats]:
    """For each name in `model.channels` that changes: changes × weeks, each scaled by its prior sd."""
    weeks, priors, found = problem.data.weeks, problem.priors, {}
    days, index = (weeks - weeks[0]).days.to_numpy(), np.arange(len(weeks))
    for name, own in problem.model.channels.items():
        starts = [(day - weeks[0].date()).days for day in own.changes_on]
        rows = [priors.step * np.clip((days + 7 - start) / 7, 0, 1) for start in starts]
        if own.drifts:
            rows += [
                priors.drift * np.clip((index - at) / QUARTER, 0, 1) for at in index[:-1:QUARTER]
            ]
        if rows:
            found[name] = np.array(rows) - np.mean(rows, axis=1, keepdims=True)
    return found


def changing_channels(problem: Problem) -> list[str]:
    """Those whose effect may change, in the order of the draws of `log_gain`."""
    model = problem.model
    stated = {name for name, own in model.channels.items() if own.changes_on or own.drifts}
    return [name for name in problem.data.channels if {name, model.channel(name).part_of} & stated]


def inputs(setup: "Setup") -> Inputs:
    problem = setup.problem
    found, changing = changes(problem), changing_channels(problem)
    owners = np.repeat(list(found), [len(rows) for rows in found.values()])
    applies = [
        np.isin(owners, [name, problem.model.channel(name).part_of or name]) for name in changing
    ]
    return {
        "change_shape": (
            ("week", "change"),
            np.vstack([np.empty((0, len(problem.data.weeks))), *found.values()]).T,
        ),
        "change_applies": (
            ("changing_channel", "change"),
            np.reshape(applies, (len(changing), len(owners))) * 1.0,
        ),
        "gain_slot": (("channel",), slots(np.isin(problem.data.channels, changing))),
    }


def add(equation: Equation) -> None:
    pmd, _ = equation.libraries
    sizes = equation["change_applies"] * pmd.Normal("effect_change", dims="change")
    pmd.Deterministic("log_gain", equation.project(sizes, equation["change_shape"]))
