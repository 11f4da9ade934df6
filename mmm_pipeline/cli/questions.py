"""`mmm what-if` and `mmm forecast`: answers from a stored version."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mmm_pipeline.errors import InputError

from .common import FILE, print_table, project_option

if TYPE_CHECKING:
    from mmm_pipeline.store import Project, Version

DATE = click.DateTime(["%Y-%m-%d"])
changes_argument = click.argument("changes", nargs=-1, metavar="NAME=CHANGE...")
model_option = click.option("--model", help="The model whose live version answers.")
version_option = click.option("--version", help="Answer from this version instead.")


def fitted_version(project: "Project", model: str | None, name: str | None) -> "Version":
    """The version that answers, which is named on the screen."""
    from mmm_pipeline.store import Publisher, choose_version

    version = (
        choose_version(project, name)
        if name
        else Publisher(project, project.choose_model(model)).live
    )
    if not version:
        raise InputError("No version is live. Run `mmm run`, or choose one with --version.")
    if version.mix_spec and not version.posterior_file.exists():
        raise InputError(f"{version.name} has not been fitted. Run it first.")
    caution = {
        "review": " Its scorecard has points to review.",
        "fail": " It failed its scorecard.",
        None: " It has no verdict yet.",
    }
    click.echo(f"From version {version.name}.{caution.get(version.verdict, '')}")
    return version


def warn_of_rough_forecasts(version: "Version") -> None:
    from mmm_pipeline.report.plan_advice import rough_forecasts
    from mmm_pipeline.stages.reporting import report_inputs

    from .summary import say

    if warning := rough_forecasts(report_inputs(version)):
        say(warning)


def by_name(pairs: tuple[str, ...]) -> dict[str, str]:
    """Words such as tv=+20%, as a mapping."""
    found = {}
    for pair in pairs:
        name, _, change = pair.rpartition("=")
        if not name:
            raise InputError(
                f'"{pair}" is not a change. Write tv=+20% for 20% more, or tv=0 for none.'
            )
        if name in found:
            raise InputError(f"{name} is changed twice. Name it once.")
        found[name] = change
    return found


def change_row(label: str, row: Mapping[Any, Any], name: str) -> list[str]:
    """A line of a table: a signed estimate and its range."""
    from mmm_pipeline.report.wording import interval, number

    return [label, number(row[f"{name}_mean"], True), interval(row, name, True)]


def net_rows(row: Mapping[Any, Any], name: str) -> list[list[str]]:
    """The line for a change in money, if it has been given one."""
    import math

    label = f"{row['unit'].capitalize()} less spend"
    return [] if math.isnan(row[f"{name}_mean"]) else [change_row(label, row, name)]


@click.command("what-if")
@changes_argument
@project_option
@model_option
@version_option
@click.option("--start", type=DATE, help="The first day of the change.")
@click.option("--end", type=DATE, help="The last day of the change.")
@click.option("--geo", multiple=True, help="Change this geo only. May be repeated.")
def what_if(
    changes: tuple[str, ...], project: "Project", model: str | None, version: str | None,
    start: datetime | None, end: datetime | None, geo: tuple[str, ...],
) -> None:  # fmt: skip
    """What the KPI would have been with other spend, prices or promotions.

    For example: mmm what-if tv=+20% search=0 price=-10%. A bare number multiplies a channel, and is
    a lever's new value. The name `all` stands for every other paid channel.
    """
    from mmm_pipeline import planning
    from mmm_pipeline.report.wording import number
    from mmm_pipeline.stages.posteriors import stored_posterior

    if not (asked := by_name(changes)):
        raise InputError("Name at least one change, such as tv=+20%.")
    stored = fitted_version(project, model, version)
    posterior, dates = stored_posterior(stored), {"start": start, "end": end}
    scenario = planning.scenario_from(asked, posterior.data.levers, geo=geo, **dates)
    tables = planning.what_if(posterior, {" ".join(changes): scenario}, stored.spec.panel)
    row = tables["scenarios"].to_dict("records")[0]
    shares = [f"{row[f'change_share_{part}']:+.1%}" for part in ("mean", "q05", "q95")]
    share = "Share of KPI" + (" then and there" if start or end or geo else "")
    rows = [
        ["Spend", number(row["spend_change"], True), ""],
        change_row("KPI", row, "change"),
        [share, shares[0], f"{shares[1]} to {shares[2]}"],
        *net_rows(row, "net_change"),
    ]
    print_table(["", "Change", "90% range"], rows)
    if row["beyond_observed"]:
        click.echo("This goes beyond what the data has seen, so the answer is extrapolated.")


@click.command()
@changes_argument
@project_option
@model_option
@version_option
@click.option("--weeks", type=click.IntRange(1, 104), help="How far to look ahead.")
@click.option(
    "--policy",
    type=click.Choice(["seasonal_naive", "carry_last", "zero", "supplied"]),
    help="How future media is filled in.",
)
@click.option("--plan", type=FILE, help="A table of future values, by week or month.")
def forecast(
    changes: tuple[str, ...], project: "Project", model: str | None, version: str | None,
    plan: Path | None, **overrides: Any,
) -> None:  # fmt: skip
    """The KPI in the weeks ahead, and the difference that changes such as tv=+20% would make."""
    from mmm_pipeline import planning
    from mmm_pipeline.report.wording import ORIGINS, interval, number
    from mmm_pipeline.stages.posteriors import stored_posterior

    asked, stored = by_name(changes), fitted_version(project, model, version)
    spec, posterior = stored.mix_spec, stored_posterior(stored)
    settings = spec.planning.forecast.model_copy(update={k: v for k, v in overrides.items() if v})
    files = {plan.name: plan} if plan else stored.files(settings.file) if settings.file else {}
    scenario = planning.scenario_from(asked, posterior.data.levers) if asked else None
    tables = planning.forecast(posterior, settings, spec.panel, planning.read_plan(files), scenario)
    weeks = tables["forecast"].to_dict("records")
    rows = [[f"{w['week']:%Y-%m-%d}", number(w["kpi_mean"]), interval(w, "kpi")] for w in weeks]
    rows.append(["Total", number(weeks[-1]["cumulative_mean"]), interval(weeks[-1], "cumulative")])
    print_table(["Week", "KPI", "90% range"], rows)
    warn_of_rough_forecasts(stored)
    if scenario:
        change = tables["forecast_change"]
        last = change.to_dict("records")[-1]
        rows = [
            ["Spend", number(change["spend_change"].sum(), True), ""],
            change_row("KPI", last, "cumulative_change"),
            *net_rows(last, "cumulative_net_change"),
        ]
        print_table([" ".join(changes), "Difference", "90% range"], rows)
    origins = tables["forecast_inputs"].groupby("filled_by")["variable"].unique()
    for origin, names in origins.items():
        named = (f"{name} (then {asked[name]})" if name in asked else name for name in names)
        click.echo(f"{ORIGINS[str(origin)]}: {', '.join(named)}")
