"""The scorecard, and the path from the files to the panel."""

import pandas as pd

from mmm_pipeline.report.inputs import ReportInputs
from mmm_pipeline.report.tables import Column, Table, text
from mmm_pipeline.report.wording import without_exponents

from .registry import TABLES

CONCERNS = ("fail", "error", "review")
"""The statuses that need attention, gravest first."""


def graded(inputs: ReportInputs) -> pd.DataFrame:
    """The scorecard with its concerns first, and with `detail` as people would write it."""
    rows = inputs["scorecard"]
    order = {status: place for place, status in enumerate((*CONCERNS, "pass"))}
    rows = rows.sort_values("status", key=lambda status: status.map(order), kind="stable")
    detail = rows["detail"].where(rows["detail"] != rows["message"]).fillna("")
    return rows.assign(
        detail=detail.map(without_exponents),
        action=rows["action"].fillna(""),
        concern=rows["status"].isin(CONCERNS),
    )


@TABLES.of("scorecard")
def scorecard(inputs: ReportInputs) -> Table:
    columns = [
        text("Status", "status"),
        text("Check", "check"),
        text("Result", "message"),
        text("Detail", "detail"),
        text("What to do", "action"),
        Column("Value", "value"),
        Column("Review at", "review_at"),
        Column("Fail at", "fail_at"),
    ]
    return Table("Scorecard", "Any failed check withholds the version.", graded(inputs), columns)


@TABLES.of("data_checks")
def findings(inputs: ReportInputs) -> Table:
    note = "What was noticed while the files were read."
    return Table(
        "Worth a look in the data", note, inputs["data_checks"], [text("Finding", "message")]
    )


@TABLES.of("reconciliation")
def reconciliation(inputs: ReportInputs) -> Table:
    steps = inputs["reconciliation"].groupby(["file", "column", "step"], sort=False)
    rows = steps["amount"].sum().reset_index().sort_values(["file", "column"], kind="stable")
    rows["source"] = rows["file"] + ": " + rows["column"]
    columns = [
        text("File and column", "source"),
        text("Step", "step"),
        Column("Amount", "amount", "exact"),
    ]
    note = (
        f"Each column's total in its file, what was set aside, and what is left in {inputs.window}."
    )
    return Table("From the files to the model", note, rows, columns)
