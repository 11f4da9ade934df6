"""A version's results on the terminal."""

import textwrap
from itertools import takewhile

import click

from mmm_pipeline import report
from mmm_pipeline.errors import InputError
from mmm_pipeline.report.exhibits.checks import graded
from mmm_pipeline.report.summary import conclusions, findings
from mmm_pipeline.report.tables import Table
from mmm_pipeline.report.wording import VERDICTS, day, interval, number
from mmm_pipeline.stages.reporting import report_inputs
from mmm_pipeline.store import Publisher, Version

from .common import print_table


def say(text: str, indent: str = "") -> None:
    plain = "".join(letter if letter.isprintable() else " " for letter in text)
    click.echo(
        textwrap.fill(plain, 100, initial_indent=indent, subsequent_indent=" " * len(indent))
    )


def print_exhibit(table: Table) -> None:
    """One of the report's tables, with each range in a column of its own."""
    rows = table.rows.to_dict("records")
    columns = []
    for column in (*table.columns, *table.remarks):
        columns.append([column.heading, *map(column.text, rows)])
        if column.bounds:
            columns.append([f"{column.level:.0%} range", *map(column.range_text, rows)])
    header, *lines = map(list, zip(*columns, strict=True))
    leading = takewhile(lambda column: column.style == "text", table.columns)
    print_table(header, lines, len(list(leading)))
    say(table.note)


def print_summary(version: Version, publisher: Publisher) -> None:
    stages, inputs = version.manifest.stages, report_inputs(version)
    if "panel" in stages:
        click.echo(f"\nThe panel has {len(inputs.weeks)} whole weeks, from {day(inputs.weeks[0])}.")
    for finding in findings(inputs):
        say(finding, "  - ")
    if roi := report.table("roi", inputs):
        print_exhibit(roi)
        _print_shortfalls(version)
    if inputs.verdict:
        click.secho(f"\nVerdict: {inputs.verdict}. {VERDICTS[inputs.verdict]}", bold=True)
        for check in graded(inputs).query("concern").itertuples():
            told = f"{check.message} {check.detail} {check.action}"
            say(f"{check.check} = {number(check.value)}. {told}", f"  {check.status}: ")
    if inputs.verdict or inputs.has("impact"):
        for title, sentences in conclusions(inputs):
            click.secho(f"\n{title}", bold=True)
            for sentence in sentences:
                say(sentence, "  ")
    click.echo(f"\nOutputs: {version.path}")
    if "report" in stages:
        click.echo(f"Report:  {version.report_file}")
    if publisher.live == version:
        click.echo(f"For BI:  {publisher.folder}")
    elif "published" in stages:
        live = f"{publisher.live.name} stays live" if publisher.live else "nothing is live"
        click.echo(f"Not published: {live}. See `mmm publish --help`.")


def _print_shortfalls(version: Version) -> None:
    if problem := version.manifest.stages["posterior"].facts["problem"]:
        say(f"Sampling fell short. {problem}")
    if version.has_table("lift_tests"):
        for test in version.table("lift_tests").query("status == 'skipped'").itertuples():
            say(f"Lift test {test.id} was skipped. {test.reason}")


def print_priors(version: Version) -> None:
    if not version.has_table("priors"):
        raise InputError(f"{version.model} is not a mix model, so it has no priors.")
    record = version.read_json("priors")
    rows = [
        [
            row["channel"],
            row["source"],
            number(row["roi_median"]),
            interval(row, "roi"),
            f"{row['share_q05']:.1%} to {row['share_q95']:.1%}",
            ""
            if row["source"] == "pooled"
            else f"{row['coverage']:.0%} in {number(row['low'])} to {number(row['high'])}",
        ]
        for row in version.table("priors").to_dict("records")
    ]
    print_table(["Channel", "Prior", "ROI", "90% range", "Share of KPI", "Stated range"], rows, 2)
    share, stated = record["baseline_preview"], record["baseline_share"]
    if stated:
        say(
            f"Baseline share: {share['share_q05']:.0%} to {share['share_q95']:.0%}, with "
            f"{stated['coverage']:.0%} in the stated {stated['low']:.0%} to {stated['high']:.0%}."
        )
    fan = version.table("prior_fan")
    inside = fan["observed"].between(fan["kpi_q05"], fan["kpi_q95"]).mean()
    say(
        f"Weekly KPI: the priors allow {interval(fan.mean(numeric_only=True), 'kpi')}, and the data "
        f"averages {number(fan['observed'].mean())}. {inside:.0%} of its weeks lie inside the fan."
    )
    for issue in record["issues"]:
        say(issue["message"], "  - ")
    click.echo(f"Figure: {version.figure_file('prior_fan')}")
