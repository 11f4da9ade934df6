"""Every chart and table, each defined once as a function of the report's inputs."""

from . import (  # noqa: F401  (They register their exhibits.)
    checks,
    drivers,
    effects,
    evidence,
    experiments,
    forecasts,
    next_tests,
    periods,
    plans,
    returns,
)
from .registry import Chart, chart, charts, table

__all__ = ["Chart", "chart", "charts", "table"]
