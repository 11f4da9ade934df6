"""Why each ROI moved between two versions."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from mmm_pipeline.errors import InputError

from .evidence import PANEL_KEYS, Results

if TYPE_CHECKING:
    from mmm_pipeline.model.problem import Problem

CAUSES = ("new_release", "restated_history", "new_weeks", "changed_spec")


class Compared(NamedTuple):
    """One side of a comparison."""

    results: Results
    files: str
    """The hash of the files that it read."""
    release: str
    """The hash of the code that made it."""
    is_current: bool
    """Whether that code is the one now running."""
    problem_on: "Callable[[Results, pd.DataFrame], Problem]"
    """Its spec and tests on another panel, which has the grains of the results that are given."""


def explain_drift(before: Compared, after: Compared) -> pd.DataFrame:
    """Each shared channel's move, as a sum of causes.

    The old model is refitted as the changes arrive one by one: restated weeks, new weeks, then the
    spec. A step within twice its Monte Carlo error counts as sampling noise.
    """
    old, new = before.results, after.results
    for version in (old, new):
        if not version.has_table("roi"):
            raise InputError(f"{version.name} has no ROI to compare. Run it as far as `roi`.")
    first, last = (_estimate(version.table("roi")) for version in (old, new))
    channels = first.index.intersection(last.index)
    table = pd.DataFrame({"roi_before": first["mean"], "roi_after": last["mean"]}).loc[channels]
    table["change"] = table["roi_after"] - table["roi_before"]
    table["change_in_sds"] = table["change"] / first["sd"]
    table[[f"from_{cause}" for cause in CAUSES]] = 0.0

    def beyond_noise(*moves: tuple[pd.DataFrame, pd.DataFrame]) -> pd.Series:
        move = sum(end["mean"] - start["mean"] for start, end in moves)
        noise = np.sqrt(sum(start["error"] ** 2 + end["error"] ** 2 for start, end in moves))
        return pd.Series(move).where(abs(move) > 2 * noise, 0.0)

    # Refits are by this release, so the steps between them must start and end with its fits too.
    steps, previous, final = list(_steps(old, new, before.files == after.files)), first, last
    upgraded = before.release != after.release
    if upgraded and not steps:
        table["from_new_release"] = beyond_noise((first, last))
    elif upgraded or len(steps) > 1:
        previous, final = _by_this_release(before, first), _by_this_release(after, last)
        if upgraded:
            table["from_new_release"] = beyond_noise((first, previous), (final, last))
    for number, (cause, panel) in enumerate(steps, start=1):
        try:
            dated_as = new if cause == "new_weeks" else old
            reached = final if number == len(steps) else _refit(before.problem_on(dated_as, panel))
        except InputError:  # The old spec does not fit this data, so the step joins the next.
            continue
        table[f"from_{cause}"], previous = beyond_noise((previous, reached)), reached
    table["from_sampling"] = table["change"] - table.filter(like="from_").sum(axis=1)
    return table.assign(compared_with=old.name).reset_index(names="channel")


def _steps(old: Results, new: Results, same_files: bool) -> Iterator[tuple[str, pd.DataFrame]]:
    """The causes that apply, each with the panel once it has happened."""
    before, after = old.table("panel"), new.table("panel")

    def differ(*parts: str) -> bool:
        return any(getattr(old.spec, part) != getattr(new.spec, part) for part in parts)

    respecified = differ("template", "sources", "panel", "model", "calibration")
    # With the same files, a changed panel is the spec's doing.
    if not same_files:
        values = (
            before[PANEL_KEYS].merge(after, "left", PANEL_KEYS)["value"].fillna(before["value"])
        )
        if not np.allclose(values, before["value"], rtol=1e-9, equal_nan=True):
            yield "restated_history", before.assign(value=values)
        if set(before["week"]) != set(after["week"]):
            yield "new_weeks", after.merge(before[PANEL_KEYS[1:]].drop_duplicates())
    if (
        respecified
        or _tests(old) != _tests(new)
        or set(before["variable"]) != set(after["variable"])
    ):
        yield "changed_spec", after


def _tests(version: Results) -> list[list]:
    if not version.has_table("lift_tests"):
        return []
    return version.table("lift_tests")[
        ["id", "status", "spend_delta", "kpi_delta", "se"]
    ].values.tolist()


def _by_this_release(own: Compared, stored: pd.DataFrame) -> pd.DataFrame:
    return (
        stored
        if own.is_current
        else _refit(own.problem_on(own.results, own.results.table("panel")))
    )


def _refit(problem: "Problem") -> pd.DataFrame:
    from mmm_pipeline.model.fitting import fit
    from mmm_pipeline.results.roi import roi_table

    return _estimate(roi_table(fit(problem)))


def _estimate(roi: pd.DataFrame) -> pd.DataFrame:
    roi = roi.set_index("channel").query("spend > 0")
    error = roi["roi_sd"] / np.sqrt(roi["ess_bulk"])
    return pd.DataFrame({"mean": roi["roi_mean"], "sd": roi["roi_sd"], "error": error})
