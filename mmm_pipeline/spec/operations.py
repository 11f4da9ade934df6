"""When a model refreshes by itself, and who hears of trouble."""

from pydantic import Field

from .base import Section
from .sources import TimeZone


class Refresh(Section):
    cron: str | None = None
    """When to look for changed files, such as `0 6 * * 1` for Mondays at six."""
    timezone: TimeZone = "UTC"
    """The time zone of `cron`."""
    paused: bool = False
    """Whether the schedule starts switched off, until someone switches it on in the UI."""
    on_new_files: bool = False
    """Also refresh when the files change, once they have stopped growing."""
    webhook_env: str | None = Field(default=None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    """An environment variable with a URL that is told of a withheld or failed refresh."""
