"""The next test in sentences: the one that pays best, the most informative, and what each costs."""

import pandas as pd

from .inputs import ReportInputs
from .units import Units
from .wording import capital, days, listed

BLUNT = 5
"""A test that narrows a range by less than this many percent teaches next to nothing."""
MUCH_MORE = 2
"""A sharper test is mentioned if it would be worth this many times as much as the one named."""


def next_test_advice(inputs: ReportInputs) -> list[str]:
    if not inputs.has("next_tests"):
        return [inputs.skipped.get("lift_design", "")]
    units, tests = inputs.units, inputs["next_tests"]
    best, clearest = tests.iloc[0], tests.iloc[tests["information_gain"].argmax()]
    informative = f"The most informative test: {_described(clearest, units)}"
    if not best["pays"]:
        best, told = clearest, [f"No test is worth clearly more than it costs. {informative}"]
        told[0] += " That is too little to be worth running." * bool(best["reduction_pct"] < BLUNT)
    else:
        told = [capital(_described(best, units))]
        told += [informative] * bool(clearest["reduction_pct"] > best["reduction_pct"])
    return told + _sharper(tests, best, units)


def _described(test: pd.Series, units: Units) -> str:
    where = f" ({listed(test['geos'].split('|'))})" if isinstance(test["geos"], str) else ""
    when = f", from {days(test['start'], test['end'])}" if pd.notna(test.get("start")) else ""
    cost = _worth(test["cost"], units) if test["cost"] else "nothing"
    return (
        f"{test['test']}{where}{when}. That changes spend by "
        f"{units.money(test['spend_delta'], True)} and {units.the_kpi} by about "
        f"{units.of_kpi(test['expected_lift'], True)}, which costs {cost} against other uses of the "
        f"money. It should narrow the range of that ROI by {test['reduction_pct']:z.0f}%, and bring "
        f"{_worth(test['decision_value'], units)} through a year of better budgets."
    )


def _sharper(tests: pd.DataFrame, named: pd.Series, units: Units) -> list[str]:
    """Where the doubt is dear but no national test can measure it, what a better one would bring."""
    if "value_if_halved" not in tests or tests["geos"].notna().any():
        return []
    dearest = tests.iloc[tests["value_if_halved"].fillna(0).argmax()]
    if not dearest["value_if_halved"] > MUCH_MORE * named["decision_value"]:
        return []
    return [
        f"A sharper test would teach more. One that halved the range for {dearest['channel']}, such "
        "as a geo test or a platform's lift study, would bring about "
        f"{_worth(dearest['value_if_halved'], units)}. To have a geo test designed, give the KPI by geo."
    ]


def _worth(amount: float, units: Units) -> str:
    """An amount of the KPI, in money if it has a value."""
    if units.worth:
        return f"{units.money(amount * units.worth)} in {units.worth_name}"
    return units.named(amount)
