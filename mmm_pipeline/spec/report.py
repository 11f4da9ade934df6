"""How results are presented."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from .base import Section

MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip


def _month_number(value: Any) -> Any:
    """A month's number, from that or from at least three letters of its name."""
    if not isinstance(value, str) or (name := value.strip().lower()).isdigit():
        return value
    for number, month in enumerate(MONTHS, start=1):
        if len(name) >= 3 and month.startswith(name):
            return number
    raise ValueError(f'"{value}" is not a month. Write it like april, or 4')


class ReportSpec(Section):
    fiscal_year_start: Annotated[int, BeforeValidator(_month_number)] = Field(
        default=1, ge=1, le=12
    )
    """The month in which years and their quarters begin, such as `april` or 4."""
