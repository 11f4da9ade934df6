"""What the scorecard's checks may look at."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mmm_pipeline import model
from mmm_pipeline.errors import NotApplicable
from mmm_pipeline.store import Version

from .scorecard import Result

if TYPE_CHECKING:
    import pandas as pd

    from mmm_pipeline.model.posterior import Fit

type Measures = Mapping[str, tuple[float | None, str]]


@dataclass(frozen=True)
class Evidence:
    version: Version
    measures: Measures | None = None
    """Those of an experiment that the version names, in place of its own."""

    @functools.cached_property
    def fit(self) -> "Fit":
        return model.load_fit(self.version.posterior_file)

    def measured(self, check: str) -> Result:
        """What an experiment's analysis measured for a check."""
        value, detail = (self.measures or self.version.read_json("impact_measures"))[check]
        if value is None:
            raise NotApplicable(detail)
        return value, detail

    def table(self, name: str, otherwise: str = "It was not measured.") -> "pd.DataFrame":
        """A stored table. Without it the check is skipped, for the reason given."""
        if not self.version.has_table(name):
            raise NotApplicable(otherwise)
        return self.version.table(name)

    def worst(self, table: "pd.DataFrame", column: str, what: str, key: str = "channel") -> Result:
        """A column's largest value, and a message that says whose it is."""
        if table.empty:
            raise NotApplicable("There is nothing to measure it on.")
        row = table.sort_values(column, na_position="last").iloc[-1]
        return row[column], f"{what} is highest for {row[key]}: {row[column]:.3g}."
