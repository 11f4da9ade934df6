"""Bytes into text."""

import charset_normalizer

from .errors import InputError

# With every encoding as a candidate, short Windows files are misjudged.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]


def decode(content: bytes, name: str) -> str:
    """The text of a file. `name` is how the error refers to it."""
    best = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=1.0).best()
    if best is None:
        raise InputError(f"{name} is not readable as text. Save it as UTF-8.")
    return str(best)
