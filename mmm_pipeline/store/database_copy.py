"""The live version's copy in a database, for a spec with `publish_to`."""

from mmm_pipeline import warehouse
from mmm_pipeline.errors import InputError, suggest

from .project import Project
from .release import Release, published_files, verify
from .schema import schemas
from .version import Version


def copy_to_database(project: Project, live: Version, release: Release) -> None:
    """Bring the database up to the live version. If that fails, it keeps the one before."""
    try:  # Today's spec decides, so that a rollback to before `publish_to` reaches the database.
        target = project.spec(live.model).publish_to
    except InputError:
        target = live.spec.publish_to
    if not target:
        return
    for name in set(target.tables) - set(schemas()):
        raise InputError(
            f'publish_to.tables: there is no table "{name}". {suggest(name, schemas())}'
        )
    verify(live)
    chosen = {f.stem: f for f in published_files(live) if f.stem in (target.tables or schemas())}
    record = release.model_dump(include={"verdict", "published"}) | {"model_version": live.name}
    try:
        warehouse.publish_tables(target, live.model, dict.fromkeys(schemas()) | chosen, record)
    except (InputError, ConnectionError) as error:
        raise type(error)(
            f"{error} {live.name} is live in data/published, and the database keeps the version that "
            "it had. Run the same command again to bring it up to date."
        ) from None
