"""Working in the database that an environment variable names, without ever showing its URL."""

import os
import re
from collections.abc import Callable
from urllib.parse import unquote

import sqlalchemy as sa

from mmm_pipeline.errors import InputError

# Without these, libpq waits for hours on a server that has stopped answering.
LIBPQ_PATIENCE = {
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
}


def with_connection(variable: str, work: Callable[[sa.Connection], None]) -> None:
    """Do `work` in the database whose URL is in `variable`. What it does not commit is undone.

    Raises ConnectionError if the database is out of reach, and InputError if it rejects the work.
    """
    if not (text := os.environ.get(variable, "").strip()):
        raise InputError(
            f"The environment variable {variable} is not set. Set it to the database's URL, such as "
            "postgresql://user:password@host/name."
        )
    engine, connected = _engine(variable, text), False
    try:
        with engine.connect() as connection:
            connected = True
            return work(connection)
    except Exception as error:
        if connected and not isinstance(error, sa.exc.SQLAlchemyError):
            raise
        cause = without_secrets(str(getattr(error, "orig", None) or error), text)
        lost = getattr(error, "connection_invalidated", False)
    # Raised here, so that no log can follow the error back to one that quotes the URL.
    if not connected:
        raise ConnectionError(f"The database in {variable} cannot be reached: {cause}")
    if lost:
        raise ConnectionError(f"The connection to the database in {variable} was lost: {cause}")
    raise InputError(f"The database in {variable} says: {cause}")


def without_secrets(message: str, url: str) -> str:
    """A driver's first line, with every part of the URL hidden: a mistyped password may be any."""
    address = url.partition("://")[2]
    parts = {
        piece
        for part in re.split(r"[:/@?&]", address)
        for piece in (part, unquote(part), *re.split(r"[=;+]", unquote(part)))
    }
    line = message.strip().partition("\n")[0]
    for part in sorted(filter(None, parts), key=len, reverse=True):
        line = re.sub(rf"(?<!\w){re.escape(part)}(?!\w)", "***", line)
    return line.rstrip(".") + "."


def _engine(variable: str, text: str) -> sa.Engine:
    try:
        url = sa.make_url(re.sub("^postgres:", "postgresql:", text))
        if url.get_driver_name().startswith("psycopg"):
            url = url.set(query=LIBPQ_PATIENCE | dict(url.query))
        return sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True)
    except ImportError as error:
        problem = f"needs the driver {error.name}. Install it with pip"
    except sa.exc.NoSuchModuleError:
        problem = "is for a database that SQLAlchemy does not know. Install its dialect with pip"
    except (sa.exc.ArgumentError, ValueError):
        problem = "is not valid. Write it like postgresql://user:password@host/name"
    raise InputError(f"The URL in {variable} {problem}.")
