"""Numbers and conclusions in words, for the report and the command line alike."""

import math
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mmm_pipeline.store import Version

WORTH_MOVING = 0.67
VERDICTS = {
    "pass": "It passed every check.",
    "review": "Usable, but read the points to review first.",
    "fail": "Do not act on these numbers.",
}


def number(value: Any, signed: bool = False) -> str:
    """Three significant digits, with k, M or B for large amounts."""
    if value is None or not math.isfinite(value):
        return "–"
    value = round(value, 6)
    size = abs(float(f"{value:.3g}"))
    unit, suffix = next(
        pair
        for pair in ((1e9, "B"), (1e6, "M"), (1e3, "k"), (1, ""))
        if size >= pair[0] or pair[0] == 1
    )
    digits = min(max(2 - math.floor(math.log10(size / unit)), 0), 6) if size else 0
    return f"{value / unit:{'+' if signed and size else ''}z,.{digits}f}{suffix}"


def interval(row: Any, name: str, signed: bool = False) -> str:
    return f"{number(row[f'{name}_q05'], signed)} to {number(row[f'{name}_q95'], signed)}"


def budget_advice(version: "Version") -> str:
    plan, summary = version.table("budget_plan"), version.table("budget_summary").iloc[0]
    spend = plan.groupby("channel")[["spend_today", "spend_planned"]].sum()
    change = spend["spend_planned"] - spend["spend_today"]
    change = change[change.abs() > 0.02 * spend["spend_today"]].sort_values(
        key=abs, ascending=False
    )
    same_total = math.isclose(summary["spend_planned"], summary["spend_today"], rel_tol=1e-6)
    if (plan["change_pct"].abs() <= 2).all():
        return "Keep today's plan: no move within the bounds is expected to do better."
    if same_total and summary["chance_of_gain"] < WORTH_MOVING:
        chance = summary["chance_of_gain"]
        return f"Keep today's plan: the best move has only a {chance:.0%} chance of doing better."
    moves = [f"{name} {number(amount, signed=True)}" for name, amount in change.head(6).items()]
    moves += [f"{len(change) - 6} smaller moves"] * (len(change) > 6)
    return (
        f"{', '.join(moves) or 'Move money between geos'} over {summary['weeks']} weeks. The KPI "
        f"changes by {number(summary['gain_mean'], True)} ({interval(summary, 'gain', True)}), and "
        f"the chance of a gain is {min(summary['chance_of_gain'], 0.99):.0%}."
    )


def test_advice(version: "Version") -> str:
    if not version.has_table("next_tests"):
        return version.manifest.stages["lift_design"].skipped or ""
    best = version.table("next_tests").iloc[0]
    if not best["pays"]:
        return "No test pays: none would improve the budget plan by more than it costs."
    geos = best["geos"].split("|") if isinstance(best["geos"], str) else []
    names = ", ".join(geos[:8]) + (f" and {len(geos) - 8} more" if len(geos) > 8 else "")
    return (
        f"{best['test'][0].upper()}{best['test'][1:]}{f' ({names})' if geos else ''}, a change in spend of "
        f"{number(best['spend_delta'], True)}. It should narrow that ROI by {best['reduction_pct']:.0f}%, "
        f"and is worth about {number(best['net_value'])} of the KPI after its cost."
    )


def effect_statement(version: "Version") -> str:
    """The main result of a geo_lift or campaign_impact version."""
    effects = version.table("impact")
    main = effects[effects["method"] == effects["method"].iloc[0]].set_index("quantity")
    row = main.loc["mean" if "mean" in main.index else "total"]
    unit = "day" if version.table("impact_series")["date"].diff().iloc[1].days == 1 else "week"
    how = "on average" if row.name == "mean" else "in total"
    length = f"{row['periods']} {unit}{'s' if row['periods'] > 1 else ''}"

    def ends(row: Any) -> str:
        return f"{number(row['low'], True)} to {number(row['high'], True)}"

    sentences = [
        f"The effect is {number(row['estimate'], True)} {how} "
        f"({main.loc['percent', 'estimate']:+.1f}%) over {length}, "
        f"with a {row['level']:.0%} range of {ends(row)}."
    ]
    if "iroas" in main.index:
        iroas = main.loc["iroas"]
        sentences.append(f"That is {number(iroas['estimate'])} per unit of spend ({ends(iroas)}).")
    if row["low"] <= 0 <= row["high"]:
        sentences.append("The range holds zero, so there may be no effect.")
    return " ".join(sentences)
