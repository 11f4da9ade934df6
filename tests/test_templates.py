import numpy as np
import pytest
from helpers import mmm, panel_of, problem_for, refreshed

from mmm_pipeline.model import fit
from mmm_pipeline.model.fitting import QUICK
from mmm_pipeline.model.from_panel import mediators
from mmm_pipeline.results.associations import cross_effects, mediation
from mmm_pipeline.results.roi import roi_by_series
from mmm_pipeline.simulate import funnel, two_products
from mmm_pipeline.store import Project


def inside(table, truth):
    return list((table["roi_q05"] <= truth) & (truth <= table["roi_q95"]))


def test_direct_and_indirect_effects_are_covered_with_a_mostly_empty_measure(tmp_path):
    hits = []
    for seed in range(5):
        frame, truth = funnel(seed, every=4)
        problem = problem_for(tmp_path, frame, {"mediators": ["visits"]}, template="mediated_mmm")
        measures = mediators(panel_of(Project(tmp_path))["panel"], problem.data.weeks)
        table = mediation(fit(problem, QUICK), measures).set_index(["effect", "channel"])
        means = table["roi_mean"]
        np.testing.assert_allclose(means["direct"] + means["indirect"], means["total"])
        for path in ("direct", "indirect"):
            hits += inside(table.loc[path], truth[path].sort_index())
    assert np.mean(hits) >= 0.7


def test_each_result_gets_its_own_roi_and_an_association_is_found(tmp_path):
    hits, slopes = [], []
    for seed in range(4):
        frame, truth = two_products(seed)
        frame["premium"] -= (shock := np.random.default_rng(seed).normal(0, 1.5e4, len(frame)))
        frame["standard"] += shock
        model = {"cross_effects": [{"from": "standard", "to": "premium"}]}
        problem = problem_for(
            tmp_path, frame, {"kpi": list(truth)}, template="multi_kpi_mmm", model=model
        )
        posterior = fit(problem, QUICK)
        table = roi_by_series(posterior).set_index(["channel", "outcome"]).sort_index()
        np.testing.assert_allclose(
            table["roi_mean"].groupby("channel").sum(), posterior.roi.mean(axis=0)
        )
        hits += inside(table, truth.stack().sort_index().to_numpy())
        slopes.append(cross_effects(posterior)["slope_q95"][0])
    assert np.mean(hits) >= 0.7 and max(slopes) < 0


@pytest.mark.parametrize(
    ("model", "table"),
    [
        pytest.param("funnel", "mediation", marks=pytest.mark.slow),
        pytest.param("products", "roi_by_outcome", marks=pytest.mark.slow),
        ("tv_test", "impact_weights"),
        ("bid_change", "impact_windows"),
    ],
)
def test_every_demo_template_is_published_with_a_report(demo, model, table):
    project = demo[0]
    version = refreshed(project, model)
    assert (
        version.verdict == "pass" and (project.data / f"published/{model}/{table}.parquet").exists()
    )
    assert "data-chart" in version.report_file.read_text()
    if version.has_table("roi"):
        assert "Total" in mmm(project, "forecast", "--model", model).output
        assert "Share of KPI" in mmm(project, "what-if", "all=1.1", "--model", model).output
