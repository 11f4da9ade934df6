"""The two outcomes that are reported in plain words, without a traceback."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Something the user supplied cannot be used. The message says where, what and what to do."""


class NotApplicable(Exception):
    """A stage or check has nothing to work on, such as a geo test without geos."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to `name`, or else lists the known ones."""
    by_folded = {choice.casefold(): choice for choice in known}
    if nearest := difflib.get_close_matches(name.casefold(), by_folded, n=1):
        return f'Did you mean "{by_folded[nearest[0]]}"?'
    names = list(by_folded.values())
    more = f" and {len(names) - 20} more" if len(names) > 20 else ""
    return f"Choose from: {', '.join(names[:20])}{more}." if names else "There are none."
