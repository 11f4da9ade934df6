"""What the scorecard's checks may look at."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from mmm_pipeline.errors import NotApplicable

from .scorecard import CouldNotRun, Result

if TYPE_CHECKING:
    import pandas as pd

    from mmm_pipeline.model.posterior import Posterior
    from mmm_pipeline.spec import Spec
    from mmm_pipeline.store.table_names import TableName

    from .residuals import Residuals

PANEL_KEYS = ["week", "geo", "role", "variable"]
"""What identifies a row of the table `panel`."""

type Measures = Mapping[str, tuple[float | None, str]]
"""What an experiment's analysis measured, by check: a value or None, and a sentence about it."""


class Results(Protocol):
    """The spec and the tables of one refresh."""

    @property
    def name(self) -> str: ...
    @property
    def spec(self) -> "Spec": ...
    def has_table(self, name: "TableName") -> bool: ...
    def table(self, name: "TableName") -> "pd.DataFrame": ...


@dataclass(frozen=True)
class Evidence:
    results: Results
    live: Results | None = None
    """Those that these would replace in BI."""
    load_posterior: "Callable[[], Posterior] | None" = None
    measures: Measures = field(default_factory=dict)
    not_made: Mapping[str, str] = field(default_factory=dict)
    """The tables that were wanted but could not be made, each with the reason."""

    @functools.cached_property
    def posterior(self) -> "Posterior":
        assert self.load_posterior
        return self.load_posterior()

    @functools.cached_property
    def residuals(self) -> "Residuals":
        from .residuals import Residuals

        return Residuals(self.posterior)

    def measured(self, check: str) -> Result:
        """What an experiment's analysis measured for a check."""
        value, detail = self.measures[check]
        if value is None:
            raise NotApplicable(detail)
        return value, detail

    def table(self, name: "TableName", inapplicable: str | None = None) -> "pd.DataFrame":
        """A table. Without it the check could not run, unless it is `inapplicable` for that reason."""
        if self.results.has_table(name):
            return self.results.table(name)
        if name in self.not_made or not inapplicable:
            raise CouldNotRun(self.not_made.get(name, f"The table `{name}` was not made."))
        raise NotApplicable(inapplicable)

    def worst(self, table: "pd.DataFrame", column: str, what: str, key: str = "channel") -> Result:
        """A column's largest value, and a message that says whose it is."""
        if table.empty:
            raise NotApplicable("There is nothing to measure it on.")
        row = table.sort_values(column, na_position="last").iloc[-1]
        return row[column], f"{what} is highest for {row[key]}: {row[column]:.3g}."
