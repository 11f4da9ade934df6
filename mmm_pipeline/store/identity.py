"""Which code and libraries are part of a version's identity: those that can change a number."""

import functools
import hashlib
import importlib.metadata
from pathlib import Path

LIBRARIES = (
    "arviz-stats",
    "charset-normalizer",
    "duckdb",
    "holidays",
    "llvmlite",
    "numba",
    "numpy",
    "nutpie",
    "pandas",
    "pyarrow",
    "pymc",
    "pymc-extras",
    "pymc-marketing",
    "pytensor",
    "python-calamine",
    "python-dateutil",
    "scipy",
    "statsmodels",
    "xarray",
)
PACKAGE = Path(__file__).parents[1]
SOURCE_TYPES = (".py", ".sql", ".toml", ".html", ".js")
# A list of what is left out, so that a new package counts until someone decides otherwise. The
# report counts, since its advice and sliders work out numbers of their own.
PLUMBING = ("api/", "cli/", "simulate/", "store/", "warehouse/", "webhook.py", "spec/operations.py")
STORED_COLUMNS = ("store/schema", "store/tables.py")


@functools.cache
def library_versions() -> dict[str, str]:
    """The installed version of each of LIBRARIES."""
    return {name: importlib.metadata.version(name) for name in LIBRARIES}


def sources(package: Path = PACKAGE) -> dict[str, Path]:
    """The package's files that take part in computing a result, by their paths inside it."""
    found = {path.relative_to(package).as_posix(): path for path in package.rglob("[!.]*.*")}
    return {
        name: found[name]
        for name in sorted(found)
        if name.endswith(SOURCE_TYPES)
        and (name.startswith(STORED_COLUMNS) or not name.startswith(PLUMBING))
    }


@functools.cache
def code_hash(package: Path = PACKAGE) -> str:
    """Changes when one of `sources` or of LIBRARIES does."""
    digest = hashlib.sha256(repr(library_versions()).encode())
    for path in sources(package).values():
        digest.update(path.read_bytes())
    return digest.hexdigest()
