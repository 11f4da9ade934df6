"""Why each ROI moved between two versions."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mmm_pipeline.errors import InputError
from mmm_pipeline.store import Version, code_hash

CAUSES = ("new_release", "restated_history", "new_weeks", "changed_spec")
KEYS = ["week", "geo", "role", "variable"]


def explain_drift(old: Version, new: Version) -> pd.DataFrame:
    """Each shared channel's move, as a sum of causes.

    The old model is refitted as the changes arrive one by one: restated weeks, new weeks, then the
    spec. A step within twice its Monte Carlo error counts as sampling noise.
    """
    for version in (old, new):
        if not version.has_table("roi"):
            raise InputError(f"{version.name} has no ROI to compare. Run it as far as `roi`.")
    first, last = (_estimate(version.table("roi").set_index("channel")) for version in (old, new))
    channels = first.index.intersection(last.index)
    table = pd.DataFrame({"roi_before": first["mean"], "roi_after": last["mean"]}).loc[channels]
    table["change"] = table["roi_after"] - table["roi_before"]
    table["change_in_sds"] = table["change"] / first["sd"]
    table[[f"from_{cause}" for cause in CAUSES]] = 0.0

    def beyond_noise(*moves: tuple[pd.DataFrame, pd.DataFrame]) -> pd.Series:
        move = sum(after["mean"] - before["mean"] for before, after in moves)
        noise = np.sqrt(sum(before["error"] ** 2 + after["error"] ** 2 for before, after in moves))
        return pd.Series(move).where(abs(move) > 2 * noise, 0.0)

    # Refits are by this release, so the steps between them must start and end with its fits too.
    steps, previous, final = list(_steps(old, new)), first, last
    upgraded = old.manifest.code_hash != new.manifest.code_hash
    if upgraded and not steps:
        table["from_new_release"] = beyond_noise((first, last))
    elif upgraded or len(steps) > 1:
        previous, final = _by_this_release(old, first), _by_this_release(new, last)
        if upgraded:
            table["from_new_release"] = beyond_noise((first, previous), (final, last))
    for number, (cause, panel) in enumerate(steps, start=1):
        try:
            reached = final if number == len(steps) else _refit(old, panel)
        except InputError:  # The old spec does not fit this data, so the step joins the next.
            continue
        table[f"from_{cause}"], previous = beyond_noise((previous, reached)), reached
    table["from_sampling"] = table["change"] - table.filter(like="from_").sum(axis=1)
    return table.assign(compared_with=old.name).reset_index(names="channel")


def _steps(old: Version, new: Version) -> Iterator[tuple[str, pd.DataFrame]]:
    """The causes that apply, each with the panel once it has happened."""
    before, after = old.table("panel"), new.table("panel")
    respecified = any(
        getattr(old.mix_spec, part) != getattr(new.mix_spec, part)
        for part in ("template", "sources", "panel", "model", "calibration")
    )
    if old.manifest.data_hash != new.manifest.data_hash:
        values = before[KEYS].merge(after, "left", KEYS)["value"].fillna(before["value"])
        if not np.allclose(values, before["value"], rtol=1e-9):
            yield "restated_history", before.assign(value=values)
        if set(before["week"]) != set(after["week"]):
            yield "new_weeks", after.merge(before[KEYS[1:]].drop_duplicates())
    if (
        respecified
        or _tests(old) != _tests(new)
        or set(before["variable"]) != set(after["variable"])
    ):
        yield "changed_spec", after


def _tests(version: Version) -> list[list]:
    if not version.has_table("lift_tests"):
        return []
    return version.table("lift_tests")[
        ["id", "status", "spend_delta", "kpi_delta", "se"]
    ].values.tolist()


def _by_this_release(version: Version, stored: pd.DataFrame) -> pd.DataFrame:
    current = version.manifest.code_hash == code_hash()
    return stored if current else _refit(version, version.table("panel"))


def _refit(version: Version, panel: pd.DataFrame) -> pd.DataFrame:
    from mmm_pipeline.model.fitting import fit
    from mmm_pipeline.model.results import roi_table
    from mmm_pipeline.model.stored import build_problem, version_tests

    posterior = fit(build_problem(version.mix_spec, panel, version_tests(version)))
    return _estimate(roi_table(posterior).set_index("channel"))


def _estimate(roi: pd.DataFrame) -> pd.DataFrame:
    error = roi["roi_sd"] / np.sqrt(roi["ess_bulk"])
    return pd.DataFrame({"mean": roi["roi_mean"], "sd": roi["roi_sd"], "error": error})
