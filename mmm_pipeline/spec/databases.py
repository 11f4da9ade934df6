"""Where else the live version goes."""

from pydantic import Field

from .base import EnvironmentVariable, Names, Section


class PublishTo(Section):
    """A database that gets the live version's tables, for BI."""

    url_env: EnvironmentVariable
    """An environment variable that holds its SQLAlchemy URL."""
    in_schema: str | None = Field(default=None, alias="schema")
    """An existing schema. Default: the connection's own."""
    prefix: str = Field(default="mmm_", pattern=r"^([a-z][a-z0-9_]{0,29})?$")
    """What the name of each table starts with."""
    tables: Names = ()
    """The tables to publish. Default: all."""
