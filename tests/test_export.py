"""`mmm export`, read back with another library."""

from dataclasses import replace

import openpyxl
import pandas as pd
import pytest
from helpers import mmm
from report_helpers import renamed

from mmm_pipeline import report

FORMULA = '=HYPERLINK("x")'


def test_the_workbook_opens_on_a_summary_and_holds_the_tables_numbers(
    stored_project, stored_inputs, tmp_path
):
    mmm(stored_project, "export", file := tmp_path / "new" / "Review.XLSX")
    book = openpyxl.load_workbook(file.rename(tmp_path / "review.xlsx"))
    summary = {row[0].value: row for row in book.worksheets[0].iter_rows()}
    assert book.sheetnames[0] == "Summary" and f"Verdict: {stored_inputs.verdict}" in summary
    assert set(book.sheetnames[1:]) < set(summary)
    for row in stored_inputs["roi"].itertuples():
        cells = summary[row.channel][1:6]
        expected = [row.spend, row.contribution, row.roi_mean, row.roi_q05, row.roi_q95]
        assert [cell.value for cell in cells] == pytest.approx(expected, rel=1e-14)
        assert cells[0].number_format == "#,##0"
    regional = pd.read_excel(
        tmp_path / "review.xlsx", "Return by period", header=3, engine="openpyxl"
    )
    stored = stored_inputs["roi_by_geo"].set_index(["geo", "channel"])["roi_mean"]
    assert list(regional.set_index(["Region", "Channel"])["ROI"][stored.index]) == pytest.approx(
        list(stored)
    )


def test_csv_files_hold_every_digit(stored_project, stored_inputs, tmp_path):
    mmm(stored_project, "export", tmp_path)
    for name in ("roi", "roi_by_geo", "fitted"):
        read = pd.read_csv(tmp_path / f"{name}.csv")
        numbers = stored_inputs[name].select_dtypes("float")
        pd.testing.assert_frame_equal(read[numbers.columns], numbers, check_exact=True)
        assert (read["model_version"] == stored_inputs.version).all()


def test_a_name_like_a_formula_stays_text(stored_inputs, tmp_path):
    inputs = renamed(stored_inputs, {"tv": FORMULA, "search": "{=1+1}"})
    report.write_workbook(inputs, tmp_path / "a.xlsx")
    cells = [
        c for sheet in openpyxl.load_workbook(tmp_path / "a.xlsx") for row in sheet for c in row
    ]
    assert any(cell.value == FORMULA for cell in cells)
    assert not any(cell.data_type == "f" for cell in cells)
    report.write_csv_files(inputs, tmp_path)
    assert f"'{FORMULA}" in set(pd.read_csv(tmp_path / "roi.csv")["channel"])


def test_a_failed_version_exports_no_plan(stored_inputs, tmp_path):
    report.write_workbook(replace(stored_inputs, verdict="fail"), tmp_path / "a.xlsx")
    assert not {"Budget plan", "Possible tests"} & set(
        openpyxl.load_workbook(tmp_path / "a.xlsx").sheetnames
    )


@pytest.mark.parametrize(("target", "taken"), [("a.xlsx", "a.xlsx"), (".", "roi.csv")])
def test_a_file_is_replaced_only_on_request(stored_project, tmp_path, target, taken):
    (tmp_path / taken).write_text("my notes")
    assert "--force" in mmm(stored_project, "export", tmp_path / target, code=2).output
    assert [file.read_text() for file in tmp_path.iterdir()] == ["my notes"]
    mmm(stored_project, "export", tmp_path / target, "--force")
    assert (tmp_path / taken).read_bytes() != b"my notes"


def test_another_kind_of_file_is_refused(stored_project, tmp_path):
    assert ".xlsx" in mmm(stored_project, "export", tmp_path / "a.csv", code=2).output
