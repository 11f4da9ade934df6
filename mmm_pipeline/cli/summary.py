"""A version's results on the terminal."""

import textwrap

import click

from mmm_pipeline.errors import InputError
from mmm_pipeline.report import wording
from mmm_pipeline.report.wording import interval, number
from mmm_pipeline.store import Publisher, Version

from .common import print_table

MAX_FINDINGS = 8


def say(text: str, indent: str = "") -> None:
    plain = "".join(letter if letter.isprintable() else " " for letter in text)
    click.echo(
        textwrap.fill(plain, 100, initial_indent=indent, subsequent_indent=" " * len(indent))
    )


def print_summary(version: Version, publisher: Publisher) -> None:
    stages = version.manifest.stages
    if "panel" in stages:
        weeks, findings = version.table("panel")["week"], version.table("data_checks")["message"]
        click.echo(f"\nThe panel has {weeks.nunique()} whole weeks, from {weeks.min():%Y-%m-%d}.")
        for message in findings[:MAX_FINDINGS]:
            say(message, "  - ")
        if len(findings) > MAX_FINDINGS:
            say(f"{len(findings) - MAX_FINDINGS} more are in the table data_checks.", "  - ")
    if version.has_table("priors"):
        _print_issues(version)
    if version.has_table("roi"):
        _print_roi(version)
    if version.has_table("impact"):
        click.echo()
        say(wording.effect_statement(version))
    if verdict := version.verdict:
        click.secho(f"Verdict: {verdict}. {wording.VERDICTS[verdict]}", bold=True)
        for check in version.read_json("scorecard")["checks"]:
            if check["status"] in ("review", "fail"):
                told = f"{check['message']} {check['detail']} {check['action']}"
                say(
                    f"{check['check']} = {number(check['value'])}. {told}", f"  {check['status']}: "
                )
    if version.has_table("budget_plan") and "lift_design" in stages and verdict != "fail":
        say(wording.budget_advice(version), "Move:    ")
        say(wording.test_advice(version), "Test:    ")
    click.echo(f"\nOutputs: {version.path}")
    if "report" in stages:
        click.echo(f"Report:  {version.report_file}")
    if publisher.live == version:
        click.echo(f"For BI:  {publisher.folder}")
    elif "published" in stages:
        live = f"{publisher.live.name} stays live" if publisher.live else "nothing is live"
        click.echo(f"Not published: {live}. See `mmm publish --help`.")


def _print_roi(version: Version) -> None:
    table = version.table("roi").sort_values("roi_mean", ascending=False)
    columns = {"Spend": "spend", "Contribution": "contribution", "ROI": "roi_mean"}
    later = {"Marginal": "marginal_roi_mean", "Cost per unit": "cost_per_outcome_median"}
    later |= {"ROI in money": "value_roi_mean"} if table["value_roi_mean"].notna().any() else {}
    rows = [
        [
            row["channel"],
            *(number(row[c]) for c in columns.values()),
            interval(row, "roi"),
            *(number(row[c]) for c in later.values()),
        ]
        for row in table.to_dict("records")
    ]
    print_table(["Channel", *columns, "90% range", *later], rows)
    if problem := version.manifest.stages["posterior"].facts["problem"]:
        say(f"Sampling fell short. {problem}")
    if version.has_table("lift_tests"):
        for test in version.table("lift_tests").query("status == 'skipped'").itertuples():
            say(f"Lift test {test.id} was skipped. {test.reason}")


def _print_issues(version: Version) -> None:
    for issue in version.read_json("priors")["issues"]:
        say(issue["message"], "  - ")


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
    _print_issues(version)
    click.echo(f"Figure: {version.figure_file('prior_fan')}")
