"""The figures of experiments, each drawn from stored tables alone."""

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
    legend,
    panels,
    rows,
)

MAX_LINES = 6
MAX_ROWS = 12


@figure
def power(version: Version) -> Figure:
    """The chance of finding a lift of each size, for the most sensitive geo test designs."""
    designs = version.table("tbr_power").sort_values("detectable_lift_pct")
    designs = designs.drop_duplicates(["treated_geos", "test_weeks"]).head(MAX_LINES)
    curves, (page, ax) = version.table("tbr_power_curve").groupby("design"), axes()
    marks = [
        ax.plot("lift_pct", "power", "o-", ms=3, data=curves.get_group(d))[0]
        for d in designs["design"]
    ]
    ax.set(xlabel="lift in the treated geos, %", ylim=(0, 1.03))
    legend(
        page,
        marks,
        [f"{row.treated_geos} geos, {row.test_weeks} weeks" for row in designs.itertuples()],
    )
    return page


@figure
def counterfactual(version: Version) -> Figure:
    """Above, the series and what it would have been. Below, the effect as it adds up."""
    table, (page, (top, bottom)) = version.table("impact_series"), panels(2, 2.2, columns=1)
    marks = {}
    for colour, (method, own) in zip(PALETTE, table.groupby("method", sort=False), strict=False):
        later = own.dropna(subset="expected")
        own = own.tail(max(4 * len(later), 60))
        (marks["observed"],) = top.plot(own["date"], own["observed"], color=INK, lw=0.9)
        for ax, name in ((top, "expected"), (bottom, "cumulative")):
            ranges = later[f"{name}_low"], later[name], later[f"{name}_high"]
            marks[str(method).replace("_", " ")] = band(ax, later["date"], *ranges, colour)
    bottom.axhline(0, color=GREY, lw=0.8)
    bottom.set_title("Cumulative effect")
    legend(page, list(marks.values()), list(marks))
    return page


@figure
def windows(version: Version) -> Figure:
    """The mean effect over every window. Grey is beyond the read horizon."""
    table, (page, ax) = version.table("impact_windows"), axes()
    band(ax, table["window"], table["low"], table["estimate"], table["high"])
    ax.axvspan(
        table.loc[table["within_horizon"], "window"].max(),
        table["window"].max(),
        color=GREY,
        alpha=0.12,
        lw=0,
    )
    ax.axhline(0, color=GREY, lw=0.8)
    ax.set_xlabel("periods since the change")
    return page


@figure
def weights(version: Version) -> Figure:
    """The geos that make up the synthetic control."""
    table = version.table("impact_weights").query("weight > 0.005").nlargest(MAX_ROWS, "weight")
    page, ax = rows(list(table["geo"]))
    ax.barh(range(len(table)), table["weight"], 0.6, color=BLUE)
    return page


@figure
def placebos(version: Version) -> Figure:
    """The real change against dates and geos in which nothing changed. Further right is stronger."""
    kinds = version.table("impact_placebos").groupby("kind")
    page, ax = rows([f"other {kind}s" for kind in kinds.groups], 3)
    for row, (_, own) in enumerate(kinds):
        marks = ax.plot(own["statistic"], [row] * len(own), "o", color=GREY, alpha=0.6)
        marks += ax.plot(own["actual"].iloc[0], row, "D", color=ORANGE, ms=8)
    ax.set_xlim(left=0)
    amounts(ax.xaxis)
    legend(page, marks, ["placebo", "real change"])
    return page
