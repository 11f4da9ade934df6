"""Something in the data that is worth a look."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """One row of the table data_checks."""

    check: str
    message: str
    share: float | None = None
    """The part of a total that it moves, or None if it moves none."""
    variable: str | None = None
    value: float | None = None
