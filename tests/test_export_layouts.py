"""Every row of a file is counted, set aside for a reason, or refused."""

import zipfile
from datetime import date

import openpyxl
import pytest

from mmm_pipeline import InputError, read_export

MARCH = "Day,Cost\n2026-03-02,5\n2026-03-03,7\n"
PLAN = (
    "Plan 2026\nChannel,Vendor,Budget,02/03/2026,09/03/2026,16/03/2026,Total\nWeek,,,10,11,12\n"
    'TV,A,9000,"1,000.50",,2000,3000.5\nRadio,B,900,100,200,350,650\nTotal,,,1100.5,200,2350,3650.5\n'
)


@pytest.fixture
def read(tmp_path):
    def read(content, value="Cost", day="Day"):
        path = tmp_path / ("a.csv" if isinstance(content, str) else "a.xlsx")
        path.write_text(content) if isinstance(content, str) else content.save(path)
        return read_export(path, day, {"x": value}).groupby("date")["x"].sum().tolist()

    return read


def workbook(*sheets):
    book = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet() if number else book.active
        for row in rows:
            sheet.append(row)
    return book


@pytest.mark.parametrize("day", ["2026-03-0{}", "{} Mar 2026", "4608{}"])
def test_a_label_that_is_spelled_like_a_header_is_still_a_label(read, day):
    rows = [f"{day.format(n)},{part},{n}" for part in ("Peak", "Day") for n in (3, 4)]
    assert read("Day,Daypart,Cost\n" + "\n".join(rows)) == [6, 8]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MARCH + "\nDay,Spend\n2026-03-04,9\n", 'line 5.*under "Spend", but no column "Cost"'),
        (MARCH + "\nDay,Spend\n2026-03-03,9\n", 'under "Spend"'),
        (MARCH + "\nDay,Outlay\n2026-03-04,9\n", 'under "Outlay"'),
        (MARCH + "Cost,Date\n9,2026-03-04\n", 'no column "Day"'),
        (MARCH + "Radio,2026-03-04\n".replace("\n", ",9\n"), "line 4 has a date and an amount"),
        ("2026-03-01,3\n" + MARCH, "line 1 has a date and an amount, but no header"),
    ],
)
def test_a_dated_amount_outside_the_table_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_tables_of_other_things_and_summaries_are_set_aside(read):
    assert read(MARCH + "\nDay,Users\n2026-03-02,9\n\nWeek,Cost\n2026-03-02,12\n") == [5, 7]
    costs = [["Day", "Cost"], ["2026-03-02", 5]]
    assert read(workbook([["Day", "Revenue"], ["2026-03-02", 1], ["2026-03-03", 1]], costs)) == [5]
    with pytest.raises(InputError, match="no header above"):
        read(workbook(costs, [["2026-03-03", 7]]))


@pytest.mark.parametrize("amount", [900, "900", "€900.00"])
def test_a_merged_amount_counts_once(read, amount):
    book = workbook([["Day", "Cost"], ["2026-03-02", amount], ["2026-03-03"], ["2026-03-04", 1]])
    book.active.merge_cells("B2:B3")
    assert read(book) == [450, 450, 1]


def test_a_formula_without_a_result_is_neither_zero_nor_empty(read, tmp_path):
    with pytest.raises(InputError, match=r"line 3.*never calculated"):
        read(workbook([["Day", "Cost"], ["2026-03-02", 5], ["2026-03-03", "=B2*2"]]))

    def storing(result):
        with (
            zipfile.ZipFile(tmp_path / "a.xlsx") as old,
            zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new,
        ):
            for name in old.namelist():
                content = old.read(name).replace(b"<v />", b"<v></v>").replace(b"<v/>", b"<v></v>")
                new.writestr(name, content.replace(b"<v></v>", b"<v>%d</v>" % result))
        return list(read_export(tmp_path / "b.xlsx", "Day", {"x": "Cost"})["x"])

    assert storing(10) == [5, 10]
    with pytest.raises(InputError, match="never calculated"):
        storing(0)


def test_a_cell_format_gives_the_currency(read):
    book = workbook([["Day", "Cost"], [date(2026, 3, 2), 1.234], [date(2026, 3, 3), -7]])
    book.active["A2"].number_format = "[$-409]d mmm yyyy"
    book.active["B2"].number_format = "#,##0.00 [$€-407]"
    book.active["B3"].number_format = '"€"#,##0;[Red]-"€"#,##0'
    assert read(book) == [1.234, -7]
    book.active["B3"].number_format = "[$£-809]#,##0.00"
    with pytest.raises(InputError, match="currencies"):
        read(book)


def test_a_plan_may_have_its_dates_across_the_top(read):
    assert read(PLAN) == [1100.5, 200, 2350]
    assert read(PLAN, "tv") == [1000.5, 0, 2000]
    with pytest.raises(InputError, match=r'"31/02/2026".*not a date'):
        read(PLAN.replace(",Total\n", ",31/02/2026\n").replace("3000.5", "1"))
    with pytest.raises(InputError, match="name its rows"):
        read(PLAN.replace("Radio", "Impressions"))


def test_a_flight_merged_across_a_plan_is_spread_over_its_weeks(read):
    book = workbook([["Channel", *(date(2026, 3, n) for n in (2, 9, 16))], ["TV", None, 900]])
    book.active.merge_cells("C2:D2")
    assert read(book) == [0, 450, 450]


def test_two_months_across_the_top_are_a_plan_and_two_in_a_title_are_not(read):
    assert read("Channel,Jan 2026,Feb 2026\nTV,100,200\nRadio,,50\n") == [100, 250]
    assert read("Period,Feb 2026,Mar 2026\n" + MARCH) == [5, 7]
