"""Bytes into text, and names into the form in which they are compared."""

import unicodedata

import charset_normalizer

from .errors import InputError

# With every encoding as a candidate, short Windows files are misjudged.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]


def recognise(content: bytes, name: str) -> charset_normalizer.CharsetMatch:
    """The text of a file, as `str()`, and its `encoding`. Errors refer to the file by `name`."""
    matches = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=1.0)
    # It also ranks a short file's valid UTF-8 below the same bytes read as Windows text.
    best = next(
        (m for m in matches if m.encoding == "utf_8" and b"\0" not in content[:99]), matches.best()
    )
    if best is None:
        raise InputError(f"{name} is not readable as text. Save it as UTF-8.")
    return best


def fold(name: str) -> str:
    """A name without regard to letter case, spacing or underscores."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())
