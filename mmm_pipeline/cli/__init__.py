"""The `mmm` command."""

import os
import sys

import click

from mmm_pipeline.runtime import collect_rarely

from . import compare, export, plan, questions, run, start, versions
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
    plan.plan,
    export.export,
    versions.versions,
    versions.publish,
    compare.compare,
    versions.prune,
):
    main.add_command(command)


def launch() -> None:
    """`main` in a process of its own."""
    collect_rarely()
    # The budget solver's C code sometimes prints, and stdout may hold only the result.
    sys.stdout = os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding, errors="replace")
    os.dup2(2, 1)
    main()
