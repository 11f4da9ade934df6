"""Where two features meet: geos with levers or reach, months with periods, outliers with regressions."""

import numpy as np
import pandas as pd
import pytest
from campaigns import finished
from helpers import panel_of, problem_for, problem_of_case, table_project, write_project

from mmm_pipeline import InputError
from mmm_pipeline.model import build_problem, fit
from mmm_pipeline.model.build import model_inputs
from mmm_pipeline.model.fitting import QUICK
from mmm_pipeline.model.from_panel import mediators
from mmm_pipeline.model.setup import Setup
from mmm_pipeline.report import ReportInputs
from mmm_pipeline.report.advice import mediation_result
from mmm_pipeline.results import result_tables
from mmm_pipeline.results.associations import cross_effects, mediation
from mmm_pipeline.results.effects import lever_effect
from mmm_pipeline.simulate import cases, funnel, source_for, two_products, world
from mmm_pipeline.store import Project

REGIONAL = world(4, weeks=60, geos=3, channels=2).frame()
WEEKS = pd.DataFrame({"date": REGIONAL["date"].unique()})
AUDIENCE = WEEKS.assign(people=np.linspace(1e5, 2e5, 60), times=np.linspace(2, 5, 60))
REACH = {"reach": {"tv": "people"}, "frequency": {"tv": "times"}}


def with_second_file(root, frame, second, source, **sections):
    sources = [source_for(frame), {"file": "raw/second.csv", "date": "date", **source}]
    files = {"table.csv": frame, "second.csv": second}
    project = write_project(root, files, {"sources": sources, **sections})
    return build_problem(project.spec("main"), panel_of(project)["panel"], {}).data


def test_national_reach_is_not_given_whole_to_every_geo(tmp_path):
    assert with_second_file(tmp_path, REGIONAL, AUDIENCE, REACH).geos == ("national",)
    with pytest.raises(InputError, match="tv has no geos"):
        with_second_file(tmp_path, REGIONAL, AUDIENCE, REACH, model={"level": "geo"})


def test_reach_that_is_shared_out_keeps_its_frequency_in_every_geo(tmp_path):
    data = with_second_file(tmp_path, REGIONAL, AUDIENCE, REACH | {"share_out": "kpi"})
    np.testing.assert_allclose(data.frequency["tv"], [AUDIENCE["times"]] * 3)
    exposure, kpi = data.media.only("tv").exposure.sum(axis=(1, 2)), data.kpi.sum(axis=1)
    np.testing.assert_allclose(exposure / exposure.sum(), kpi / kpi.sum())


def test_a_channel_has_no_frequency_before_its_reach_was_measured(tmp_path):
    frame = world(4, weeks=60, channels=2).frame()
    frame["seen"] = 100 * frame["spend_tv"]
    frame["people"] = (frame["seen"] / 3).where(frame.index >= 50, 0)
    source = {"exposure": {"tv": "seen"}, "reach": {"tv": "people"}}
    earlier = problem_for(tmp_path, frame, source).head(45)
    assert model_inputs(Setup.untuned(earlier)).sizes["reach_channel"] == 0
    with pytest.raises(InputError, match="tv has impressions but no reach"):
        problem_for(tmp_path, frame.assign(people=0), source)


def test_values_by_geo_are_averaged_for_a_national_kpi(tmp_path):
    values = REGIONAL[["date", "geo"]].assign(basket=REGIONAL["geo"].factorize()[0] + 9.0)
    national, source = world(4, weeks=60, channels=2).frame(), {"value_per_unit": "basket"}
    data = with_second_file(tmp_path, national, values, source | {"geo": "geo"})
    assert data.unit_value == pytest.approx(10)


def test_a_price_is_measured_from_its_own_geos_average(tmp_path):
    case = cases.with_levers(1, 3)
    frame = case.tables["table.csv"]
    frame["price"] *= 1 + frame["geo"].factorize()[0]  # The same changes, around other levels.
    posterior = fit(problem_of_case(tmp_path, case), QUICK).thinned(100)
    effect = lever_effect(posterior, "price").mean(axis=0).sum(axis=1)
    assert np.abs(effect / posterior.data.kpi.sum(axis=1)).max() < 0.03


def test_the_change_in_a_monthly_kpi_is_that_in_its_file(tmp_path):
    case = cases.monthly(1)
    posterior, project = fit(problem_of_case(tmp_path, case), QUICK), Project(tmp_path)
    tables = result_tables(posterior, panel_of(project)["panel"], project.spec("main"))
    by_month = tables["due_to"].query("grain == 'month'").groupby("period_start")
    before, change = by_month["kpi_before"].first()[:-1], by_month["change"].sum()[:-1]
    given = case.tables["months.csv"]
    kpi = given["kpi"].set_axis(pd.to_datetime(given.iloc[:, 0]))
    np.testing.assert_allclose(before + change, kpi[before.index])
    np.testing.assert_allclose(before, kpi.shift(12)[before.index])


def test_an_outage_of_both_results_is_no_association_between_them(tmp_path):
    frame, truth = two_products(0)
    frame["premium"] -= (shock := np.random.default_rng(0).normal(0, 1.5e4, len(frame)))
    frame["standard"] += shock
    frame.loc[[40, 90], list(truth)] *= 0.1
    model = {"cross_effects": [{"from": "standard", "to": "premium"}]}
    problem = problem_for(
        tmp_path, frame, {"kpi": list(truth)}, template="multi_kpi_mmm", model=model
    )
    assert cross_effects(fit(problem, QUICK))["slope_q95"].item() < 0


def test_a_channel_that_stopped_before_the_measure_began_has_only_a_total(tmp_path):
    frame, _ = funnel(0, every=1)
    frame.loc[40:, "spend_tv"], frame.loc[:60, "visits"] = 0, np.nan
    problem = problem_for(tmp_path, frame, {"mediators": ["visits"]}, template="mediated_mmm")
    measures = mediators(panel_of(Project(tmp_path))["panel"], problem.data.weeks)
    table = mediation(fit(problem, QUICK), measures)
    paths = table.groupby("channel")["effect"].agg(set)
    assert paths.pop("tv") == {"total"} and all("indirect" in own for own in paths)
    assert table["roi_mean"].notna().all()
    sums = table[table["channel"] != "tv"].groupby("effect")["contribution_mean"].sum()
    (said,) = mediation_result(ReportInputs(Project(tmp_path).spec("main"), {"mediation": table}))
    assert f"About {sums['indirect'] / sums['total']:.0%} of" in said


def test_a_geo_test_in_another_currency_is_refused(tmp_path):
    test = {"channel": "tv", "treated": ["geo_1"], "start": "2023-12-04", "end": "2023-12-31"}
    lift = {"template": "geo_lift", "test": test | {"spend_delta": 1e4}}
    sources = [{"file": "raw/table.csv", "date": "date", "geo": "geo", "kpi": "kpi"}]
    lift |= {"sources": sources, "panel": {"currency": "EUR"}}
    write_project(tmp_path, {}, lift, model="tv_test")
    calibration = {"lift_tests": [{"geo_lift": "tv_test"}]}
    project = table_project(tmp_path, REGIONAL, panel={"currency": "SEK"}, calibration=calibration)
    with pytest.raises(InputError, match="tv_test: its money is in EUR, and this model's in SEK"):
        finished(project, last="impact")
