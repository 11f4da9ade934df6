"""Tables, with the charts, report and workbook that are made from them."""

from pathlib import Path

import pandas as pd

from mmm_pipeline import report
from mmm_pipeline.errors import InputError, suggest
from mmm_pipeline.report import plan_advice
from mmm_pipeline.report.exhibits import Chart
from mmm_pipeline.report.summary import NO_ADVICE
from mmm_pipeline.store import schemas
from mmm_pipeline.store.atomic import write_text

from .display import Overview
from .folders import Location


class Exhibited:
    """What a `Result` and a `Plan` share."""

    def __init__(self, inputs: report.ReportInputs) -> None:
        self._inputs = inputs

    @property
    def tables(self) -> list[str]:
        """The names of its tables."""
        return sorted(self._inputs.tables)

    def table(self, name: str) -> pd.DataFrame:
        """A table by name, such as "roi", "contributions", "scorecard" or "impact"."""
        if name not in self._inputs.tables:
            known = f"This version has no table {name}. It has: {', '.join(self.tables)}."
            unknown = f'There is no table "{name}". {suggest(name, self.tables)}'
            raise InputError(known if name in schemas() else unknown)
        return self._inputs[name].copy()

    @property
    def charts(self) -> list[str]:
        """The names of its charts."""
        return sorted(report.charts(self._inputs))

    def chart(self, name: str) -> Chart:
        """One of the report's charts. A notebook shows it; it has `data`, `svg()` and `plot` (Lets-Plot)."""
        charts = report.charts(self._inputs)
        if name not in charts:
            raise InputError(f'This version has no chart "{name}". {suggest(name, charts)}')
        return charts[name]

    def report(self, file: Location = "report.html") -> Path:
        """Write the report as one HTML page, replacing any file of that name."""
        write_text(path := self._target(file, ".html"), report.report_html(self._inputs))
        return path

    def to_excel(self, file: Location = "results.xlsx") -> Path:
        """Write the workbook of `mmm export`, replacing any file of that name."""
        report.write_workbook(self._inputs, path := self._target(file, ".xlsx"))
        return path

    def _target(self, file: Location, suffix: str) -> Path:
        path = Path(file).expanduser()
        if path.suffix.casefold() != suffix or path.is_dir():
            raise InputError(f"{file}: name a file that ends in {suffix}.")
        if not self._inputs.verdict:
            raise InputError("This version has no verdict yet. Fit it without `only`.")
        return path

    def _overview(self) -> Overview:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._overview().text()

    def _repr_html_(self) -> str:
        return self._overview().html()


class Plan(Exhibited):
    """What `Result.plan` returns. Printed, or last in a cell, it shows its advice.

    It has `tables`, `table`, `charts`, `chart`, `report` and `to_excel` as a `Result` does, with this
    plan in place of the spec's: in `media_plan` by week, `budget_plan` by channel, and `budget_summary`.
    """

    def _overview(self) -> Overview:
        inputs = self._inputs
        told = NO_ADVICE if inputs.verdict == "fail" else plan_advice.budget_advice(inputs)
        return Overview(
            inputs, [("Budget plan", [told])], ["budget_plan"], ["budget", "plan_by_month"]
        )
