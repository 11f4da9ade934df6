"""A sound model passes, and every check objects to a fault of its own kind."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from helpers import problem_for, refreshed, table_project

from mmm_pipeline.model import draw_prior, fit
from mmm_pipeline.model.fitting import QUICK
from mmm_pipeline.results.decomposition import decomposition
from mmm_pipeline.results.roi import roi_table
from mmm_pipeline.review import (
    Evidence,
    all_checks,
    catalogue,
    roi_evidence,
    summarise,
    sweep_priors,
    validate,
    verdict,
)
from mmm_pipeline.review.experiment_checks import CAMPAIGN_IMPACT, GEO_LIFT
from mmm_pipeline.review.input_checks import INPUTS
from mmm_pipeline.simulate import cases, world
from mmm_pipeline.spec.common import Thresholds
from mmm_pipeline.spec.mix import ReviewSpec

OBJECTS = ("review", "fail")


@pytest.fixture(scope="module")
def sound(national):
    """A good fit and its tables."""
    posterior, prior = national[2], draw_prior(national[1])
    tables = {"roi": roi_table(posterior)} | decomposition(posterior, posterior.data.kpi)
    tables |= validate(posterior, tables["fitted"], ReviewSpec(folds=2)) | roi_evidence(
        posterior, prior
    )
    tables["sensitivity"] = summarise(sweep_priors(posterior), posterior, prior)
    tables["data_checks"] = pd.DataFrame(columns=["check", "value", "message"])
    return posterior, tables


def evidence(posterior, tables, **more):
    results = SimpleNamespace(table=tables.get, has_table=tables.__contains__)
    return Evidence(results, load_posterior=lambda: posterior, **more)


def status(check, *arguments, **more):
    return all_checks()[check].grade(evidence(*arguments, **more), Thresholds())["status"]


def test_a_sound_model_passes(sound):
    checks = [check for name, check in catalogue("mmm").items() if name not in INPUTS]
    shared = evidence(*sound)
    table = pd.DataFrame(check.grade(shared, Thresholds()) for check in checks)
    assert verdict(table) == "pass", table.query("status in @OBJECTS")[["check", "value"]]


def scored(**values):
    def change(tables):
        table = tables["validation"]
        return {
            "validation": table.assign(value=table["metric"].map(values).fillna(table["value"]))
        }

    return change


def with_columns(name, **columns):
    return lambda tables: {name: tables[name].assign(**columns)}


def table(name, **columns):
    return lambda _: {name: pd.DataFrame([columns])}


FAULTY_TABLES = {
    "fold_r_hat_max": scored(r_hat=1.4),
    "error_vs_last_year": scored(mape=0.2, naive_mape=0.09, noise_mape=0.03),
    "error_vs_noise": scored(mape=0.2, naive_mape=0.9, noise_mape=0.01),
    "mape": scored(mape=0.5),
    "coverage_90": scored(coverage_90=0.2),
    "roi_range": with_columns("roi", roi_q05=0.1, roi_mean=1.8, roi_q95=6.0),
    "roi_max": with_columns("roi", value_roi_mean=80.0),
    "increasing_returns": with_columns("roi", marginal_roi_mean=lambda roi: 2.4 * roi["roi_mean"]),
    "prior_overlap_max": with_columns("roi_evidence", overlap_with_believed=0.9),
    "prior_dependence": with_columns("sensitivity", psi=0.8),
    "structural_disagreement": table("structure", channel="tv", agreed=False),
    "drift": table("drift", channel="tv", change_in_sds=-2.5),
    "missing_fraction": table(
        "data_checks", check="missing", value=0.2, message="Days are missing."
    ),
}


@pytest.mark.parametrize("check", FAULTY_TABLES)
def test_a_check_objects_to_a_fault_in_the_tables(sound, check):
    posterior, tables = sound
    assert status(check, posterior, tables | FAULTY_TABLES[check](tables)) in OBJECTS


def test_noise_that_no_model_could_beat_is_no_fault(sound):
    noisy = sound[1] | scored(mape=0.24, naive_mape=0.2, noise_mape=0.22)(sound[1])
    assert {
        status(c, sound[0], noisy) for c in ("error_vs_last_year", "error_vs_noise", "mape")
    } == {"pass"}


def diagnosed(**columns):
    return lambda p: replace(
        p, diagnostics=replace(p.diagnostics, table=p.diagnostics.table.assign(**columns))
    )


def credited(factor):
    return lambda p: replace(
        p,
        draws=p.draws.assign(
            {name: factor * p.draws[name] for name in ("contribution", "ceiling")}
        ),
    )


def with_data(change):
    return lambda p: replace(
        p, setup=replace(p.setup, problem=replace(p.problem, data=change(p.data)))
    )


def with_spend(change):
    def changed(data):
        spend = change(data.media.spend)
        return replace(data, media=replace(data.media, spend=spend, exposure=spend))

    return with_data(changed)


FAULTY_FITS = {
    "r_hat_max": diagnosed(r_hat=1.2),
    "ess_bulk_min": diagnosed(ess_bulk=50.0),
    "ess_tail_min": diagnosed(ess_tail=np.nan),
    "divergence_rate": lambda p: replace(
        p, diagnostics=replace(p.diagnostics, divergence_rate=0.1)
    ),
    "max_channel_share": credited(8),
    "baseline_share": credited(4),
    "negative_baseline": credited(4),
    "collinearity": with_spend(lambda spend: spend + 30 * spend[:, :1]),
    "spend_cv_min": with_spend(lambda spend: spend + 30 * spend.mean()),
    "history_years": with_data(lambda data: data.head(30)),
    "outlier_share": lambda p: replace(
        p, setup=p.setup.tuned(set_aside=p.data.kpi > np.median(p.data.kpi))
    ),
}


@pytest.mark.parametrize("check", FAULTY_FITS)
def test_a_check_objects_to_a_fault_in_the_fit(sound, check):
    assert status(check, FAULTY_FITS[check](sound[0]), sound[1]) in OBJECTS


def shuffled(business):
    frame = business.frame()
    spend = list(frame.filter(like="spend"))
    frame[spend] = np.random.default_rng(0).permutation(frame[spend])
    return frame


FAULTY_WORLDS = {
    "media_evidence": shuffled,
    "negative_roi_share": lambda w: w.frame().assign(kpi=w.kpi[0] - 2 * w.contributions()[0, 0]),
    "effect_change": lambda _: cases.changed(1).tables["table.csv"],
}


@pytest.mark.parametrize("check", FAULTY_WORLDS)
def test_a_check_objects_to_a_fault_in_the_business(national, tmp_path, check):
    posterior = fit(problem_for(tmp_path, FAULTY_WORLDS[check](national[0])), QUICK)
    assert status(check, posterior, {}) in OBJECTS


def test_geos_on_which_the_chains_disagree_are_noticed(regional):
    table = regional[2].diagnostics.table
    posterior = diagnosed(r_hat=np.where(table["group"] == "geo", 1.3, 1.0))(regional[2])
    assert (status("r_hat_max", posterior, {}), status("geo_r_hat_max", posterior, {})) == (
        "pass",
        "fail",
    )


@pytest.mark.parametrize(("overrules", "expected"), [(False, "fail"), (True, "pass")])
def test_a_conflicting_test_fails_unless_it_overrules_a_suspect_channel(overrules, expected):
    tested = SimpleNamespace(problem=SimpleNamespace(used_tests=["a"]))
    tables = {"lift_conflict": pd.DataFrame([{"id": "a", "z": -6.0, "overrules": overrules}])}
    assert status("lift_conflict", tested, tables) == expected
    assert status("lift_conflict", tested, {}) == "error"


EXPERIMENTS = (GEO_LIFT | CAMPAIGN_IMPACT).keys() - {"missing_fraction"}


@pytest.mark.parametrize("check", sorted(EXPERIMENTS))
def test_an_experiments_check_objects_to_a_bad_measure(check):
    bad, good = (0.0, 99.0) if all_checks()[check].low_is_bad else (99.0, 0.0)
    assert status(check, None, {}, measures={check: (bad, "")}) in OBJECTS
    assert status(check, None, {}, measures={check: (good, "")}) == "pass"


def test_no_check_is_left_untried():
    """Those of the inputs are tried in test_input_checks.py."""
    tried = {*FAULTY_TABLES, *FAULTY_FITS, *FAULTY_WORLDS, *EXPERIMENTS, *INPUTS}
    assert tried | {"geo_r_hat_max", "lift_conflict"} == set(all_checks())


def test_a_structural_sweep_that_cannot_run_is_an_error_and_stops_nothing_else(tmp_path):
    review = {"structural": True, "holdout_weeks": 30}
    project = table_project(tmp_path, world(3, weeks=52, channels=2).frame(), review=review)
    scorecard = refreshed(project, "--only", "scorecard").table("scorecard").set_index("check")
    assert set(scorecard.loc[["structural_disagreement", "mape"], "status"]) == {"error"}
    assert scorecard.loc["prior_dependence", "status"] in ("pass", "review")
