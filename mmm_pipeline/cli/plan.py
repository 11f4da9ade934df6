"""`mmm plan`: the budget for the weeks ahead, from a stored version and without a refit."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mmm_pipeline.errors import InputError, NotApplicable

from .common import FILE, print_table, project_option
from .questions import (
    DATE,
    change_row,
    fitted_version,
    model_option,
    net_rows,
    version_option,
    warn_of_rough_forecasts,
)

if TYPE_CHECKING:
    import pandas as pd

    from mmm_pipeline.report import ReportInputs
    from mmm_pipeline.spec.budget import BudgetSpec
    from mmm_pipeline.store import Project

type Tables = dict[str, "pd.DataFrame"]

AMOUNTS = {
    "spend_today": "A year before",
    "spend_usual": "Usual now",
    "spend_yours": "Yours",
    "spend_planned": "Advised",
}
PLANS = {"year_before": "A year before", "yours": "Yours", "advised": "Advised"}


@click.command()
@project_option
@model_option
@version_option
@click.option("--start", type=DATE, help="The plan's first day.  [default: after the data]")
@click.option("--end", type=DATE, help="Its last day.")
@click.option("--weeks", type=int, help="Its length, in place of --end.")
@click.option("--total", type=float, help="The budget.  [default: the usual spend]")
@click.option("--goal", type=click.Choice(["profit"]), help="Find the most profitable budget.")
@click.option("--target-kpi", type=float, help="Find the least budget that reaches this KPI.")
@click.option("--target-roi", type=float, help="Find the largest budget with this ROI.")
@click.option("--target-marginal-roi", type=float, help="Spend while the next unit returns this.")
@click.option("--max-change", type=float, help="How far a channel may move, such as 0.3.")
@click.option(
    "--timing", type=click.Choice(["observed", "last_year", "free"]), help="How far weeks may move."
)
@click.option("--by-geo", is_flag=True, default=None, help="Also move money between geos.")
@click.option("--file", "--plan", type=FILE, help="Your own plan, by week or month, to score too.")
@click.option("--with-test", is_flag=True, help="Write the best test into the plan, if one pays.")
@click.option(
    "--output", type=click.Path(dir_okay=False, path_type=Path), help="Save the weeks as CSV."
)
def plan(
    project: "Project", model: str | None, version: str | None, file: Path | None, with_test: bool,
    output: Path | None, **options: Any,
) -> None:  # fmt: skip
    """The best spend for the weeks ahead, against the same weeks a year before.

    It follows `planning.budget` as the spec now stands, so an edit there needs no new run. With
    --version it follows that version's own.
    """
    from mmm_pipeline import planning
    from mmm_pipeline.report.csv_files import write_csv
    from mmm_pipeline.spec import MixSpec
    from mmm_pipeline.stages.planning import next_tests
    from mmm_pipeline.stages.posteriors import stored_posterior
    from mmm_pipeline.stages.reporting import report_inputs

    if output and (
        output.suffix.lower() != ".csv" or (file and output.resolve() == file.resolve())
    ):
        raise InputError("--output must be a .csv file, and not the plan that is being scored.")
    stored = fitted_version(project, model, version)
    spec, written = stored.mix_spec, None if version else project.spec(stored.model)
    asked = written.planning if isinstance(written, MixSpec) else spec.planning
    changes = {
        name: value.date() if isinstance(value, datetime) else value
        for name, value in options.items()
        if value is not None
    }
    budget = _with_changes(asked.budget, changes)
    planned = planning.read_plan({file.name: file}) if file else None
    try:
        tables = planning.plan_budget(
            stored_posterior(stored), asked.budget, spec.panel, planned, changes
        )
        _print_plan(tables)
        warn_of_rough_forecasts(stored)
        if with_test:
            changed = spec.model_copy(
                update={"planning": asked.model_copy(update={"budget": budget})}
            )
            tables |= next_tests(stored, changed, tables["media_plan"])
            inputs = report_inputs(stored)
            _print_test(
                replace(
                    inputs,
                    tables={name: inputs[name] for name in inputs.tables.keys() & {"roi"}} | tables,
                )
            )
    except NotApplicable as reason:
        raise InputError(str(reason)) from None
    if output:
        write_csv(tables.get("media_plan_with_test", tables["media_plan"]), output)
        click.echo(f"The plan by week is in {output}.")


def _with_changes(budget: "BudgetSpec", changes: dict[str, Any]) -> "BudgetSpec":
    from pydantic import ValidationError

    from mmm_pipeline.spec.load import explain

    try:
        return budget.but(**changes)
    except ValidationError as error:
        raise InputError(explain(error.errors()[0], "mmm plan")) from None


def _print_plan(tables: Tables) -> None:
    from mmm_pipeline.report.plan_advice import leans_on_timing
    from mmm_pipeline.report.wording import chance, counted, days, interval, number

    from .summary import say

    overall = tables["budget_summary"].to_dict("records")[0]
    unit, worth = overall["unit"].replace("kpi", "KPI"), overall["unit_worth"]
    if overall["note"]:
        say(overall["note"])
    click.echo(
        f"{days(overall['start'], overall['end'])} ({counted(overall['weeks'], 'week')}). "
        f"ROI is {unit} per unit of spend"
        + (" (revenue × margin), so 1 breaks even." if unit == "profit" else ".")
    )
    _print_lines(tables["budget_plan"], worth)
    _print_months(tables["media_plan_by_month"])
    extra = overall["spend_planned"] - overall["spend_today"]
    rows = [["Spend", number(round(extra, 2), True), ""], change_row("KPI", overall, "gain")]
    if abs(overall["gain_mean"] - overall["gain_from_moving_mean"]) > 0.005 * abs(
        overall["gain_mean"]
    ):
        rows.append(change_row("KPI from moving money alone", overall, "gain_from_moving"))
    if leans_on_timing(overall):
        rows.append(change_row("KPI from the choice of weeks alone", overall, "gain_from_timing"))
    print_table(
        ["Against a year before", "Change", "90% range"], rows + net_rows(overall, "net_gain")
    )
    click.echo(
        f"The chance that it beats the usual pattern at the same total is "
        f"{chance(overall['chance_from_moving'])}. The KPI should come to "
        f"{number(overall['kpi_mean'])} ({interval(overall, 'kpi')})."
    )
    if overall["goal"] == "target_kpi":
        at_most = (tables["budget_plan"]["at_bound"].isin(["max", "stopped"])).all()
        click.echo(
            f"The chance of reaching {number(overall['target_kpi'])} is "
            f"{chance(overall['chance_of_target'])}."
            + " Every channel is at its upper limit: raise --max-change to spend more."
            * at_most
        )

    def scored(label: str, row: dict[Any, Any]) -> list[str]:
        cells = [label, number(row["spend"]), number(worth * row["roi"])]
        net = [number(row["net_gain_mean"], True)] * (unit != "KPI")
        return [*cells, *change_row("", row, "gain")[1:], *net]

    header = ["Spend", "ROI", "KPI gained", "90% range"]
    header += [f"{unit.capitalize()} less spend"] * (unit != "KPI")
    frontier = tables["budget_frontier"].to_dict("records")
    print_table(["Other budgets", *header], [scored("Advised" * r["advised"], r) for r in frontier])
    if "plan_comparison" in tables:
        plans = tables["plan_comparison"].set_index("plan").to_dict("index")
        rows = [
            [*scored(PLANS[str(name)], row), number(row["gain_from_moving_mean"], True)]
            for name, row in plans.items()
        ]
        print_table(["Plan", *header, "KPI from moving money"], rows)
        click.echo(
            f"Against the advised plan, yours changes the KPI by "
            f"{number(plans['yours']['against_advised_mean'], True)} "
            f"({interval(plans['yours'], 'against_advised', True)})."
        )


def _print_lines(lines: "pd.DataFrame", worth: float) -> None:
    from mmm_pipeline.report.plan_advice import moved_from
    from mmm_pipeline.report.wording import BOUNDS, number, percent

    start, rows = moved_from(lines), []
    shown = {"spend_today", start, "spend_yours", "spend_planned"}.intersection(lines)
    amounts = {column: title for column, title in AMOUNTS.items() if column in shown}
    for line in lines.to_dict("records"):
        before, advised = line[start], line["spend_planned"]
        remarks = BOUNDS.get(line["at_bound"]), "untried spend" * line["beyond_observed"]
        rows.append(
            [
                f"{line['channel']} in {line['geo']}" if line["geo"] else line["channel"],
                *(number(line[column]) for column in amounts),
                percent(round(advised / before - 1, 3), True) if before else "",
                number(worth * line["marginal_roi"]) if advised else "",
                ", ".join(filter(None, remarks)),
            ]
        )
    rows.append(["Total", *(number(lines[column].sum()) for column in amounts)])
    change = "Change on usual" if start == "spend_usual" else "Change"
    print_table(["Channel", *amounts.values(), change, "Marginal ROI", ""], rows)


def _print_months(months: "pd.DataFrame") -> None:
    from mmm_pipeline.report.wording import number

    table = months.pivot_table("spend", "month", "channel", "sum")
    table = table.loc[:, table.any()]
    rows = [
        [f"{month:%b %Y}", *map(number, amounts), number(sum(amounts))]
        for month, *amounts in table.itertuples()
    ]
    print_table(["Month", *table.columns, "Total"], rows)


def _print_test(inputs: "ReportInputs") -> None:
    from mmm_pipeline.report.next_test_advice import next_test_advice

    from .summary import say

    best = inputs["next_tests"].iloc[0]
    click.secho("\nWhat to test next", bold=True)
    for sentence in next_test_advice(inputs):
        say(sentence, "  ")
    if not inputs.has("media_plan_with_test"):
        say("It does not fit into this plan." if best["pays"] else "The plan has no test.", "  ")
    if isinstance(best["geo_lift_spec"], str):
        click.echo(f"\n{best['geo_lift_spec']}")
