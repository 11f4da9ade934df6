"""How a function is declared as a chart or a table, and how one is found by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import pandas as pd

from mmm_pipeline.report import marks
from mmm_pipeline.report.inputs import ReportInputs
from mmm_pipeline.report.tables import Table


@dataclass(frozen=True)
class Chart:
    """One chart. The page draws it live; the Dagster UI and Jupyter show its SVG."""

    title: str
    note: str
    """The period and the basis of its numbers."""
    data: pd.DataFrame
    """The numbers behind it, at full precision."""
    draw: Callable[[pd.DataFrame], marks.Plot]
    """From rows of `data` to a Lets-Plot figure."""
    choice: Mapping[str, str] = field(default_factory=dict)
    """For a chart that follows the reader's choice, the `period` or `geo` that it opens with."""

    @property
    def plot(self) -> marks.Plot:
        """The Lets-Plot figure, to restyle or to save."""
        rows = self.data
        for name, value in self.choice.items():
            rows = rows[rows[name] == value]
        return self.draw(rows)

    def svg(self) -> str:
        """The chart as a picture that stands alone, with its title."""
        return str(marks.titled(self.plot, self.title, self.note).to_svg())

    def _repr_svg_(self) -> str:
        return self.svg()


type Maker[T] = Callable[[ReportInputs], T | None]


class Registry[T](dict[str, tuple[Maker[T], tuple[str, ...]]]):
    """Functions by name, each with the stored tables that it needs."""

    def of(self, *needs: str, name: str = "") -> Callable[[Maker[T]], Maker[T]]:
        """Register the decorated function, under its own name unless another is given."""

        def add(make: Maker[T]) -> Maker[T]:
            self[name or make.__name__] = make, needs
            return make

        return add

    def make(self, name: str, inputs: ReportInputs) -> T | None:
        make, needs = self[name]
        return make(inputs) if inputs.has(*needs) else None


CHARTS, TABLES = Registry[Chart](), Registry[Table]()


def chart(name: str, inputs: ReportInputs) -> Chart | None:
    """The chart of that name, or None if these results have nothing for it."""
    return CHARTS.make(name, inputs)


def charts(inputs: ReportInputs) -> dict[str, Chart]:
    """Every chart that these results have, by name."""
    return {name: found for name in CHARTS if (found := chart(name, inputs))}


def table(name: str, inputs: ReportInputs) -> Table | None:
    """The table of that name, or None if these results have nothing for it."""
    return TABLES.make(name, inputs)


def ranged(
    rows: pd.DataFrame, name: str, middle: str = "mean", /, **labels: object
) -> pd.DataFrame:
    """The rows with `name`'s estimate as `low`, `middle` and `high`, and with the `labels` added."""
    ends = {"low": f"{name}_q05", "middle": f"{name}_{middle}", "high": f"{name}_q95"}
    return rows.assign(**{end: rows[column] for end, column in ends.items()}, **labels)


def stacked(*parts: pd.DataFrame) -> pd.DataFrame:
    return pd.concat(parts, ignore_index=True)


def largest_first(channels: pd.DataFrame) -> list[tuple[str, pd.Series]]:
    """The columns by their totals. Those for which no colour is left are summed into one."""
    order = channels.sum().sort_values(ascending=False).index
    room = len(marks.PALETTE) - (len(order) > len(marks.PALETTE))
    rest = [(f"{len(order) - room} more", channels[order[room:]].sum(axis=1))]
    return [(name, channels[name]) for name in order[:room]] + rest * (len(order) > room)
