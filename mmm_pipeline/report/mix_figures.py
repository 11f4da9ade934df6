"""The figures of a mix model, each drawn from stored tables alone."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mmm_pipeline.store import Version

from .canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    PALETTE,
    amounts,
    axes,
    band,
    figure,
    forest,
    legend,
    panels,
    ranged,
    rows,
    short,
)

MAX_PANELS = 12


def _against_data(
    weeks: pd.DataFrame, models: list[pd.DataFrame], name: str, middle: str = "mean"
) -> Figure:
    page, ax = axes()
    lines = [band(ax, m["week"], *ranged(m, "kpi", middle).to_numpy().T) for m in models]
    observed = ax.plot(weeks["week"], weeks["observed"], color=INK, lw=0.9)
    legend(page, [*observed, lines[0]], ["observed", name])
    return page


@figure
def prior_fan(version: Version) -> Figure:
    """The KPI that the priors allow, with a 90% band."""
    fan = version.table("prior_fan")
    return _against_data(fan, [fan], "prior", "median")


@figure
def roi(version: Version) -> Figure:
    """ROI, and the return on the next unit of spend, with 90% ranges."""
    table = version.table("roi").set_index("channel").sort_values("roi_mean", ascending=False)
    return forest(
        {"ROI": ranged(table, "roi"), "marginal ROI": ranged(table, "marginal_roi")},
        "KPI per unit of spend",
    )


@figure
def fitted(version: Version) -> Figure:
    """The weekly KPI and the model's fit, with a 90% band."""
    table = version.table("fitted")
    return _against_data(table, [table], "fitted")


@figure
def holdout(version: Version) -> Figure:
    """Forecasts of weeks that each fold did not see, with 90% bands."""
    folds = version.table("holdout")
    recent = version.table("panel").query("role == 'kpi'").groupby("week")["value"].sum()
    recent = recent.tail(2 * len(folds)).reset_index(name="observed")
    return _against_data(recent, [own for _, own in folds.groupby("fold")], "forecast")


@figure
def forecast(version: Version) -> Figure:
    """The last year, and the weeks ahead with a 90% band."""
    return _against_data(version.table("fitted").tail(52), [version.table("forecast")], "forecast")


@figure
def decomposition(version: Version) -> Figure:
    """The fitted KPI by week: media on top of everything else."""
    table = version.table("contributions")
    media = table["kind"].isin(["paid", "organic"])
    weekly = table[media].groupby(["week", "component"])["contribution"].sum().unstack()
    order = weekly.sum().sort_values(ascending=False).index
    layers = [("without media", table[~media].groupby("week")["contribution"].sum())]
    layers += [(name, weekly[name]) for name in order[: len(PALETTE) - 1]]
    if len(rest := order[len(PALETTE) - 1 :]):
        layers.append((f"{len(rest)} more", weekly[rest].sum(axis=1)))
    page, ax = axes(3.4)
    marks = ax.stackplot(
        weekly.index, *(values for _, values in layers), colors=["#d5dae0", *PALETTE], lw=0
    )
    amounts(ax.yaxis)
    legend(page, marks, [name for name, _ in layers])
    return page


@figure
def waterfall(version: Version) -> Figure:
    """Each result, built up from its baseline and its channels."""
    table = version.table("contributions")
    table["component"] = table["component"].where(
        table["kind"].isin(["paid", "organic"]), "without media"
    )
    totals = table.groupby(["outcome", "component"], sort=False)["contribution"].sum()
    page, plots = panels(totals.index.levshape[0], 0.7 + 0.24 * totals.index.levshape[1], columns=1)
    for ax, (outcome, parts) in zip(plots, totals.groupby("outcome"), strict=True):
        places = range(len(parts))
        ax.barh(
            places, parts, left=parts.cumsum() - parts, color=[GREY, *[BLUE] * (len(parts) - 1)]
        )
        ax.set_yticks(places, [short(name) for _, name in parts.index])
        ax.set(title=short(outcome), ylim=(len(parts) - 0.4, -0.6))
        amounts(ax.xaxis)
    return page


@figure
def mediation(version: Version) -> Figure:
    """Each channel's ROI by path, with 90% ranges."""
    table = version.table("mediation").set_index("channel")
    paths = ("total", "direct", "indirect")
    return forest(
        {path: ranged(table[table["effect"] == path], "roi") for path in paths},
        "KPI per unit of spend",
    )


@figure
def response_curves(version: Version) -> Figure:
    """KPI against spend over the window, with 90% bands. The dot is today; grey is untried spend."""
    grid = version.table("response_grid")
    largest = grid.groupby("channel")["spend"].max().nlargest(MAX_PANELS).index
    page, plots = panels(len(largest))
    for ax, channel in zip(plots, largest, strict=True):
        by_spend = grid[grid["channel"] == channel].groupby("multiplier")
        spend, effect = by_spend["spend"].first(), by_spend["contribution"]
        band(ax, spend, effect.quantile(0.05), effect.mean(), effect.quantile(0.95))
        ax.plot(spend[1.0], effect.mean()[1.0], "o", color=INK, ms=5)
        ax.axvspan(
            spend[~by_spend["beyond_observed"].first()].max(),
            spend.max(),
            color=GREY,
            alpha=0.12,
            lw=0,
        )
        ax.set_title(short(channel))
        amounts(ax.xaxis)
    return page


@figure
def budget(version: Version) -> Figure:
    """Spend today and as planned."""
    plan = version.table("budget_plan").groupby("channel")[["spend_today", "spend_planned"]].sum()
    plan = plan.sort_values("spend_today", ascending=False)
    page, ax = rows(list(plan.index), 2)
    places = np.arange(len(plan))
    sides = zip(plan, (-0.2, 0.2), (GREY, BLUE), strict=True)
    marks = [
        ax.barh(places + shift, plan[column], 0.38, color=colour) for column, shift, colour in sides
    ]
    legend(page, marks, ["today", "planned"])
    return page


@figure
def evidence(version: Version) -> Figure:
    """ROI as believed beforehand, from the data alone, and with beliefs and tests; 90% ranges."""
    table = version.table("roi_evidence").set_index("channel")
    views = {
        str(basis).replace("_", " "): ranged(own, "roi", "median")
        for basis, own in table.groupby("basis", sort=False)
    }
    page = forest(views, "KPI per unit of spend")
    reach = 1.6 * table.loc[table["basis"] != "believed", "roi_q95"].max()
    page.axes[0].set_xlim(0, min(reach, 1.05 * table["roi_q95"].max()))
    return page


@figure
def sensitivity(version: Version) -> Figure:
    """Mean ROI under fourteen priors, against the default's mean and one standard deviation."""
    runs = version.table("sensitivity_runs")
    default = runs[runs["configuration"] == "default"].set_index("channel")
    page, ax = rows(list(default.index))
    places = np.arange(len(default))
    spread = ax.barh(
        places,
        2 * default["roi_sd"],
        0.6,
        default["roi_mean"] - default["roi_sd"],
        color=BLUE,
        alpha=0.2,
    )
    others = ax.plot(
        runs["roi_mean"], default.index.get_indexer(runs["channel"]), "|", color=ORANGE, ms=11
    )
    ax.set_xlim(left=0)
    ax.set_xlabel("KPI per unit of spend")
    legend(page, [spread, *others], ["default ± 1 sd", "each prior"])
    return page


@figure
def drift(version: Version) -> Figure:
    """The move in ROI since the version that was live, by cause."""
    table = version.table("drift").set_index("channel").filter(like="from_")
    table = table.loc[:, table.any() | (table.columns == "from_sampling")]
    page, ax = rows(list(table.index))
    marks = []
    for n, column in enumerate(table):
        earlier = table.iloc[:, :n]
        left = np.where(
            table[column] >= 0, earlier.clip(lower=0).sum(axis=1), earlier.clip(upper=0).sum(axis=1)
        )
        marks.append(ax.barh(range(len(table)), table[column], 0.6, left))
    ax.axvline(0, color=INK, lw=0.8)
    legend(page, marks, [column.removeprefix("from_").replace("_", " ") for column in table])
    return page


@figure
def lift_design(version: Version) -> Figure:
    """ROI today and after a typical result of the best-ranked test, with 94% ranges."""
    table = version.table("lift_design").set_index("channel")
    table = table[table["test"] == version.table("next_tests")["test"].iloc[0]]
    views = {
        "today": table.filter(like="roi_before"),
        "after the test": table.filter(like="roi_typical"),
    }
    return forest(views, "KPI per unit of spend")
