"""Periods, zones, currencies and letters as downloads from many countries write them."""

from datetime import date

import pytest

from mmm_pipeline import InputError, read_export
from mmm_pipeline.exports.dates import parse_period
from mmm_pipeline.text import recognise


@pytest.fixture
def days(tmp_path):
    def days(text, date="Day", encoded="utf-8", **reading):
        (tmp_path / "a.csv").write_text(text, encoded)
        table = read_export(tmp_path / "a.csv", date, {"x": "Cost"}, **reading)
        return list(table["date"].dt.strftime("%Y-%m-%d"))

    return days


@pytest.mark.parametrize(
    ("written", "day"),
    [
        ("03/04/2026 22:00 UTC-05:00", "2026-04-04"),
        ("03/04/2026 02:00 (GMT+05:30)", "2026-04-02"),
        ("03/04/2026 11:30 PM +0100", "2026-04-04"),
        ("03/04/2026 12:30 AM +0100", "2026-04-03"),
        ("03/04/2026 23:30", "2026-04-03"),
        ("1775257200", "2026-04-04"),
    ],
)
def test_a_time_zone_moves_the_date_that_date_order_read(days, written, day):
    assert days(f"Day,Cost\n{written},1\n", date_order="day-first", timezone="Europe/Berlin") == [
        day
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Sep 9, 2024 to Sep 15, 2024 (Week 37)",
        "Week 37: 9 Sep - 15 Sep 2024",
        "KW 37 (09.09.2024 - 15.09.2024)",
        "Week 37, 2024",
        "2024 W37",
        "9 de set. de 2024 a 15 de set. de 2024",
    ],
)
def test_a_week_may_be_named_by_its_number_and_dates(text):
    assert parse_period(text, day_first=True) == (date(2024, 9, 9), date(2024, 9, 15))


@pytest.mark.parametrize(
    ("text", "column", "expected"),
    [
        ("Year,Week,Cost\n2020,53,1\n2021,W1,2\nTotal,,3\n", "Week", ["2020-12-28", "2021-01-04"]),
        ("Jahr,KW,Cost\n2025,52,1\n2026,1,2\n", "Jahr", ["2025-12-22", "2025-12-29"]),
        ("Ano,Mês,Cost\n2025,dezembro,1\n2026,jan.,2\n", "Mês", ["2025-12-01", "2026-01-01"]),
        ("Year,Month,Day,Cost\n2026,2,28,1\n2026,3,1,2\n", "Day", ["2026-02-28", "2026-03-01"]),
        ("Year,Week,Cost\n2026,2026-03-02,1\n", "Week", ["2026-03-02"]),
    ],
)
def test_the_year_may_have_its_own_column(days, text, column, expected):
    assert days(text, column) == expected


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("Week,Cost\nFY26 W01,1\nFY26 W02,2\n", "Week"),
        ("Fiscal week,Cost\n202601,1\n202602,2\n", "Fiscal week"),
        ("Fiscal year,Week,Cost\n2026,1,1\n2026,2,2\n", "Week"),
        ("Year,Week,Cost\n2023,52,1\n2023,53,2\n", "Week"),
    ],
)
def test_fiscal_weeks_ask_for_their_first_days(days, text, column):
    with pytest.raises(InputError, match=r"fiscal.*first day"):
        days(text, column)


def test_one_date_under_a_title_of_many_weeks_is_no_breakdown(days):
    with pytest.raises(InputError, match="no breakdown"):
        days("Period: 2026-03-02 - 2026-04-12\nDay,Name,Cost\n2026-03-02,a,1\n2026-03-02,b,2\n")


def test_a_currency_may_end_in_a_full_stop(tmp_path):
    (tmp_path / "a.csv").write_text('Day,Cost\n2026-03-02,"Rs. 4,963.50"\n2026-03-03,Rs.5\n')
    assert list(read_export(tmp_path / "a.csv", "Day", {"x": "Cost"})["x"]) == [4963.5, 5]


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("cp1250", ["Łódź", "ŁÓDŹ", "Poznań,Wrocław", "Śląskie", "12 zł", "Plzeň,120 Kč"]),
        ("cp1252", ["£12.50", "Cost (£k)", "España,¿Qué?", "m³", "Tromsø", "São Paulo,Genève"]),
    ],
)
def test_windows_text_keeps_its_letters(encoding, texts):
    for text in texts:
        whole = f"Day,Region,Cost\n2026-03-02,{text},5\n"
        assert str(recognise(whole.encode(encoding), "a.csv")) == whole


def test_an_encoding_can_be_named(days):
    assert days("Měsíc,Cost\n2026-03,1\n", "Měsíc", "cp1250", encoding="cp1250", grain="month")
    with pytest.raises(InputError, match="not an encoding"):
        days("", encoding="czech")
