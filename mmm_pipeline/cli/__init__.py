"""The `mmm` command."""

import click

from .common import Commands


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mmm-pipeline")
def main() -> None:
    """From ad-platform downloads to a marketing mix model, a verdict and a budget plan."""
