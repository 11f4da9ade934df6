"""The reference page of the Python interface, from its signatures and docstrings."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import mmm_pipeline

INTRO = """# Python reference

Everything here is imported from `mmm_pipeline`. [Python](python.md) has worked examples. Input that cannot be
used raises `InputError`, a `ValueError` whose message says what to do.
"""
FUNCTIONS = ("fit", "open_version", "load_model", "lift_design", "read_export")
ESTIMATORS = ("tbr_effect", "synthetic_control", "series_effect")


def python_page() -> Iterator[str]:
    yield INTRO
    for name in (*FUNCTIONS, *ESTIMATORS):
        yield _entry("##", name, getattr(mmm_pipeline, name))
    shown = set()
    for kind in (mmm_pipeline.Result, mmm_pipeline.Plan):
        yield f"## {kind.__name__}\n\n{inspect.getdoc(kind)}\n"
        members = {name: own for base in kind.__mro__[-2::-1] for name, own in vars(base).items()}
        for name, member in members.items():
            if not name.startswith("_") and name not in shown:
                yield _entry("###", name, member)
        shown |= members.keys()


def _entry(heading: str, name: str, member: Any) -> str:
    if isinstance(member, property | cached_property):
        return f"{heading} {name}\n\n{inspect.getdoc(member)}\n"
    return f"{heading} {name}\n\n`{name}({_arguments(member)})`\n\n{inspect.getdoc(member)}\n"


def _arguments(function: Any) -> str:
    """As they are written, without annotations or `self`."""
    source = textwrap.dedent(inspect.getsource(function))
    arguments = next(own for own in ast.walk(ast.parse(source)) if isinstance(own, ast.arguments))
    for own in ast.walk(arguments):
        if isinstance(own, ast.arg):
            own.annotation = None
    return ast.unparse(arguments).removeprefix("self").removeprefix(", ")
