"""`mmm what-if` and `mmm forecast`: answers from a stored version."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mmm_pipeline.errors import InputError

from .common import print_table, project_option

if TYPE_CHECKING:
    from mmm_pipeline.store import Project, Version

DATE = click.DateTime(["%Y-%m-%d"])
changes_argument = click.argument("changes", nargs=-1, metavar="CHANNEL=FACTOR...")
model_option = click.option("--model", help="The model whose live version answers.")
version_option = click.option("--version", help="Answer from this version instead.")


def _stored(project: "Project", model: str | None, name: str | None) -> "Version":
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
    caution = {"fail": " It failed its scorecard.", None: " It has no verdict yet."}
    click.echo(f"From version {version.name}.{caution.get(version.verdict, '')}")
    return version


def _factors(changes: tuple[str, ...]) -> dict[str, float]:
    factors = {}
    for change in changes:
        channel, _, factor = change.rpartition("=")
        try:
            factors[channel] = float(factor)
        except ValueError:
            channel = ""
        if not channel or not 0 <= factors[channel] <= 1_000:
            raise InputError(
                f'"{change}" is not a change. Write tv=1.2 for 20% more, or tv=0 for none.'
            )
    return factors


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
    """What the KPI would have been with other spend.

    For example: mmm what-if tv=1.2 search=0. The name `all` stands for every other paid channel.
    """
    from mmm_pipeline import planning
    from mmm_pipeline.model import load_fit
    from mmm_pipeline.report.wording import interval, number
    from mmm_pipeline.spec.planning import Scenario

    if not (factors := _factors(changes)):
        raise InputError("Name at least one change, such as tv=1.2.")
    stored = _stored(project, model, version)
    scenario = Scenario(
        multiply=factors, start=start and start.date(), end=end and end.date(), geo=geo
    )
    tables = planning.what_if(
        load_fit(stored.posterior_file), {" ".join(changes): scenario}, stored.spec.panel
    )
    row = tables["scenarios"].iloc[0]
    shares = [f"{row[f'change_share_{part}']:+.1%}" for part in ("mean", "q05", "q95")]
    rows = [
        ["Spend", number(row["spend_change"], True), ""],
        ["KPI", number(row["change_mean"], True), interval(row, "change", True)],
        ["Share of KPI", shares[0], f"{shares[1]} to {shares[2]}"],
    ]
    print_table(["", "Change", "90% range"], rows)
    if row["beyond_observed"]:
        click.echo(
            "This is more weekly spend than the data has seen, so the curve is extrapolated."
        )


@click.command()
@changes_argument
@project_option
@model_option
@version_option
@click.option("--weeks", type=click.IntRange(1, 104), help="How far to look ahead.")
@click.option(
    "--policy",
    type=click.Choice(["seasonal_naive", "carry_last", "zero", "supplied"]),
    help="How future values are filled.",
)
@click.option(
    "--plan",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A table of future values.",
)
def forecast(
    changes: tuple[str, ...], project: "Project", model: str | None, version: str | None,
    plan: Path | None, **overrides: Any,
) -> None:  # fmt: skip
    """The KPI in the weeks ahead, with optional changes to spend."""
    from mmm_pipeline import planning
    from mmm_pipeline.model import load_fit
    from mmm_pipeline.report.wording import interval, number

    factors, stored = _factors(changes), _stored(project, model, version)
    spec = stored.mix_spec
    settings = spec.planning.forecast.model_copy(update={k: v for k, v in overrides.items() if v})
    files = {plan.name: plan} if plan else stored.files(settings.file) if settings.file else {}
    tables = planning.forecast(load_fit(stored.posterior_file), spec, settings, files, factors)
    weeks = tables["forecast"].to_dict("records")
    rows = [[f"{w['week']:%Y-%m-%d}", number(w["kpi_mean"]), interval(w, "kpi")] for w in weeks]
    rows.append(["Total", number(weeks[-1]["cumulative_mean"]), interval(weeks[-1], "cumulative")])
    print_table(["Week", "KPI", "90% range"], rows)
    for origin, names in (
        tables["forecast_inputs"].groupby("filled_by")["variable"].unique().items()
    ):
        click.echo(f"{origin}: {', '.join(names)}")
