"""Bytes into text, and names into the form in which they are compared."""

import re
import unicodedata

import charset_normalizer

from .errors import InputError

# With every encoding as a candidate, short Windows files are misjudged.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be"]
# Letters such as ł and ź, which Western Windows text would show as £, ³ or Ÿ inside a word. Given
# both as candidates, the library reads "Łódź" as Western and "£12" as Central European.
CENTRAL_EUROPEAN = re.compile(
    rb"[\x8d\x8f\x9d\x9f]|[\xa3\xaf][a-z\xf3\xea\xb9]{3}|[A-Za-z\xf3][\xb3\xb9\xbe\xbf][a-z\xf3\xea]"
    rb"|\bz\xb3|\d\W?K\xe8\B"
)


def recognise(content: bytes, name: str) -> charset_normalizer.CharsetMatch:
    """The text of a file, as `str()`, and its `encoding`. Errors refer to the file by `name`."""
    candidates = [*ENCODINGS, "cp1250" if CENTRAL_EUROPEAN.search(content) else "cp1252"]
    matches = charset_normalizer.from_bytes(content, cp_isolation=candidates, threshold=1.0)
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
