"""The checks between wrong files and BI, on stored tables alone."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from mmm_pipeline import InputError
from mmm_pipeline.model.lift_entries import refuse_repeated_tests
from mmm_pipeline.review import Evidence, catalogue
from mmm_pipeline.spec.calibration import LiftTest
from mmm_pipeline.spec.common import Thresholds

WEEKS = pd.date_range("2024-01-01", periods=104, freq="7D")
STEADY = np.random.default_rng(0).lognormal(7, 0.3, 104)
NO_FINDINGS = pd.DataFrame(columns=["check", "value", "message"])


def version(tv=STEADY, sources="same", **tables):
    series = {"week": WEEKS[: len(tv)], "geo": "national", "role": "spend", "variable": "tv"}
    tables = {"panel": pd.DataFrame(series | {"value": tv}), "data_checks": NO_FINDINGS} | tables
    spec = SimpleNamespace(sources=sources, panel=None)
    return SimpleNamespace(name="v", spec=spec, table=tables.get, has_table=tables.__contains__)


@pytest.fixture
def grade():
    def grade(check, new, live=None):
        row = catalogue("mmm")[check].grade(Evidence(new, live), Thresholds())
        assert row["status"] != "fail" or "mmm publish" in row["action"]
        return row["status"]

    return grade


def times(factor, weeks):
    changed = STEADY.copy()
    changed[weeks] *= factor
    return changed


def test_a_large_restatement_is_withheld_and_late_figures_are_not(grade):
    live = version(STEADY[:100])
    assert grade("restated_history", version(STEADY * 0.2), live) == "fail"
    assert grade("restated_history", version(times(1.3, slice(98, 100))), live) == "pass"
    assert grade("restated_history", version(STEADY * 0.2, sources="other"), live) == "pass"


def test_with_nothing_live_the_downloads_are_compared_with_each_other(grade):
    found = pd.DataFrame({"check": ["restatement"], "value": 0.8, "message": "Cost fell."})
    assert grade("restated_history", version(data_checks=found)) == "fail"
    accepted = version(data_checks=found, sources="other")
    assert grade("restated_history", version(data_checks=found), accepted) == "pass"


@pytest.mark.parametrize("weeks", [[0], [50], [103], [50, 52]])
def test_a_week_typed_in_cents_is_withheld_until_it_is_accepted(grade, weeks):
    typo = times(100, weeks)
    assert grade("mistyped_spend", version(typo)) == "fail"
    for checks, status in ((["mape"], "fail"), (["mistyped_spend"], "pass")):
        live = version(typo, scorecard=pd.DataFrame({"check": checks}))
        assert grade("mistyped_spend", version(typo), live) == status


@pytest.mark.parametrize(
    "spend",
    [
        STEADY * np.geomspace(1, 100, 104),
        times(8, [47, 99]),
        times(100, slice(60, None)),
        STEADY * (np.arange(104) % 13 == 0),
        STEADY * (np.arange(104) == 47),
    ],
    ids=["growth", "black friday", "launch", "flights", "one spot"],
)
def test_real_patterns_of_spend_are_not_mistyped(grade, spend):
    assert grade("mistyped_spend", version(spend)) == "pass"


def test_no_real_brand_looks_mistyped(grade, reference_data):
    for file in (reference_data / "brands").glob("*.csv"):
        table = pd.read_csv(file, parse_dates=["date"]).rename(columns={"date": "week"})
        panel = table.melt("week", list(table.filter(like="spend_")))
        panel = panel.assign(geo="national", role="spend")
        assert grade("mistyped_spend", version(panel=panel)) == "pass"


@pytest.mark.parametrize(("from_spec", "status"), [(0, "fail"), (-1.7, "pass")])
def test_a_jump_in_roi_is_withheld_unless_the_spec_caused_it(grade, from_spec, status):
    move = {"change": -1.8, "change_in_sds": -9, "from_changed_spec": from_spec}
    drift = pd.DataFrame({"channel": ["tv"], "from_new_release": 0} | move)
    assert grade("roi_jump", version(drift=drift)) == status


def test_one_lift_test_under_two_ids_is_refused():
    first = {"id": "a", "channel": "tv", "start": "2026-01-05", "end": "2026-02-01"}
    first |= {"spend_delta": 5_000, "kpi_delta": 9_000, "se": 900}

    def both(**changes):
        refuse_repeated_tests({"x": LiftTest(**first), "y": LiftTest(**first | changes)})

    for same in ({}, {"channel": "TV"}, {"kpi_delta": 8_000}, {"end": "2026-02-02"}):
        with pytest.raises(InputError, match='y: "b" looks like "a"'):
            both(id="b", **same)
    both(id="b", geo="North")
    both(id="b", spend_delta=10_000)
    both(id="b", start="2026-03-02", end="2026-03-29")
