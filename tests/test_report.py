"""What the report says, and its charts as pictures. tests/test_browser.py has what needs a browser."""

import re
from dataclasses import replace
from xml.etree import ElementTree

import pandas as pd
import pytest
from helpers import refreshed, write_project
from hypothesis import given
from hypothesis import strategies as st
from report_helpers import renamed, with_model, with_tables, words_of

from mmm_pipeline import report
from mmm_pipeline.report import marks, wording
from mmm_pipeline.report.caveats import caveats
from mmm_pipeline.report.comparison import Comparison
from mmm_pipeline.report.next_test_advice import next_test_advice
from mmm_pipeline.report.plan_advice import budget_advice
from mmm_pipeline.report.readout import Readout
from mmm_pipeline.simulate import lead_account
from mmm_pipeline.stages import report_inputs


def texts_of(svg):
    lines = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return ["".join(line.itertext()).strip() for line in lines]


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (4.88e-17, "0"),
        (-0.002, "-0.00200"),
        (999.7, "1.00k"),
        (3.2e-7, "0.000000320"),
        (2.5e12, "2.50T"),
    ],
)
def test_a_number_is_written_as_people_write_it(value, shown):
    assert wording.number(value) == shown


@given(st.floats(1e-6, 1e15), st.sampled_from([1, -1]))
def test_a_written_number_reads_back_to_three_digits(size, sign):
    for shown in (wording.number(sign * size), wording.trimmed(sign * size)):
        digits, suffix = re.fullmatch(r"(-?[\d,.]+)([kMBT]?)", shown).groups()
        unit = 1000 ** " kMBT".index(suffix or " ")
        assert float(digits.replace(",", "")) * unit == pytest.approx(sign * size, rel=0.0051)


@pytest.mark.parametrize(("size", "tick"), [(0.004, "-0.002"), (4e9, "-2B")])
def test_ticks_are_right_at_any_size(size, tick):
    rows = pd.DataFrame({"name": ["a", "b"], "value": [-size, size], "series": "change"})
    assert tick in texts_of(marks.bars(rows, "Change").to_svg().replace("−", "-"))


def test_long_names_stay_distinct():
    names = [f"{'Performance Max ' * 3}{place} {'non-brand ' * 4}" for place in ("UK", "US", "DE")]
    assert len(set(marks.labels(names).values())) == 3


def test_every_chart_is_a_picture_with_a_title_and_users_names_as_text(stored_inputs, capfd):
    name = r'<a href="x">a</a>\(b\)'
    charts = report.charts(renamed(stored_inputs, {"tv": name}))
    assert {"roi", "decomposition", "response_curves", "forecast", "period_roi"} <= set(charts)
    for chart in charts.values():
        assert chart.title in texts_of(svg := chart.svg()) and "<a " not in svg
    shown = "".join(texts_of(charts["roi"].svg())).replace("\N{WORD JOINER}", "")
    assert name.replace(" ", "") in shown.replace(" ", "") and "÷ spend" in shown
    assert capfd.readouterr() == ("", "")


def test_roi_is_in_money_where_the_kpi_has_a_value(stored_inputs):
    best = stored_inputs["roi"]["roi_mean"].max()
    inputs = replace(with_model(stored_inputs, value_per_unit=0.02), currency="EUR")
    assert report.table("roi", inputs).rows["roi_mean"].iloc[0] == pytest.approx(0.02 * best)
    words = words_of(inputs)
    assert "each worth 0.0200 EUR" in words and "returned less than was spent" in words
    assert "do not prove" in words and wording.number(0.02 * best) in words


def test_a_margin_moves_the_break_even(stored_inputs):
    roi = stored_inputs["roi"]
    inputs = with_model(stored_inputs, kpi_unit="money", margin=1 / (1.1 * roi["roi_q95"].max()))
    assert "made a loss" in words_of(inputs)
    profit = report.table("marginal_roi", inputs).rows.set_index("channel")["profit"]
    expected = roi["contribution"] * inputs.units.margin - roi["spend"]
    assert list(profit[roi["channel"]]) == pytest.approx(list(expected))


def test_no_plan_is_shown_unless_it_is_advised(stored_inputs):
    summary = stored_inputs["budget_summary"]
    sure, unsure = (
        with_tables(stored_inputs, budget_summary=summary.assign(chance_of_gain=chance))
        for chance in (0.95, 0.55)
    )
    assert "as planned" in words_of(sure)
    for inputs, told in (
        (unsure, "Keep today's plan"),
        (replace(sure, verdict="fail"), "No advice"),
    ):
        assert told in (words := words_of(inputs)) and "as planned" not in words


@pytest.mark.parametrize("status", ["pass", "review"])
def test_a_plan_says_so_if_the_models_forecasts_are_rough(stored_inputs, status):
    check = stored_inputs["scorecard"].head(1).assign(check="mape", status=status, value=0.42)
    words = words_of(with_tables(stored_inputs, scorecard=check))
    assert ("missed held-out weeks by 42%" in words) == (status == "review")


def test_the_most_informative_test_is_named_with_its_cost(stored_inputs):
    tests = pd.DataFrame(
        {
            "test": ["double search", "pause tv"],
            "channel": ["search", "tv"],
            "information_gain": [0.01, 0.2],
            "reduction_pct": [2.0, 19.0],
            "cost": [0, 87e3],
            "value_if_halved": [None, 63e3],
        }
    ).assign(geos=None, spend_delta=1.0, expected_lift=1.0, decision_value=9e3)
    for pays in (True, False):
        inputs = with_tables(stored_inputs, next_tests=tests.assign(pays=[pays, False]))
        told = " ".join(next_test_advice(inputs))
        assert "most informative test: pause tv" in told and "costs 87.0k" in told
        assert "halved the range for tv" in told and told.startswith("Double search") == pays


def test_a_gain_that_needs_other_weeks_is_not_credited_to_the_totals(stored_inputs):
    for timing, is_told in ((80, True), (5, False)):
        ranges = {f"gain_from_timing_{part}": timing for part in ("mean", "q05", "q95")}
        summary = stored_inputs["budget_summary"].assign(
            chance_of_gain=0.9, gain_mean=100, gain_from_moving_mean=100, note="Begun.", **ranges
        )
        told = budget_advice(with_tables(stored_inputs, budget_summary=summary))
        assert ("choice of weeks alone" in told) == is_told and told.startswith("Begun. Over")


def test_a_kpi_without_a_unit_is_pointed_out(stored_inputs):
    assert "Set `model.kpi_unit`" in " ".join(caveats(stored_inputs))
    assert "kpi_unit" not in " ".join(caveats(with_model(stored_inputs, kpi_unit="count")))


def test_rounding_is_no_cause_of_a_move_in_roi(stored_inputs):
    drift = pd.DataFrame(
        {"channel": ["tv"], "roi_after": 2.0, "change": 0.3, "from_sampling": 1e-9}
    )
    row = Comparison(stored_inputs, stored_inputs).causes(drift).rows.iloc[0]
    assert (row["change"], row["from_sampling"]) == (0.3, 0)


def test_a_section_is_left_out_when_its_table_is_absent(stored_inputs):
    few = {name: stored_inputs[name] for name in ("panel", "roi")}
    words = words_of(report.ReportInputs(stored_inputs.spec, few))
    assert "Return on spend" in words and "Forecast" not in words and "What if" not in words


def test_no_code_or_exponent_shows(stored_inputs):
    checks = stored_inputs["scorecard"].assign(detail="It is highest for tv: 4.88e-17.")
    words = words_of(with_tables(stored_inputs, scorecard=checks))
    assert not re.findall(r"\de[-+]\d|\bnan\b|\bNone\b|seasonal_naive|r_hat", words)


def test_what_limits_trust_is_on_the_first_screen(stored_inputs):
    roi, weeks = stored_inputs["roi"], stored_inputs.weeks
    emails = pd.DataFrame({"channel": ["emails"], "spend": 0.0, "contribution": 5.0})
    months = pd.date_range(weeks[0].replace(day=1), weeks[-1], freq="MS")
    grains = {"period_start": months, "period_end": months + pd.offsets.MonthEnd()}
    inputs = with_tables(
        with_model(stored_inputs, kpi_unit="money"),
        roi=pd.concat([roi.assign(follows_demand=(roi["channel"] == "search") * 0.8), emails]),
        grains=pd.DataFrame(grains).assign(role="kpi", variable="kpi"),
    )
    first_screen = words_of(inputs).partition("By period")[0]
    assert "Spend on search seems to rise and fall with demand" in first_screen
    assert f"by month, so the model learns from {len(months)} figures" in first_screen
    assert "emails organic" in first_screen and first_screen.count("emails") == 1


def test_a_ratios_effect_is_given_in_money(tmp_path):
    frame = lead_account(0)
    source = {
        "file": "raw/a.csv",
        "date": "date",
        "kpi": {"leads": "leads"},
        "spend": {"cost": "cost"},
    }
    change = {"start": "2025-05-19", "metric": "cost", "per": "leads"}
    spec = {
        "template": "campaign_impact",
        "sources": [source | {"currency": "EUR"}],
        "change": change,
    }
    inputs = report_inputs(refreshed(write_project(tmp_path, {"a.csv": frame}, spec)))
    main = Readout(inputs).main
    leads = frame.loc[frame["date"] >= "2025-05-19", "leads"].head(main["periods"]).sum()
    words = words_of(inputs)
    assert f"{wording.number(main['estimate'] * leads)} EUR in cost" in words
    assert "made on 19 May 2025" in words and "Conclusive: cost per lead was lower" in words
    running = report.chart("cumulative_effect", inputs).data["cumulative"]
    assert running.iloc[main["periods"] - 1] == pytest.approx(main["estimate"] * leads)

    unsure = with_tables(inputs, impact=inputs["impact"].assign(high=1.0))
    assert "Not conclusive" in words_of(unsure) and "keep the change" not in words_of(unsure)


def test_moves_are_measured_from_what_a_grown_business_spends_now(stored_inputs):
    lines = stored_inputs["budget_plan"].drop_duplicates("channel").head(2)
    lines = lines.assign(spend_today=100.0, spend_usual=500.0, spend_planned=[600.0, 400.0])
    summary = stored_inputs["budget_summary"].assign(chance_of_gain=0.9)
    words = words_of(with_tables(stored_inputs, budget_plan=lines, budget_summary=summary))
    assert f"less on {lines['channel'].iloc[1]} (-100" in words and "-20%" in words
    assert "than in the usual pattern of 1.00k" in words


def test_new_money_is_not_shown_as_a_gain_from_moving_money(stored_inputs):
    weeks = pd.date_range("2024-01-01", periods=13, freq="7D")
    plan = pd.DataFrame({"week": weeks, "geo": "national", "channel": "tv", "spend": 3.0})
    ranges = {
        f"{name}_{part}": middle + shift
        for name, middle in {"gain": 900, "gain_from_moving": 100, "net_gain": -50}.items()
        for part, shift in {"mean": 0, "q05": -20, "q95": 20}.items()
    }
    summary = stored_inputs["budget_summary"].assign(
        spend_today=1e3, spend_planned=1.5e3, unit="profit", unit_worth=0.5, **ranges
    )
    inputs = with_tables(
        stored_inputs, budget_summary=summary, media_plan=plan.assign(spend_year_before=2.0)
    )
    words = words_of(inputs)
    assert "Over the 13 weeks from 1 Jan 2024 to 31 Mar 2024" in words
    assert "a year before, the total goes from 1.00k to 1.50k" in words
    assert "+100 (90% range +80.0 to +120) comes from moving money" in words
    assert "profit changes by -50.0" in words
