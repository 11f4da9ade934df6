"""What comes first on the page, in the workbook and on the terminal: the basis and the conclusions."""

from mmm_pipeline.spec import MixSpec

from . import advice, plan_advice
from .caveats import caveats
from .inputs import ReportInputs
from .next_test_advice import next_test_advice
from .readout import Readout
from .wording import VERDICTS, percent

TITLES = {"geo_lift": "Geo test", "campaign_impact": "Effect of a change"}
MOST_FINDINGS = 8
CAVEATS = "What to bear in mind"
NO_PROOF = "The checks do not prove that media caused these results: only an experiment can."
NO_ADVICE = (
    "The model failed its scorecard, so it gives no advice. Its figures are shown so that the cause "
    "can be found."
)


def title(inputs: ReportInputs) -> str:
    return TITLES.get(inputs.spec.template, "Marketing mix")


def basis(inputs: ReportInputs) -> list[tuple[str, str]]:
    """What every number is measured in and over, as labelled facts."""
    units = inputs.units
    kpi = " + ".join(units.kpi_names) or 'the column "kpi"'
    if units.value:
        kpi += ", in money" if units.value == 1 else f", each worth {units.money(units.value)}"
    facts = [("KPI", kpi), ("Currency", units.currency or "not named in the files")]
    facts += [("Margin", percent(units.margin))] if units.margin else []
    return [*facts, ("Data", inputs.window.removeprefix("the "))]


def findings(inputs: ReportInputs) -> list[str]:
    """The first few things that were noticed in the data, and any in the priors."""
    found = list(inputs["data_checks"]["message"]) if inputs.has("data_checks") else []
    if len(found) > MOST_FINDINGS:
        found[MOST_FINDINGS:] = [f"{len(found) - MOST_FINDINGS} more are in the table data_checks."]
    return [*found, *inputs.prior_issues]


def verdict(inputs: ReportInputs) -> str:
    """What the verdict means, and what it does not."""
    told = VERDICTS[inputs.verdict] if inputs.verdict else "The scorecard has not run."
    is_usable_mix = isinstance(inputs.spec, MixSpec) and inputs.verdict != "fail"
    return f"{told} {NO_PROOF}" if is_usable_mix else told


def conclusions(inputs: ReportInputs) -> list[tuple[str, list[str]]]:
    """Sentences under their headings. `Backticks` mark what is typed into a spec."""
    if not isinstance(inputs.spec, MixSpec):
        readout = Readout(inputs)
        return [
            ("What changed", [readout.what_changed()]),
            ("What it did", [readout.result(), readout.conclusion()]),
            ("What to do next", [readout.next_step()]),
        ]
    if inputs.verdict == "fail":
        return [("No advice", [NO_ADVICE])]
    told = {
        "What media returned": [
            advice.headline(inputs),
            *advice.mediation_result(inputs),
            *advice.outcome_results(inputs),
        ],
        "What to move": [plan_advice.budget_advice(inputs)],
        "What to test next": next_test_advice(inputs),
        CAVEATS: caveats(inputs),
    }
    return [(heading, sentences) for heading, sentences in told.items() if any(sentences)]
