"""The arguments of a what-if, a forecast or a plan, checked as a spec's keys and a file's rows are."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from pydantic import ValidationError

from mmm_pipeline import planning
from mmm_pipeline.errors import InputError, NotApplicable
from mmm_pipeline.panel.frames import as_arrow
from mmm_pipeline.spec.load import explain


def plain(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A copy in YAML's types: NumPy's and pandas' values as Python's, and dates and paths as text."""

    def convert(value: Any) -> Any:
        if isinstance(value, Mapping | pd.Series):
            return {str(key): convert(own) for key, own in value.items()}
        if isinstance(value, list | tuple | pd.Index) or getattr(value, "ndim", False):
            return [convert(own) for own in value]
        if isinstance(value, np.number | np.bool_ | np.str_):
            return value.item()
        return value if isinstance(value, str | int | float | None) else str(value)

    return convert(settings)


@contextmanager
def checked(call: str) -> Iterator[None]:
    """Report a setting that is wrong as a spec's would be, under the name of the call."""
    try:
        yield
    except ValidationError as error:
        raise InputError("\n".join(explain(own, call) for own in error.errors()[:10])) from None
    except NotApplicable as reason:
        raise InputError(str(reason)) from None


def read_planned(plan: Any) -> pd.DataFrame | None:
    """Future values from a file or a data frame."""
    if isinstance(plan, str | Path):
        if not (file := Path(plan).expanduser()).is_file():
            raise InputError(f"There is no file {plan}.")
        return planning.read_plan({file.name: file})
    with tempfile.TemporaryDirectory() as folder:
        pq.write_table(as_arrow(plan, "The plan"), file := Path(folder, "plan.parquet"))
        return planning.read_plan({"The plan": file})
