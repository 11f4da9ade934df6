"""Where the data comes from, and how it is brought onto weeks."""

from .base import FilePattern, Names, Section


class Source(Section):
    file: FilePattern
    """A glob, relative to the data folder."""
    date: str
    geo: str | None = None
    kpi: str | None = None
    spend: dict[str, str] = {}
    controls: Names = ()


class PanelSpec(Section):
    pass
