"""Results as a notebook shows them, in the report's own words, tables and charts."""

import base64
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import jinja2
import pandas as pd

from mmm_pipeline import report
from mmm_pipeline.report.exhibits.checks import graded
from mmm_pipeline.report.summary import basis, conclusions, findings, title, verdict
from mmm_pipeline.report.tables import Table

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("mmm_pipeline.api"), autoescape=True)

type Sections = list[tuple[str, list[str]]]


@dataclass(frozen=True)
class Overview:
    """Sentences under their headings, then those of these tables and charts that have data."""

    inputs: report.ReportInputs
    sections: Sections
    tables: Sequence[str]
    charts: Sequence[str]

    def text(self) -> str:
        parts = [
            "\n".join([heading, *(textwrap.indent(textwrap.fill(one, 98), "  ") for one in told)])
            for heading, told in self.sections
        ]
        for table in self._tables():
            rows = _cells(table).to_string(index=False)
            parts.append(f"{table.title}\n{rows}\n{textwrap.fill(table.note, 100)}")
        return "\n\n".join(parts)

    def html(self) -> str:
        """Charts are images, so that one's styles cannot reach another or the notebook."""
        charts = [chart for name in self.charts if (chart := report.chart(name, self.inputs))]
        return _TEMPLATES.get_template("overview.html").render(
            sections=self.sections,
            tables=[(table, _cells(table)) for table in self._tables()],
            charts=[(own.title, base64.b64encode(own.svg().encode()).decode()) for own in charts],
        )

    def _tables(self) -> list[Table]:
        return [table for name in self.tables if (table := report.table(name, self.inputs))]


def result_overview(inputs: report.ReportInputs) -> Overview:
    """What a version has to say, as far as it has run."""
    sections: Sections = []
    if inputs.has("panel"):
        sections.append((title(inputs), [f"{label}: {fact}" for label, fact in basis(inputs)]))
    if notes := findings(inputs):
        sections.append(("About the data", notes))
    concerns = graded(inputs).query("concern").itertuples() if inputs.verdict else ()
    told = [f"{own.check} ({own.status}): {own.message} {own.action}" for own in concerns]
    sections.append((f"Verdict: {inputs.verdict or 'none yet'}", [verdict(inputs), *told]))
    sections += conclusions(inputs) if inputs.verdict else []
    charts = ["roi", "decomposition"] if inputs.has("roi") else ["prior_fan", "counterfactual"]
    return Overview(inputs, sections, ["roi"], charts)


def _cells(table: Table) -> pd.DataFrame:
    rows, cells = table.rows.to_dict("records"), {}
    for column in table.columns:
        ranges = (f" ({text})" if (text := column.range_text(row)) else "" for row in rows)
        heading = (
            f"{column.heading} ({column.level:.0%} range)" if column.bounds else column.heading
        )
        cells[heading] = [column.text(row) + own for row, own in zip(rows, ranges, strict=True)]
    return pd.DataFrame(cells)
