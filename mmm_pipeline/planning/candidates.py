"""Tests that could be run next, each as a Contrast on weeks of usual spend."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError
from mmm_pipeline.model.data import MixData
from mmm_pipeline.model.lift import Contrast, contrast_in_geos, share_of_weeks
from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.panel.geos import locate_geos
from mmm_pipeline.spec.planning import Candidate
from mmm_pipeline.spec.sources import PanelSpec
from mmm_pipeline.timeseries.kernels import YEAR

from .outlook import Outlook, affordable

MAX_WEEKS_AHEAD = 156
MAX_DESIGNS = 4
CHANGES = {"pause": -1.0, "double": 1.0}


@dataclass(frozen=True)
class Proposal:
    name: str
    contrast: Contrast
    se: float
    spend_delta: float
    geos: tuple[str, ...] = ()
    weeks: float = 1
    cooldown_weeks: float = 0


def _ahead(data: MixData, weeks: int) -> MixData:
    """The data, followed by weeks of the last year's average spend."""

    usual = data.media.amounts[..., -YEAR:].mean(axis=2, keepdims=True)
    return replace(data, media=data.media.followed_by(np.repeat(usual, weeks, axis=2)))


def _dated(
    name: str, data: MixData, c: int, geos: tuple[str, ...], dates: tuple[date, date, int],
    delta: float, se: float, sizes: pd.Series, panel: PanelSpec,
) -> Proposal:  # fmt: skip
    start, end, cooldown = dates
    chosen = locate_geos(geos, list(sizes.index), panel, name)
    usual = (_usual(data, sizes, chosen)[c] * share_of_weeks(data.weeks, start, end)).sum()
    if -delta > usual * 1.001:
        raise InputError(f"{name}: it removes {-delta:,.0f}, but usual spend then is {usual:,.0f}.")
    change = contrast_in_geos(data, data.media.only(data.channels[c]), sizes, chosen, dates, delta)
    return Proposal(name, change, se, delta, geos, ((end - start).days + 1) / 7, cooldown / 7)


def _usual(data: MixData, sizes: pd.Series, chosen: Floats) -> Floats:
    """Channels × weeks: the spend in the chosen geos, or under a national model their share of it."""
    if data.models_each(sizes.index):
        return data.media.spend[chosen].sum(axis=0)
    return data.media.spend.sum(axis=0) * sizes[chosen].sum() / sizes.sum()


def from_spec(
    name: str, test: Candidate, data: MixData, sizes: pd.Series, panel: PanelSpec
) -> Proposal:
    """`sizes` is the KPI of each of the panel's geos."""
    where = f"planning.candidates.{name}"
    c = data.paid_channel(test.channel, where)
    if test.start and test.end and test.spend_delta:
        weeks = (pd.Timestamp(test.end + timedelta(test.cooldown_days)) - data.weeks[-1]).days // 7
        if weeks > MAX_WEEKS_AHEAD or pd.Timestamp(test.start) < data.weeks[0]:
            raise InputError(
                f"{where}: its dates must lie within {MAX_WEEKS_AHEAD} weeks of the data."
            )
        dates = test.start, test.end, test.cooldown_days
        future = _ahead(data, max(weeks, 1))
        return replace(
            _dated(where, future, c, test.geo, dates, test.spend_delta, test.se, sizes, panel),
            name=name,
        )
    before, after = test.from_spend or 0, test.to_spend or 0
    # A step is read once carry-over has settled: in the last of a year of equal weeks.
    plan = data.media.only(test.channel).during(slice(-YEAR, None))
    steady = data.media.spend[:, [c]].sum(axis=2, keepdims=True) / data.channel_spend[c]
    plans = (plan.with_spend(level * steady + 0 * plan.spend) for level in (after, before))
    read = np.broadcast_to(plan.weeks == plan.weeks[-1], plan.spend[:, 0].shape) * 1.0
    return Proposal(name, Contrast(next(plans), next(plans), read), test.se, after - before)


def proposed(
    fit: Posterior, power: pd.DataFrame | None, sizes: pd.Series, panel: PanelSpec
) -> Iterator[Proposal]:
    """For every channel that is running: pausing it and doubling it, under each design."""
    designs = _geo_designs(power) if power is not None else _national_designs(fit)
    data = _ahead(fit.data, max(weeks + cooldown for _, weeks, cooldown, _ in designs))
    start = fit.data.next_weeks(1)[0].date()
    for geos, weeks, cooldown, se in designs:
        dates = start, start + timedelta(7 * weeks - 1), 7 * cooldown
        chosen = locate_geos(geos, list(sizes.index), panel, "tbr_power")
        usual = _usual(data, sizes, chosen)[:, -1]
        place = f"in {len(geos)} geos" if geos else "nationally"
        for c in np.flatnonzero(usual).tolist():
            for verb, change in CHANGES.items():
                name = f"{verb} {data.channels[c]} {place} for {weeks} weeks"
                yield _dated(
                    name, data, c, geos, dates, change * usual[c] * weeks, se, sizes, panel
                )


def _geo_designs(power: pd.DataFrame) -> list[tuple[tuple[str, ...], int, int, float]]:
    """For each size and length: the longest cooldown, with the pretest that is most precise."""
    power = power[power["cooldown_weeks"] == power["cooldown_weeks"].max()]
    best = power.sort_values("effect_se").drop_duplicates(["treated_geos", "test_weeks"])
    return [
        (tuple(row.treated.split("|")), row.test_weeks, row.cooldown_weeks, row.effect_se)
        for row in best.head(MAX_DESIGNS).itertuples()
    ]


def _national_designs(fit: Posterior) -> list[tuple[tuple[str, ...], int, int, float]]:
    """Without geos a test is read against a forecast, so its error is the baseline's."""
    cooldown = 2
    errors = (
        Outlook.of(affordable(fit, 1_000), 8 + cooldown).kpi().sum(1).cumsum(axis=1).std(axis=0)
    )
    return [((), weeks, cooldown, errors[weeks + cooldown - 1]) for weeks in (4, 8)]
