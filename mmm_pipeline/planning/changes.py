"""A scenario's changes to channels and levers: reading them as typed, and making them."""

import math
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import numpy as np

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError, suggest
from mmm_pipeline.model.data import Timeline
from mmm_pipeline.model.grain import share_of_weeks
from mmm_pipeline.model.problem import Problem
from mmm_pipeline.model.terms.levers import history, is_like_price
from mmm_pipeline.panel.geos import locate_geos
from mmm_pipeline.spec.planning import Scenario
from mmm_pipeline.spec.sources import PanelSpec

MOST_FACTOR = 1_000


def scenario_from(
    changes: Mapping[str, str | float], levers: Sequence[str], **when_and_where: Any
) -> Scenario:
    """`+20%` and `-10%` are relative. A bare number multiplies a channel, and is a lever's new value."""
    multiply, values = {}, {}
    for name, change in changes.items():
        text = str(change).strip()
        relative = text.endswith("%") and text[0] in "+-"
        try:
            number = 1 + float(text[:-1]) / 100 if relative else float(text)
        except ValueError:
            number = math.nan
        if name in levers and not relative and math.isfinite(number):
            values[name] = number
        elif 0 <= number <= MOST_FACTOR:
            multiply[name] = number
        else:
            raise InputError(
                f'"{name}={change}" is not a change. Write {name}=+20% for 20% more, '
                f"{name}=-10% for 10% less, or {name}=0 for none."
            )
    return Scenario(multiply=multiply, set=values, **when_and_where)


def reach_of(
    scenario: Scenario, problem: Problem, timeline: Timeline, first: int, panel: PanelSpec, where: str
) -> Floats:  # fmt: skip
    """Geos × the timeline's weeks: the part of each that the scenario changes, from week `first` on."""
    data, weeks = problem.data, timeline.weeks
    if scenario.geo and not data.by_geo:
        raise InputError(f"{where}: the model is national, so it cannot change single geos.")
    start, end = weeks[first].date(), date.fromordinal(weeks[-1].toordinal() + 6)
    during = share_of_weeks(
        weeks, max(scenario.start or start, start), min(scenario.end or end, end)
    )
    if not (during > 0).any():
        raise InputError(f"{where}: its dates hold no day from {start} to {end}.")
    return np.outer(locate_geos(scenario.geo, list(data.geos), panel, where), during)


def changed(
    scenario: Scenario, problem: Problem, timeline: Timeline, reach: Floats, where: str
) -> Timeline:
    """The timeline with the scenario's changes made where `reach` says."""
    data = problem.data
    _check_names(scenario, problem, where)
    factors = np.where(data.channel_spend > 0, scenario.multiply.get("all", 1.0), 1.0)
    for c, name in enumerate(data.channels):
        of_channel = scenario.multiply.get(problem.model.channel(name).part_of or name, factors[c])
        factors[c] = scenario.multiply.get(name, of_channel)
    controls = timeline.controls.copy()
    for name in data.levers:
        values = controls[:, data.control_names.index(name)]
        other = scenario.set.get(name, values * scenario.multiply.get(name, 1.0))
        values += reach * (other - values)
    return Timeline(timeline.media.scaled(1 + (factors[:, None] - 1) * reach[:, None]), controls)


def _check_names(scenario: Scenario, problem: Problem, where: str) -> None:
    data = problem.data
    known = [*data.channels, *problem.campaigns, *data.levers]
    for name in [*scenario.multiply, *scenario.set]:
        if name in data.control_names and name not in data.levers:
            raise InputError(
                f"{where}: {name} is a control. If the business sets it, list it under its "
                "source's `levers`."
            )
        if name not in known and name != "all":
            raise InputError(
                f'{where}: there is no channel or lever "{name}". {suggest(name, known)}'
            )
    for name, value in scenario.set.items():
        if name not in data.levers:
            raise InputError(f"{where}: {name} is no lever. Put channels under `multiply`.")
        past = history(data, name)
        stated = name in problem.model.levers and problem.model.levers[name].reference == value
        if is_like_price(past) and not (stated or past.min() / 2 <= value <= 2 * past.max()):
            raise InputError(
                f"{where}: {name} has run from {past.min():g} to {past.max():g}, so the model cannot "
                f"say what {value:g} would do. For a relative change, write it like {name}=-10%."
            )
