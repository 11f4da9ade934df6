"""`mmm compare`: two versions of a model, or two models."""

from typing import TYPE_CHECKING

import click

from mmm_pipeline.errors import InputError

from .common import project_option

if TYPE_CHECKING:
    from mmm_pipeline.store import Project, Version


def _fitted(project: "Project", choice: str) -> "Version":
    """A version as `mmm publish` names it, or a model's last run by its name or its spec's file."""
    from mmm_pipeline.store import choose_version

    stem = choice.rpartition("/")[2].removesuffix(".yaml").removesuffix(".yml")
    version = project.latest(stem) if stem in project.models() else choose_version(project, choice)
    if not version:
        raise InputError(f"{stem} has not been run. Run `mmm run {stem}` first.")
    if version.mix_spec and not version.has_table("roi"):
        raise InputError(f"{version.name} has no ROI to compare. Run it as far as `roi`.")
    if stem in project.models() and project.spec(stem) != version.spec:
        click.echo(f"The spec of {stem} has changed since it was last run.", err=True)
    return version


@click.command()
@click.argument("a")
@click.argument("b")
@project_option
def compare(a: str, b: str, project: "Project") -> None:
    """Compare two specs, or explain how ROI moved between two versions of one.

    A and B are models, such as main and trial, or versions, such as main@previous and main@live.
    """
    from mmm_pipeline.report.comparison import Comparison
    from mmm_pipeline.stages.reporting import report_inputs

    from .summary import print_exhibit, say

    first, second = _fitted(project, a), _fitted(project, b)
    comparison = Comparison(report_inputs(first), report_inputs(second))
    for side, version in (("A", first), ("B", second)):
        click.echo(f"{side} is {version.name}. Verdict: {version.verdict or 'none yet'}.")
    print_exhibit(comparison.roi())
    if first.model == second.model:
        from mmm_pipeline.stages import drift_between

        print_exhibit(comparison.causes(drift_between(first, second)))
    if held_out := comparison.held_out():
        print_exhibit(held_out)
    click.echo()
    for sentence in comparison.conclusions():
        say(sentence)
