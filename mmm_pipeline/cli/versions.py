"""`mmm versions`, `mmm publish` and `mmm prune`."""

from typing import TYPE_CHECKING

import click

from .common import print_table, project_option

if TYPE_CHECKING:
    from mmm_pipeline.store import Project


@click.command()
@click.argument("model", required=False)
@project_option
def versions(model: str | None, project: "Project") -> None:
    """List the stored versions, oldest first."""
    from mmm_pipeline.store import standings
    from mmm_pipeline.store.version import model_of

    names = project.version_names(model and project.choose_model(model))
    found = [each for name in {*map(model_of, names)} for each in standings(project, name)]
    rows = [
        [
            each.version.name,
            f"{each.made:%Y-%m-%d %H:%M}",
            each.verdict,
            f"live. {each.reason or ''}".strip(". ") if each.live else "",
        ]
        for each in sorted(found, key=lambda each: each.made)
    ]
    rows += [[name, "", "damaged", ""] for name in sorted({*names} - {row[0] for row in rows})]
    if rows:
        print_table(["Version", "Made (UTC)", "Verdict", "Published"], rows, 4)
    else:
        click.echo("There are no versions yet. Make one with `mmm run`.")


@click.command()
@click.argument("version")
@project_option
@click.option("--reason", help="Why. It is recorded, and required if the version failed.")
def publish(version: str, project: "Project", reason: str | None) -> None:
    """Roll back to a version, or override its scorecard.

    VERSION is a name from `mmm versions`, or main@previous, main@latest or main@2026-03-02.
    """
    from mmm_pipeline.store import Publisher, choose_version

    chosen = choose_version(project, version)
    publisher = Publisher(project, chosen.model)
    publisher.publish(chosen, reason)
    click.echo(f"{chosen.name} is live in {publisher.folder}.")


@click.command()
@click.argument("model", required=False)
@project_option
@click.option("--keep", type=click.IntRange(0), default=10, show_default=True, help="Per model.")
@click.option("--dry-run", is_flag=True, help="List what would go, and delete nothing.")
def prune(model: str | None, project: "Project", keep: int, dry_run: bool) -> None:
    """Delete old versions, but never a live or a running one."""
    from mmm_pipeline import store

    models = (
        [project.choose_model(model)] if model else sorted({v.model for v in project.versions()})
    )
    queued: set[str] = set()
    if any(store.prune(project, name, keep, dry_run=True) for name in models):
        from mmm_pipeline_assets.instance import open_instance
        from mmm_pipeline_assets.runs import busy_partitions

        with open_instance(project) as instance:
            queued = busy_partitions(instance)
    gone = [v for name in models for v in store.prune(project, name, keep, dry_run, queued)]
    for version in gone:
        click.echo(f"{'Would delete' if dry_run else 'Deleted'} {version.name}")
    if not gone:
        click.echo("There is nothing to delete.")
