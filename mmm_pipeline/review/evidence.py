"""What the scorecard's checks may look at."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mmm_pipeline import model
from mmm_pipeline.errors import NotApplicable
from mmm_pipeline.store import Version

if TYPE_CHECKING:
    import pandas as pd

    from mmm_pipeline.model.posterior import Fit


@dataclass(frozen=True)
class Evidence:
    version: Version

    @functools.cached_property
    def fit(self) -> "Fit":
        return model.load_fit(self.version.posterior_file)

    @functools.cached_property
    def measures(self) -> dict[str, list]:
        """What an experiment's analysis measured: a value and a message by check."""
        return self.version.read_json("impact_measures")

    def table(self, name: str, otherwise: str = "It was not measured.") -> "pd.DataFrame":
        """A stored table. Without it the check is skipped, for the reason given."""
        if not self.version.has_table(name):
            raise NotApplicable(otherwise)
        return self.version.table(name)

    def worst(
        self, table: "pd.DataFrame", column: str, what: str, key: str = "channel"
    ) -> tuple[float, str]:
        """A column's largest value, and a message that says whose it is."""
        if table.empty:
            raise NotApplicable("There is nothing to measure it on.")
        row = table.sort_values(column, na_position="last").iloc[-1]
        return row[column], f"{what} is highest for {row[key]}: {row[column]:.3g}."
