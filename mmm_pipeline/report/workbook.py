"""The workbook: a summary sheet, then the report's tables as numbers that can be calculated with."""

import io
import math
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import xlsxwriter

from mmm_pipeline.panel.roles import NATIONAL
from mmm_pipeline.store import replacing

from . import exhibits, summary
from .exhibits.checks import graded
from .inputs import ReportInputs
from .tables import Column, Table, text
from .wording import day

SHEETS = (
    "period_returns", "due_to", "marginal_roi", "campaigns", "levers", "mediation",
    "roi_by_outcome", "cross_effects", "budget_plan", "media_plan_by_month", "media_plan",
    "scenarios", "forecast", "next_tests", "media_plan_with_test", "lift_tests", "forecast_record",
    "plan_record", "drift", "parts", "weekly_contributions", "weekly_fit", "impact_series",
    "scorecard", "findings", "reconciliation",
)  # fmt: skip
"""The tables that get a sheet, in order, if the results have them."""
SUMMARY_COLUMNS, SUMMARY_WIDTH = 9, 15
NUMBER_FORMATS = {
    "percent": "0.0%",
    "percent_change": "+0.0%;-0.0%;0.0%",
    "count": "#,##0",
    "exact": "#,##0.00",
    "date": "d mmm yyyy",
    "month": "mmm yyyy",
    "text": "@",
}
HEADING = {"bold": True, "bg_color": "#EAF2FA", "bottom": 1, "text_wrap": True, "valign": "top"}
NOTE = {"font_color": "#5C6773"}


def write_workbook(inputs: ReportInputs, path: str | Path) -> None:
    """Write an .xlsx file, replacing any that is there. Text is never read as a formula or a link."""
    content = io.BytesIO()
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(content, options) as book:
        tables = [_with_keys(table) for name in SHEETS if (table := exhibits.table(name, inputs))]
        _write_summary(book, inputs, tables)
        for table in tables:
            sheet = book.add_worksheet(table.title)
            _paragraph(book, sheet, 0, table.title, {"bold": True, "font_size": 14})
            _paragraph(book, sheet, 1, table.note, NOTE)
            columns = _write_table(book, sheet, 3, table)
            sheet.set_column(0, max(len(columns), SUMMARY_COLUMNS), SUMMARY_WIDTH)
            for place, column in enumerate(columns):
                if column.style == "text":
                    longest = table.rows[column.field].fillna("").astype(str).str.len().max()
                    sheet.set_column(place, place, min(max(longest + 2, SUMMARY_WIDTH), 70))
            sheet.freeze_panes(4, 0)
            sheet.autofilter(3, 0, 3 + len(table.rows), len(columns) - 1)
            sheet.repeat_rows(3)
        for sheet in book.worksheets():
            sheet.set_landscape()
            sheet.fit_to_pages(1, 0)
    with replacing(Path(path)) as draft:
        draft.write_bytes(content.getvalue())


def _write_summary(book: Any, inputs: ReportInputs, tables: list[Table]) -> None:
    sheet, bold = book.add_worksheet("Summary"), {"bold": True}
    sheet.hide_gridlines(2)
    sheet.set_column(0, 0, 2 * SUMMARY_WIDTH)
    sheet.set_column(1, SUMMARY_COLUMNS, SUMMARY_WIDTH)
    lines = list(_summary_lines(inputs))
    for row, (words, style) in enumerate(lines):
        _paragraph(book, sheet, row, words, style)
    row = len(lines) + 1
    if main := exhibits.table("roi", inputs) or exhibits.table("impact", inputs):
        _paragraph(book, sheet, row, main.title, bold)
        _paragraph(book, sheet, row + 1, main.note, NOTE)
        _write_table(book, sheet, row + 2, main)
        row += len(main.rows) + 4
    _paragraph(book, sheet, row, "The other sheets", bold)
    for place, table in enumerate(tables, start=row + 1):
        sheet.write_url(place, 0, f"internal:'{table.title}'!A1", string=table.title)


def _summary_lines(inputs: ReportInputs) -> Iterator[tuple[str, dict[str, Any]]]:
    yield f"{summary.title(inputs)}: {inputs.model}", {"bold": True, "font_size": 16}
    if inputs.spec.description:
        yield inputs.spec.description, NOTE
    for label, fact in summary.basis(inputs):
        yield f"{label}: {fact}", {}
    if inputs.version and inputs.created:
        yield f"Version: {inputs.version}, made on {day(inputs.created)}", {}
    yield "", {}
    yield f"Verdict: {inputs.verdict or 'none'}", {"bold": True}
    yield summary.verdict(inputs), {}
    if inputs.has("scorecard"):
        for message in graded(inputs).query("concern")["message"]:
            yield f"• {message}", {}
    for heading, sentences in summary.conclusions(inputs):
        yield "", {}
        yield heading, {"bold": True}
        for sentence in sentences:
            yield sentence.replace("`", ""), {}


def _paragraph(book: Any, sheet: Any, row: int, words: str, style: dict[str, Any]) -> None:
    """Text across the sheet. A merged cell does not grow by itself, so its height is set."""
    look = book.add_format({"text_wrap": True, "valign": "top"} | style)
    sheet.merge_range(row, 0, row, SUMMARY_COLUMNS - 2, "", look)
    sheet.write_string(row, 0, words, look)
    lines = len(textwrap.wrap(words, (SUMMARY_COLUMNS - 1) * SUMMARY_WIDTH)) or 1
    sheet.set_row(row, lines * 1.4 * style.get("font_size", 11))


def _with_keys(table: Table) -> Table:
    """A table that follows the page's choice, with columns to filter by in its place."""
    if not table.chosen_by:
        return table
    rows = table.rows.assign(geo=table.rows["geo"].replace(NATIONAL, "All regions"))
    keys = [text("Kind of period", "grain"), text("Period", "period")]
    keys += [text("Region", "geo")] * (rows["geo"].nunique() > 1)
    order = {key: pd.factorize(rows[key])[0] for key in ("geo", "period")}
    rows = rows.iloc[pd.DataFrame(order).sort_values(list(order), kind="stable").index]
    note = f"{table.note} Periods and regions overlap, so filter before you add up."
    return replace(table, rows=rows, columns=[*keys, *table.columns], note=note)


def _write_table(book: Any, sheet: Any, top: int, table: Table) -> list[Column]:
    """Write the headings and the rows. Returns the columns, with each end of a range as one."""
    columns = []
    for column in (*table.columns, *table.remarks):
        columns.append(column)
        for end, field in zip(("low", "high"), column.bounds or (), strict=False):
            heading = f"{column.heading}: {end} end of {column.level:.0%} range"
            columns.append(replace(column, heading=heading, field=field))
    sheet.set_row(top, 15 * max(len(textwrap.wrap(c.heading, SUMMARY_WIDTH)) for c in columns))
    for place, column in enumerate(columns):
        values, is_text = table.rows[column.field], column.style == "text"
        align = {"align": "left" if is_text else "right"}
        sheet.write_string(top, place, column.heading, book.add_format(HEADING | align))
        look = book.add_format({"num_format": _number_format(column, values)})
        # Left to itself, XlsxWriter would take the text {=1+1} for an array formula.
        write = sheet.write_string if is_text else sheet.write
        known = values.notna() & ~values.isin([math.inf, -math.inf])
        for row, (value, is_known) in enumerate(zip(values.tolist(), known, strict=True), top + 1):
            if is_known:
                write(row, place, value, look)
    return columns


def _number_format(column: Column, values: pd.Series) -> str:
    """Enough decimals for three digits of a typical value."""
    if column.style in NUMBER_FORMATS:
        return NUMBER_FORMATS[column.style]
    sizes = values.astype(float).abs()
    typical = sizes[(sizes > 1e-9) & (sizes < math.inf)].median()
    decimals = max(2 - math.floor(math.log10(typical)), 0) if typical > 0 else 0
    digits = f"#,##0.{'0' * decimals}".rstrip(".")
    return f"+{digits};-{digits};0" if column.style == "change" else digits
