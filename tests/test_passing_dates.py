"""A refresh goes on when the data reaches the dates that the spec's planning names."""

import pandas as pd
import pytest
from helpers import refreshed, source_for, write_project
from plans import PANEL

from mmm_pipeline import InputError, planning
from mmm_pipeline.errors import NotApplicable
from mmm_pipeline.spec import MixSpec
from mmm_pipeline.spec.budget import BudgetSpec

BEGUN = {"start": "2025-12-01", "end": "2026-01-25"}
"""Four weeks of the data, which ends on 28 December 2025, and four after it."""
PASSED = {"start": "2025-10-06", "end": "2025-12-28", "total": 1e3, "channels": {"tv": {"max": 9}}}


@pytest.fixture(scope="module")
def posterior(national):
    return national[2].thinned(400)


@pytest.fixture(scope="module")
def spent(national):
    return pd.Series(national[0].spend[..., -4:].sum(axis=(1, 2)), national[0].roi.index)


def plan(posterior, stated, **changes):
    tables = planning.plan_budget(posterior, BudgetSpec(**stated), PANEL, changes=changes)
    return tables["budget_summary"].iloc[0], tables["media_plan_by_month"]


def test_a_period_that_has_begun_gets_what_is_left_of_its_total_and_bounds(posterior, spent):
    rules = {
        "total": 2 * spent.sum(),
        "channels": {"search": {"min": spent["search"] + 7e3, "max": spent["search"] + 7e3}},
        "months": {"2025-12": {"min": spent.sum() + 6e4, "max": spent.sum() + 6e4}},
        "max_change": 2,
        "timing": "free",
    }
    summary, months = plan(posterior, BEGUN | rules)
    assert (summary["start"], summary["weeks"]) == (pd.Timestamp("2025-12-29"), 4)
    assert summary["spend_planned"] == pytest.approx(spent.sum(), rel=1e-4)
    assert months.groupby("channel")["spend"].sum()["search"] == pytest.approx(7e3, rel=1e-3)
    assert months.groupby("month")["spend"].sum().iloc[0] == pytest.approx(6e4, rel=1e-3)
    assert f"So far {spent.sum():,.0f} of" in summary["note"]


def test_the_kpi_so_far_counts_towards_a_target(national, posterior):
    so_far = national[0].kpi[:, -4:].sum()
    summary, _ = plan(posterior, BEGUN | {"target_kpi": 3 * so_far})
    assert summary["target_kpi"] == pytest.approx(2 * so_far, rel=1e-4)


def test_a_budget_that_cannot_be_kept_any_more_is_skipped_with_the_reason(posterior, spent):
    with pytest.raises(NotApplicable, match="nothing is left"):
        plan(posterior, BEGUN | {"total": 0.9 * spent.sum()})
    with pytest.raises(NotApplicable, match="meets every rule"):
        plan(
            posterior, BEGUN | {"total": spent.sum() + 9, "channels": {"tv": {"min": spent.sum()}}}
        )


def test_a_period_that_has_passed_gives_way_to_the_default(national, posterior):
    summary, _ = plan(posterior, PASSED)
    assert summary["weeks"] == 52 and "have passed" in summary["note"]
    assert summary["spend_planned"] == pytest.approx(national[0].spend[..., -52:].sum())
    summary, _ = plan(posterior, PASSED, weeks=4, total=5e5)
    assert summary["weeks"] == 4 and summary["spend_planned"] == pytest.approx(5e5)
    with pytest.raises(InputError, match="Ask for 2025-12-29 or later"):
        plan(posterior, {}, start="2025-01-06", weeks=4)


def test_a_candidate_that_has_started_is_no_longer_ranked(posterior):
    test = {"channel": "tv", "se": 1e3, "start": "2025-12-01", "end": "2025-12-28"}
    candidates = {
        "ran": test | {"spend_delta": -1e9},
        "next": test | {"start": "2026-01-05", "end": "2026-02-01", "spend_delta": 1e4},
    }
    sources = [{"file": "a", "date": "d", "kpi": "k"}]
    spec = MixSpec(sources=sources, planning={"candidates": candidates})
    ranked = planning.rank_tests(posterior, spec, None, pd.Series({"national": 1}))["next_tests"]
    assert list(ranked["test"]) == ["next"]


def test_a_total_for_an_end_without_a_start_is_not_squeezed_in_silence(posterior):
    summary, _ = plan(posterior, {"end": "2026-01-25", "total": 5e5})
    assert "no `start`" in summary["note"]


def test_a_refresh_outlives_its_budget_and_its_plan_file(tmp_path, monkeypatch, national):
    monkeypatch.setattr("mmm_pipeline.model.fit", lambda problem: national[2].thinned(400))
    frame = national[0].frame()
    settings = {"budget": BEGUN | {"total": 1e3}, "forecast": {"file": "raw/plan.csv"}}
    files = {"table.csv": frame, "plan.csv": "month,tv\n2025-10,100\n2025-11,100\n"}
    project = write_project(tmp_path, files, {"sources": [source_for(frame)], "planning": settings})
    origins = refreshed(project, "--only", "forecast").table("forecast_inputs")["filled_by"]
    assert "supplied" not in set(origins)
    stages = refreshed(project, "--only", "lift_design").manifest.stages
    assert "nothing is left" in stages["budget_plan"].skipped and not stages["lift_design"].skipped
