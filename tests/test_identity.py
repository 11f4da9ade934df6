"""A version's name changes with whatever can change a number, and with nothing else."""

import ast
import importlib.metadata
import shutil
import sys

import pytest

from mmm_pipeline.store import identity

# They draw, lock, load or lay out. The spec's parsers count through the hash of what they parse.
NO_ARITHMETIC = {
    *(
        "click",
        "filelock",
        "jinja2",
        "lazy-loader",
        "lets-plot",
        "xlsxwriter",
        "platformdirs",
        "threadpoolctl",
    ),
    *("h5netcdf", "h5py", "openpyxl", "pydantic", "pydantic-core", "ruamel.yaml"),
}


@pytest.mark.parametrize(
    ("file", "counts"),
    [
        ("stages/model.py", True),
        ("panel/weekly.sql", True),
        ("exports/vocabulary.toml", True),
        ("store/schemas/model.toml", True),
        ("report/templates/sliders.js", True),
        ("a_new_module.py", True),
        ("report/templates/report.css", False),
        ("cli/run.py", False),
        ("store/pruning.py", False),
        ("webhook.py", False),
        ("model/__init__.pyi", False),
    ],
)
def test_an_edit_makes_a_new_version_only_if_it_can_change_a_number(tmp_path, file, counts):
    copy = shutil.copytree(
        identity.PACKAGE, tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__")
    )
    with (copy / file).open("a") as edited:
        edited.write("\n")
    assert (identity.code_hash(copy) != identity.code_hash()) == counts


def test_an_upgrade_of_a_library_makes_a_new_version(monkeypatch):
    upgraded = identity.library_versions() | {"holidays": "99"}
    before = identity.code_hash()
    monkeypatch.setattr(identity, "library_versions", lambda: upgraded)
    assert identity.code_hash.__wrapped__() != before


def test_every_library_that_results_are_computed_with_is_counted():
    imported = set()
    for name, path in identity.sources().items():
        for node in ast.walk(ast.parse(path.read_bytes())) if name.endswith(".py") else ():
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    owners = importlib.metadata.packages_distributions()
    libraries = {
        owner.lower().replace("_", "-")
        for module in imported - {"mmm_pipeline", *sys.stdlib_module_names}
        for owner in owners[module]
    }
    assert libraries - NO_ARITHMETIC - set(identity.LIBRARIES) == set()
    assert "dagster" not in identity.LIBRARIES
