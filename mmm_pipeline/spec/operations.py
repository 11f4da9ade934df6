"""When a model refreshes by itself."""

from .base import Section


class Refresh(Section):
    pass
