import zipfile
from datetime import date, datetime, timedelta

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmm_pipeline import InputError, read_export
from mmm_pipeline.exports import workbooks
from mmm_pipeline.exports.dates import parse_period
from mmm_pipeline.exports.numbers import parse_numbers


@pytest.fixture
def read(tmp_path):
    def read(text, date="Day", value="Cost", encoding="utf-8", **reading):
        (tmp_path / "a.csv").write_bytes(text.encode(encoding))
        table = read_export(tmp_path / "a.csv", date, {"x": value}, **reading)
        return list(zip(table["date"].dt.strftime("%m-%d"), table["x"], strict=True))

    return read


THREE = [("03-02", 1200.5), ("03-03", 30.0), ("03-04", 7.25)]
PLAIN = "Day,Cost\n2026-03-02,1200.5\n2026-03-03,30\n2026-03-04,7.25\n"


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        'Report\n"March 2, 2026 - March 4, 2026"\n\n' + PLAIN + "Total,1237.75\n\n© Someone\n",
        "# note\n" + PLAIN.replace("\n", "\r") + ",1237.75",
        "sep=;\n DAY ;cost (EUR)\n02.03.2026;1.200,50\n03.03.2026;30\n;\n04.03.2026;7,25\n",
        "Day\tCost\n3/2/2026\t$1,200.50\n3/3/2026\t$30\n3/4/2026\t$7.25\n",
        "Day;Cost\n2 mars 2026;1\u202f200,50 €\n3 mars 2026;30 €\n4 mars 2026;7,25 €\n",
        'Day,Cost\n46083," $1,200.50 "\n46084,30\n46085,7.25\n',
        "Day,Cost\n20260302,1200.5\n20260303,30\n20260304,7.25\n",
        "Day,Cost\n2026-03-02 23:50:00 -0500,1200.5\n2026-03-03T00:10Z,30\n2026-03-04 1:00 PM,7.25\n",
        "Day,Users\n2026-03-02,5\n\n" + PLAIN + "\nChannel,Sessions\nDirect,99\n",
        PLAIN[:27] + "Subtotal,1200.5\nDay,Cost\n" + PLAIN[27:],
    ],
)
def test_the_same_rows_are_read_however_they_were_saved(read, text):
    assert read(text) == THREE


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_encodings(read, encoding):
    assert read(PLAIN.replace("Cost", "Coût"), value="coût", encoding=encoding) == THREE


def campaigns(*rows):
    return "Day,Campaign,Cost\n" + "".join(
        f"2026-03-0{day},{name},{cost}\n" for day, name, cost in rows
    )


def test_a_total_is_known_by_its_sum_and_not_its_name(read):
    real = [
        (day, name, cost + day)
        for day in (2, 3)
        for name, cost in (("Total Glow", 10), ("#1", 20), ("", 7))
    ]
    assert sum(x for _, x in read(campaigns(*real))) == 89
    assert sum(x for _, x in read(campaigns(*real, (2, "Total", 43), (3, "Total", 46)))) == 89
    assert sum(x for _, x in read(campaigns(*real, (2, "Total: Account", 99)))) == 89


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN.replace("30", "tbc"), 'line 3: "tbc" in column Cost is not a number'),
        (PLAIN.replace("30", "inf"), "line 3.*not a number"),
        (PLAIN.replace("30", "1,30"), "line 3 has more cells"),
        (PLAIN.replace("03-03", "02-30"), "line 3.*not a date"),
        (PLAIN + ",55\n", "line 5.*not a date"),
        (PLAIN + "2026-03-02,1200.5\n", "line 5: 2026-03-02 appears twice.*line 2"),
        (PLAIN + "2026-03-05", "cut off"),
        (PLAIN + '2026-03-05,"1,2', "cut off"),
        ("Rows: 9\n" + PLAIN, "cut off"),
        ("Day,Cost\n01/02/2026,1\n05/03/2026,2\n", "day-first or month-first"),
        ("Day;Cost\n2026-03-02;1.234\n2026-03-03;2.345\n", "line 2.*two readings"),
        ("Day,Cost\n2026-03-02,€5\n2026-03-03,£6\n", "line 3.*currencies"),
        ("Campaign,Cost\na,5\nb,6\n", "breakdown"),
        ("Day,Costs\n2026-03-02,5\n", 'Did you mean "Costs"'),
        ("Day,Cost,Cost\n2026-03-02,5,6\n", "2 columns are called"),
        (campaigns((2, "a", 5), (2, "b", 6), (2, "Total", 12)), "looks like a total"),
        ("Day,Cost\n", "no dated rows"),
        ("", "empty"),
    ],
)
def test_a_file_that_cannot_be_read_with_certainty_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_options_settle_two_readings(read):
    assert read("Day;Cost\n01/02/2026;1.234\n", date_order="day-first", decimal=",") == [
        ("02-01", 1234)
    ]
    assert read(PLAIN + "2026-03-04,1\n", repeated_rows="sum")[-1] == ("03-04", 1)
    assert read("Day,Cost\n2026-03-02T23:30Z,1\n", timezone="Asia/Tokyo") == [("03-03", 1)]


def test_micros_and_weeks_that_are_dated_by_their_end(read):
    text = "Week ending,cost_micros\n2026-03-08,1500000\n2026-03-15,2000000\n"
    assert read(text, "Week ending", "cost_micros") == [("03-02", 1.5), ("03-09", 2)]


def test_a_workbook_with_merged_dates_over_two_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes only"])
    for month in (3, 4):
        sheet = book.create_sheet(f"m{month}")
        for row in (
            ["Day", "Campaign", "Cost"],
            [datetime(2026, month, 9), "a", 1.234],
            [None, "b", 2],
        ):
            sheet.append(row)
        sheet.merge_cells("A2:A3")
    book.save(tmp_path / "a.xlsx")
    assert list(read_export(tmp_path / "a.xlsx", "Day", {"x": "Cost"})["x"]) == [1.234, 2, 1.234, 2]
    sheet.merge_cells("C2:C3")
    book.save(tmp_path / "a.xlsx")
    assert read_export(tmp_path / "a.xlsx", "Day", {"x": "Cost"})["x"][2:].sum() == 1.234


def test_a_spreadsheet_error_is_refused_rather_than_read_as_empty(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Day", "Cost"], ["2026-03-09", 5], ["2026-03-10", "#REF!"]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match='line 3: "#REF!" in column Cost'):
        read_export(tmp_path / "a.xlsx", "Day", {"x": "Cost"})


@pytest.mark.parametrize(
    ("header", "words", "first"),
    [
        ("Week", "w/e ", 2),
        ("Week", "Week ending ", 2),
        ("Week", "w/c ", 8),
        ("Spending week", "", 8),
    ],
)
def test_a_week_is_dated_by_its_end_only_where_the_file_says_so(tmp_path, header, words, first):
    rows = "".join(f"{words}{day} Mar 2026,1\n" for day in (8, 15, 22))
    (tmp_path / "a.csv").write_text(f"{header},Cost\n{rows}")
    assert read_export(tmp_path / "a.csv", header, {"x": "Cost"})["date"][0].day == first


def test_a_workbook_that_unpacks_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_WORKBOOK_BYTES", 1_000)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", " " * 2_000)
    with pytest.raises(InputError, match="when unpacked"):
        read_export(tmp_path / "a.xlsx", "Day", {"x": "Cost"})


def test_parquet(tmp_path):
    pd.DataFrame(
        {"Day": pd.date_range("2026-03-02", periods=2), "Cost": [1.234, 5.678]}
    ).to_parquet(tmp_path / "a.parquet")
    assert list(read_export(tmp_path / "a.parquet", "Day", {"x": "Cost"})["x"]) == [1.234, 5.678]


@given(
    st.integers(-(10**11), 10**11),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "${}", "{} €", "EUR {}"]),
    st.sampled_from(["-{}", "({})", "{}-", "−{}"]),
)
def test_any_amount_of_money_survives_its_format(cents, marks, currency, negative):
    text = currency.format(f"{abs(cents) / 100:,.2f}".translate(str.maketrans(",.", marks)))
    text = negative.format(text) if cents < 0 else text
    assert parse_numbers(pd.Index([text])).values(None, set)[0] == pytest.approx(cents / 100)


def test_percentages_and_limits():
    numbers = parse_numbers(pd.Index(["6,25 %", "< 10%", " $- ".strip()]))
    assert list(numbers.values(None, set)) == [0.0625, 0.1, 0]
    assert list(numbers.limit) == [False, True, False]


@given(
    st.dates(date(2001, 1, 1), date(2069, 1, 1)),
    st.sampled_from(
        [
            "%Y-%m-%d",
            "%Y/%m/%d",
            "%d.%m.%Y",
            "%d/%m/%y",
            "%b %d, %Y",
            "%A, %d %B %Y",
            "%d-%b-%y",
            "%Y%m%d",
        ]
    ),
)
def test_any_day_and_week_survives_its_format(day, form):
    last = day + timedelta(6)
    assert parse_period(day.strftime(form), day_first=True) == (day, day)
    assert parse_period(f"{day.strftime(form)} - {last.strftime(form)}", day_first=True) == (
        day,
        last,
    )
    assert parse_period(f"{day:%b %d} – {last:%b %d, %Y}", day_first=False) == (day, last)


@pytest.mark.parametrize(
    ("header", "amount"), [("Microsoft Ads", 2e6), ("microsite", 2e6), ("metrics.costMicros", 2)]
)
def test_only_a_column_in_micros_is_divided_by_a_million(read, header, amount):
    assert read(f"Day,{header}\n2026-03-02,2000000\n", "Day", header) == [("03-02", amount)]


@pytest.mark.parametrize("gap", ["", " "])
def test_a_long_file_whose_only_special_character_is_its_last(read, gap):
    rows = "".join(f"2026-03-02,{'campaign' * 12} {n},0\n" for n in range(10_000))
    assert read(f"Day,Campaign,Cost\n{rows}2026-03-03,last,5{gap}€")[-1] == ("03-03", 5)
