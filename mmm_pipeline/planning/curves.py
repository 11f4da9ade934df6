"""The budget problem: what can be moved, between which bounds, and what each amount returns."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError
from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.panel.geos import locate_geos
from mmm_pipeline.spec.planning import Bounds, BudgetSpec
from mmm_pipeline.spec.sources import PanelSpec

WHERE = "planning.budget"


@dataclass(frozen=True)
class Limit:
    """Bounds on the summed spend of some lines."""

    name: str
    lines: Floats
    low: float
    high: float


@dataclass(frozen=True)
class Lines:
    """The lines of a budget: channels, or channels in geos. Each keeps its weekly pattern."""

    table: pd.DataFrame
    """`channel`, `geo`, `spend_today`, and the indices `c` and `g` (-1 for every geo)."""
    knots: Floats
    """Lines × knots: evenly spaced spend from each line's lower bound to its upper."""
    limits: list[Limit]
    weeks: int

    @property
    def today(self) -> Floats:
        return self.table["spend_today"].to_numpy()

    def returns(self, fit: Posterior, spend: Floats) -> Floats:
        """The KPI that lines × amounts of spend give, as draws × lines × amounts.

        The weeks before are scaled too, so carry-over into the period stands for that out of it.
        """
        recent = min(self.weeks + fit.draws.sizes["lag"], len(fit.data.weeks))
        read, out = np.arange(recent) >= recent - self.weeks, np.empty((len(fit), *spend.shape))
        for line, (c, g) in enumerate(self.table[["c", "g"]].to_numpy()):
            geos = (np.arange(len(fit.data.series)) == g) | (g < 0)
            plan, factors = (
                fit.data.media.during(slice(-recent, None)),
                spend[line] / self.today[line],
            )
            out[:, line] = fit.totals(plan, plan.channels[c], factors, np.outer(geos, read)).sum(1)
        return out


def budget_lines(fit: Posterior, spec: BudgetSpec, panel: PanelSpec) -> Lines:
    data, weeks = fit.data, min(spec.weeks, len(fit.data.weeks))
    by_geo = spec.by_geo or bool(spec.geos)
    if by_geo and not data.by_geo:
        raise InputError(f"{WHERE}: planning by geo needs a geo model.")
    spend = data.media.spend[..., -weeks:].sum(axis=2).T
    spend = spend if by_geo else spend.sum(axis=1, keepdims=True)
    c, g = np.nonzero(spend * (data.media.exposure[..., -weeks:].sum(axis=(0, 2)) > 0)[:, None])
    if not len(c):
        raise InputError(f"{WHERE}: nothing was spent in the last {weeks} weeks. Raise `weeks`.")
    table = pd.DataFrame({"c": c, "g": g if by_geo else -1, "spend_today": spend[c, g]})
    table["channel"] = np.array(data.channels)[c]
    table["geo"] = np.array(data.geos)[g] if by_geo else None
    today = table["spend_today"].to_numpy()

    def of_channels(names: tuple[str, ...]) -> Floats:
        return np.isin(c, [data.paid_channel(name, WHERE) for name in names])

    def limit(name: str, lines: Floats, bounds: Bounds) -> Limit:
        return Limit(name, lines, bounds.min or 0, np.inf if bounds.max is None else bounds.max)

    own = [limit(f"channel {n}", of_channels((n,)), b) for n, b in spec.channels.items()]
    shared = [limit(f"group {n}", of_channels(b.channels), b) for n, b in spec.groups.items()]
    for name, bounds in spec.geos.items():
        shared.append(
            limit(f"geo {name}", locate_geos((name,), list(data.geos), panel, WHERE)[g], bounds)
        )

    centre = today * (spec.total or today.sum()) / today.sum()
    low, high = centre * max(1 - spec.max_change, 0), centre * (1 + spec.max_change)
    # A channel's own bound replaces the default on its side, and pushes the other side if it must.
    for bounds, each in zip(spec.channels.values(), own, strict=True):
        parts = today[each.lines] / today[each.lines].sum()
        if bounds.min is not None:
            low[each.lines] = bounds.min * parts
            high = np.maximum(high, low)
        if bounds.max is not None:
            high[each.lines] = bounds.max * parts
            low = np.minimum(low, high)
    limits = own + shared
    if not (spec.target_roi or spec.target_marginal_roi):
        limits.insert(0, Limit("the total", np.ones(len(c), bool), centre.sum(), centre.sum()))
    knots = np.linspace(low, high, 25 if len(c) <= 60 else 9, axis=1)
    return Lines(table, knots, limits, weeks)
