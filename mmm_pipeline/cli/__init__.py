"""The `mmm` command."""

import click

from . import questions, run, start, versions
from .common import Commands


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mmm-pipeline")
def main() -> None:
    """From ad-platform downloads to a marketing mix model, a verdict and a budget plan."""


for command in (
    start.init,
    start.inspect,
    run.run,
    run.priors,
    run.ui,
    questions.what_if,
    questions.forecast,
    versions.versions,
    versions.publish,
    versions.compare,
    versions.prune,
):
    main.add_command(command)
