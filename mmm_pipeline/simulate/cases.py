"""Simulated businesses with one complication each, and the spec that describes it."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage

from mmm_pipeline.arrays import Floats

from .worlds import TrueChannel, World, smooth, source_for, world


@dataclass(frozen=True)
class Case:
    tables: dict[str, pd.DataFrame]
    """By file name."""
    spec: dict[str, Any]
    roi: pd.Series
    truth: dict[str, Any] = field(default_factory=dict)
    """Whatever else the case is about."""


def _case(
    frame: pd.DataFrame,
    roi: pd.Series,
    model: dict | None = None,
    source: dict | None = None,
    **truth: Any,
) -> Case:
    spec = {
        "sources": [source_for(frame, **source or {})],
        "model": {"kpi_unit": "money"} | (model or {}),
    }
    return Case({"table.csv": frame}, spec, roi, truth)


def _with_effects(business: World, effects: Floats) -> tuple[pd.DataFrame, pd.Series]:
    """The table and the true ROI if channels × geos × weeks of `effects` replace the business's own."""
    frame = business.frame().assign(kpi=(business.rest + effects.sum(axis=0)).ravel())
    return frame, pd.Series(
        effects.sum(axis=(1, 2)) / business.spend.sum(axis=(1, 2)), business.roi.index
    )


def _by_month(frame: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Weekly amounts as the totals of whole months."""
    days = frame.set_index("date")[columns].resample("D").ffill() / 7
    months, counts = days.resample("MS").sum(), days.resample("MS").size()
    return months[counts == months.index.days_in_month].reset_index()


def monthly(seed: int, given: str = "kpi") -> Case:
    """Four years in which the columns that begin with `given` are known only by month."""
    business = world(seed, weeks=209, channels=3, media_share=0.3)
    frame, coarse = business.frame(), list(business.frame().filter(regex=f"^{given}"))
    tables = {"months.csv": _by_month(frame, coarse), "weeks.csv": frame.drop(columns=coarse)}
    sources = [
        source_for(table, file=f"raw/{name}", kpi="kpi" if "kpi" in table else None)
        for name, table in tables.items()
    ]
    return Case(tables, {"sources": sources, "model": {"kpi_unit": "money"}}, business.roi)


def changed(seed: int, stated: bool = True, geos: int = 1) -> Case:
    """TV's effect doubles from about the middle of the data."""
    business = world(seed, geos=geos, channels=3, media_share=0.3, noise=0.02)
    effects, week = business.contributions(), int(np.random.default_rng([seed, 3]).integers(60, 96))
    effects[0, :, week:] *= 2
    day = business.weeks[week].date()
    return _case(
        *_with_effects(business, effects),
        {"channels": {"tv": {"changes_on": [day] * stated}}},
        day=day,
    )


def drifting(seed: int) -> Case:
    """TV's effect wanders by about 15% a quarter."""
    business, rng = (
        world(seed, channels=3, media_share=0.3, noise=0.02),
        np.random.default_rng([seed, 4]),
    )
    effects, gain = (
        business.contributions(),
        np.exp(rng.normal(0, 0.15 / np.sqrt(13), 156).cumsum()),
    )
    effects[0] *= gain
    return _case(
        *_with_effects(business, effects),
        {"channels": {"tv": {"drifts": True}}},
        gain=gain / gain[0],
    )


def with_reach(seed: int, geos: int = 4) -> Case:
    """TV's impressions work best at a frequency between 2 and 5."""
    business, rng = (
        world(seed, 104, geos, channels=3, media_share=0.3, noise=0.02),
        np.random.default_rng([seed, 5]),
    )
    best, slope = rng.uniform(2, 5), rng.uniform(2, 3.5)
    frequency = (3 * np.exp(0.55 * smooth(rng, 0.4, geos, 104))).clip(1)
    worth = 1 / (1 + (best / (slope - 1) ** (1 / slope) / frequency) ** slope) / frequency
    effective = business.spend.copy()
    effective[0] *= worth / worth.mean()
    frame, roi = _with_effects(business, business.contributions(effective))
    frame = frame.assign(
        reach=(100 * business.spend[0] / frequency).ravel(), frequency=frequency.ravel()
    )
    return _case(
        frame, roi, source={"reach": {"tv": "reach"}, "frequency": {"tv": "frequency"}}, best=best
    )


def with_levers(seed: int, geos: int = 1) -> Case:
    """Price has an elasticity of -1.5, and a promotion adds a tenth to its week."""
    business, rng = world(seed, geos=geos, channels=3), np.random.default_rng([seed, 6])
    changes = rng.normal(0, 0.06, (geos, 156)) * (rng.random((geos, 156)) < 0.25)
    log_price = 0.05 * smooth(rng, 0.7, geos, 156) + ndimage.uniform_filter1d(changes, 4) * 2
    promo, demand = 1.0 * (rng.random(156) < 0.15), np.exp(-1.5 * log_price)
    lift = 1 + 0.1 * promo
    promoted = (business.kpi * demand * (lift - 1)).sum()
    frame, roi = _with_effects(
        replace(business, rest=business.rest * demand * lift),
        business.contributions() * demand * lift,
    )
    frame = frame.rename(columns={"control_price": "control_rival_price"})
    frame = frame.assign(price=20 * np.exp(log_price).ravel(), promo=np.tile(promo, geos))
    return _case(frame, roi, source={"levers": ["price", "promo"]}, elasticity=-1.5, promo=promoted)


def with_lockdown(seed: int) -> Case:
    """For twelve weeks the KPI collapses, and for four of them it is not even recorded."""
    business, first = (
        world(seed, channels=3),
        int(np.random.default_rng([seed, 7]).integers(30, 120)),
    )
    frame = business.frame()
    frame.loc[first : first + 11, "kpi"] *= 0.3
    frame.loc[first + 4 : first + 7, "kpi"] = np.nan
    dates = {
        "start": business.weeks[first].date(),
        "end": business.weeks[first + 11].date(),
        "reason": "lockdown",
    }
    return _case(
        frame, business.roi, {"leave_out": [dates]}, weeks=business.weeks[first : first + 12]
    )


def with_campaigns(seed: int, channels: int = 3, campaigns: int = 9) -> Case:
    """Campaigns that run for part of the time each, with their channel's curve and about its ROI."""
    parents, rng = world(seed, channels=channels, media_share=0.3), np.random.default_rng([seed, 8])
    flights, own, spend = world(seed + 10_000, channels=campaigns).spend, [], []
    for number, flight in enumerate(flights):
        at, start = number % channels, rng.integers(-60, 90)
        running = flight * (np.abs(np.arange(156) - start - 55) < 55 + 40 * rng.random())
        spend.append(running / running.sum() * parents.spend[at].sum() * channels / campaigns)
        parent, usual = parents.channels[at], parents.spend[at][parents.spend[at] > 0].mean()
        shape = replace(
            parent,
            name=f"{parent.name}_{number}",
            half=parent.half * spend[-1][running > 0].mean() / usual,
        )
        wanted = parents.roi.iloc[at] * rng.lognormal(0, 0.3) * spend[-1].sum()
        own.append(replace(shape, ceiling=shape.ceiling * wanted / shape.respond(spend[-1]).sum()))
    business = replace(parents, channels=tuple(own), spend=np.array(spend))
    part_of = {one.name: one.name.rpartition("_")[0] for one in own}
    totals = pd.DataFrame({"spend": business.spend.sum(axis=(1, 2)), "roi": business.roi})
    by_parent = totals.prod(axis=1).groupby(part_of).sum() / totals["spend"].groupby(part_of).sum()
    settings = {name: {"part_of": parent} for name, parent in part_of.items()}
    return _case(business.frame(), business.roi, {"channels": settings}, by_parent=by_parent)


def on_real_series(
    seed: int, demand: pd.Series, spend: pd.DataFrame, their_kpi: pd.Series, kind: str
) -> Case:
    """One business's weekly KPI as demand, plus known effects of another's spend, which cannot have moved it.

    `crossed` keeps the spend as it ran, with fixed curves. In `grown`, budgets and effects keep pace
    with the business's size. In `chased`, each channel's spend also follows the week's demand.
    """
    rng, amounts = np.random.default_rng(seed), spend.to_numpy(float).T
    ours, theirs = (
        np.exp(ndimage.gaussian_filter1d(np.log(x.to_numpy(float)), 12))
        for x in (demand, their_kpi)
    )
    size, surprise = ours / ours.mean(), demand.to_numpy() / ours
    if kind == "crossed":
        size, surprise = np.ones((2, len(demand)))
    else:
        amounts = amounts * size / theirs
    if kind == "chased":
        amounts = amounts * (surprise * theirs / their_kpi.to_numpy()) ** rng.uniform(
            0, 0.9, (len(amounts), 1)
        )
    roi, share = (
        rng.lognormal(np.log(2) + rng.normal(0, 0.6), 0.5, len(amounts)),
        rng.uniform(0.15, 0.5),
    )
    amounts = amounts * share / (1 - share) * demand.sum() / (roi @ amounts.sum(axis=1))
    kpi = demand.to_numpy(float).copy()
    for own, wanted in zip(amounts, roi * amounts.sum(axis=1), strict=True):
        lags, relative = rng.uniform(0.05, 0.65) ** np.arange(12), own / size
        half = np.array([(relative**2).sum() / relative.sum() * rng.lognormal(0, 0.5)])
        curve = TrueChannel(
            "",
            lags / lags.sum(),
            str(rng.choice(["hill", "exponential"])),
            rng.uniform(0.8, 1.6),
            half,
            np.ones(1),
        )
        effect = (
            curve.respond(np.r_[np.full(12, relative[0]), relative][None])[0, 12:]
            * size
            * surprise ** rng.uniform(0.3, 1)
        )
        kpi += effect * wanted / effect.sum()
    frame = pd.DataFrame(
        {"date": demand.index, "kpi": kpi} | dict(zip(spend.columns, amounts, strict=True))
    )
    return _case(frame, pd.Series(roi, spend.columns.str.removeprefix("spend_")))
