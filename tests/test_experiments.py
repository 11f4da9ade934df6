import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from campaigns import finished
from helpers import mmm, refreshed, table_project, write_project
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from mmm_pipeline import InputError, series_effect, synthetic_control, tbr_effect
from mmm_pipeline.experiments import gls
from mmm_pipeline.experiments.history import History
from mmm_pipeline.experiments.markets import stratified
from mmm_pipeline.experiments.power import pseudo_experiments, tbr_power
from mmm_pipeline.simulate import lead_account, world
from mmm_pipeline.spec.experiments import GeoDesign
from mmm_pipeline.spec.sources import PanelSpec


def geos(seed, days=84, count=12, memory=0.0):
    """Days × geos with a shared pattern, and noise of their own."""
    rng = np.random.default_rng(seed)
    noise = signal.lfilter([1], [1, -memory], rng.normal(0, 0.03, (days + 30, count)), axis=0)[30:]
    return rng.lognormal(7, 0.4, count) * (rng.normal(1, 0.15, (days, 1)) + noise)


def coverage(effects, truth=0):
    return np.mean([effect.low <= truth <= effect.high for effect in effects])


def test_classic_tbr_is_least_squares():
    y, x = geos(0)[:, :2].T
    ols = sm.OLS(y[:56], sm.add_constant(x[:56])).fit()
    totals = np.array([28, x[56:].sum()])
    effect = tbr_effect(y, x, 56, method="classic")
    assert effect.estimate == pytest.approx(y[56:].sum() - totals @ ols.params)
    assert effect.se == pytest.approx(np.sqrt(totals @ ols.cov_params() @ totals + 28 * ols.scale))


def test_one_kind_of_noise_is_generalised_least_squares():
    y, x = geos(1, memory=0.5)[:, :2].T
    t, design = np.arange(84), sm.add_constant(x)
    covariance = 0.5 ** np.abs(t[:, None] - t) + 0.1 * np.minimum.outer(t, t)
    fitted = sm.GLS(y[:56], design[:56], covariance[:56, :56]).fit()
    expected = design[56:] @ fitted.params + covariance[56:, :56] @ np.linalg.solve(
        covariance[:56, :56], fitted.resid
    )
    np.testing.assert_allclose(
        gls.project(y, design.T, 56, 0.9, (gls.Noise(0.5, 0.1),)).expected, expected
    )


@given(
    st.sampled_from(gls.BETWEEN_GROUPS + gls.OF_ONE_SERIES), st.sets(st.integers(1, 38), max_size=9)
)
def test_the_banded_filter_agrees_with_dense_algebra_across_gaps(noise, missing):
    t, (rho, walk, _, margin) = np.delete(np.arange(50), list(missing)), noise
    covariance = rho ** np.abs(t[:, None] - t) + walk * np.minimum.outer(t, t)
    y, n = geos(1, 50)[t, 0], len(t) - 10
    before, across = covariance[:n, :n], covariance[n:, :n].sum(axis=0)
    fitted, gain = sm.GLS(y[:n], np.ones(n), before).fit(), np.linalg.solve(before, across)
    variance = fitted.scale * (covariance[n:, n:].sum() - across @ gain)
    variance += (10 - gain.sum()) ** 2 * fitted.bse[0] ** 2
    found = gls.estimate(np.array([[np.ones(len(t))], [y]]), t, n, np.ones((1, 10)), (noise,))
    assert found.scale.item() == pytest.approx(margin * np.sqrt(variance))
    assert found.effect.item() == pytest.approx(
        y[n:].sum() - 10 * fitted.params[0] - gain @ fitted.resid
    )


def test_the_default_keeps_its_promise_where_the_textbook_does_not():
    splits = [
        (g[:, :6].sum(axis=1), g[:, 6:].sum(axis=1))
        for g in (geos(s, memory=0.7) for s in range(300))
    ]
    assert coverage(tbr_effect(y, x, 56) for y, x in splits) > 0.83
    assert coverage(tbr_effect(y, x, 56, method="classic") for y, x in splits) < 0.65


@given(
    st.floats(-1e4, 1e4), st.floats(0.01, 100), st.sampled_from(["robust", "classic", "orthogonal"])
)
def test_an_added_effect_is_found_exactly_and_the_controls_scale_is_irrelevant(
    added, factor, method
):
    y, x = geos(2)[:, :2].T
    plain, moved = (
        tbr_effect(y, x, 56, method=method),
        tbr_effect(y + added * (np.arange(84) == 60), factor * x, 56, method=method),
    )
    assert (moved.estimate - plain.estimate, moved.low - plain.low) == pytest.approx(
        (added, added), abs=0.01
    )


def test_false_alarms_stay_near_the_nominal_rate_when_geos_drift_apart():
    rng = np.random.default_rng(0)
    panels = rng.normal(100, 10, (1_000, 70, 1)) + rng.normal(size=(1_000, 70, 20)).cumsum(axis=1)
    assert coverage(tbr_effect(g[:, :10].sum(1), g[:, 10:].sum(1), 56) for g in panels) > 0.875
    assert coverage(synthetic_control(g[:, :3].sum(1), g[:, 3:], 56) for g in panels) > 0.875


def test_synthetic_control_covers_a_known_effect():
    lift = 100.0 * (np.arange(84) >= 70)
    effects = [
        synthetic_control(g[:, :2].sum(axis=1) + lift, g[:, 2:], 70)
        for g in (geos(s, memory=0.4) for s in range(150))
    ]
    assert 0.83 < coverage(effects, 1_400) < 0.98


@pytest.mark.parametrize("method", ["structural", "sarima", "drift"])
def test_a_series_effect_is_found_across_missing_days(method):
    account = lead_account(0, effect=-8)
    cost = (account["cost"] / account["leads"]).mask(account.index.isin([30, 31, 79])).to_numpy()
    effect = series_effect(cost, 77, window=7, method=method)
    assert effect.low < -8 < effect.high < 0


def test_the_structural_method_rarely_cries_wolf_on_a_random_walk():
    walks = np.random.default_rng(0).normal(0.1, 1, (300, 70)).cumsum(axis=1)
    assert coverage(series_effect(walk, 56, window=14) for walk in walks) > 0.9


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g: tbr_effect(g[:, 0], g[:80, 1], 56), "differ in length"),
        (lambda g: tbr_effect(g[:, 0], g[:, 1], 84), "1 after"),
        (lambda g: tbr_effect(g[:, 0], g[:, 1], 56, method="robsut"), 'Did you mean "robust"'),
        (lambda g: tbr_effect(g[:, 0], g[::-1, 1], 56, method="orthogonal"), "unstable below 0.5"),
        (lambda g: synthetic_control(g[:, 0] * np.nan, g, 56), "missing or infinite in period 1"),
        (lambda g: series_effect(np.ones(84), 56), "same value"),
        (lambda g: series_effect(g[:, 0], 56, level=95), "between 0 and 1"),
    ],
)
def test_unusable_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call(geos(0))


def test_pseudo_experiments_follow_the_papers_scaling_laws():
    rng = np.random.default_rng(0)
    x = rng.normal(100, 10, 700)
    y = x + rng.normal(size=700)

    def se(y=y, x=x, n_pre=56, length=28):
        return np.median(pseudo_experiments(y, x, n_pre, [length], gls.INDEPENDENT).scale)

    assert se(x=5 * x) == pytest.approx(se()) == pytest.approx(se(y=3 * y) / 3)
    for n_pre, length in ((14, 28), (56, 28), (560, 28), (56, 7), (56, 112)):
        assert se(n_pre=n_pre, length=length) == pytest.approx(
            np.sqrt(length + length**2 / n_pre), rel=0.08
        )
    first = tbr_effect(y[:84], x[:84], 56)
    assert pseudo_experiments(y, x, 56, [28]).effect[0, 0] == pytest.approx(first.estimate)


def long_table(values):
    table = pd.DataFrame(values, pd.date_range("2025-01-06", periods=len(values), name="date"))
    return table.rename(columns="g{}".format).melt(var_name="geo", ignore_index=False).reset_index()


def study(**design):
    history = History(long_table(geos(3, 364, 20)).assign(role="kpi", variable="kpi"), 1)
    return tbr_power(history, pd.Series({"national": 1e3}), GeoDesign(**design), PanelSpec(), 0)


def test_a_power_study_is_consistent_with_its_own_history():
    tables = study(spend=[100, 200], pretest_weeks=8, test_weeks=4, treated_share=0.5)
    (cheap, dear), cooled = (
        tables["tbr_power"].query(f"cooldown_weeks == {n}").to_dict("records") for n in (0, 2)
    )
    assert (
        cheap["half_width"]
        == pytest.approx(2 * dear["half_width"])
        == pytest.approx(cheap["spend_needed"] / 100)
    )
    assert cooled[0]["half_width"] > cheap["half_width"] and cheap["false_alarm_rate"] < 0.2
    curve = tables["tbr_power_curve"].query("design == 1")
    assert np.interp(cheap["detectable_lift_pct"], curve["lift_pct"], curve["power"]) > 0.6


def test_weeks_that_the_model_leaves_out_do_not_reach_the_power_study(tmp_path):
    frame = world(4, weeks=104, geos=6, channels=2).frame()
    closed = frame["date"].between("2023-10-02", "2023-11-05") & (frame["geo"] == "geo_1")
    model, found = {"leave_out": [{"start": "2023-10-04", "end": "2023-11-05"}]}, []
    for kpi in (frame["kpi"], frame["kpi"].mask(closed, 0), frame["kpi"].mask(closed)):
        project = table_project(tmp_path, frame.assign(kpi=kpi), model=model)
        found.append(finished(project, last="tbr_power").table("tbr_power")["effect_se"])
    assert found[0].equals(found[1]) and found[0].equals(found[2])


def test_a_monthly_kpi_has_no_power_study_and_says_why(tmp_path):
    frame = world(4, weeks=104, geos=6, channels=2).frame()
    months = frame.groupby([frame["date"].dt.strftime("%Y-%m"), "geo"]).sum(numeric_only=True)
    version = finished(table_project(tmp_path, months.reset_index()), last="tbr_power")
    assert "needs the KPI by day or week" in version.manifest.stages["tbr_power"].skipped
    assert not version.has_table("tbr_power")


def test_the_search_keeps_its_constraints_or_names_the_one_that_binds():
    best = study(required="g1", excluded="g2", max_treated=3, budget=1e9)["matched_markets"].iloc[0]
    treated, control = (best[side].split("|") for side in ("treated", "control"))
    assert (
        best["feasible"] and "g1" in treated and len(treated) <= 3 and "g2" not in treated + control
    )
    assert study(budget=1)["matched_markets"]["binding"].str.startswith("budget").all()
    assert study(required=["g1", "g2"], max_treated=1)["matched_markets"]["binding"][0].startswith(
        "required"
    )


def test_stratified_pairs_take_one_of_each_pair():
    treated = stratified(np.arange(10.0), 0.5, np.zeros(10, bool), np.random.default_rng(0))
    assert (treated.reshape(5, 2).sum(axis=1) == 1).all()


@pytest.mark.parametrize("usual_spend", [0, 1])
def test_geo_lift_reads_a_test_and_its_cost(tmp_path, usual_spend):
    extra = np.zeros((98, 12))
    extra[70:91, :3] = 100
    table = long_table(geos(4, 98) + 3 * extra).assign(
        cost=long_table(usual_spend * geos(5, 98) / 20 + extra)["value"]
    )
    source = {
        "file": "raw/a.csv",
        "date": "date",
        "geo": "geo",
        "kpi": "value",
        "spend": {"tv": "cost"},
    }
    test = {
        "treated": ["g0", "G1", "g2"],
        "start": "2025-03-17",
        "end": "2025-04-06",
        "cooldown_days": 7,
    }
    version = refreshed(
        write_project(
            tmp_path, {"a.csv": table}, {"template": "geo_lift", "sources": [source], "test": test}
        )
    )
    iroas = version.table("impact").query("quantity == 'iroas'")
    assert len(iroas) == 2 and np.allclose(iroas["estimate"], 3, rtol=0.1)
    assert version.table("impact_weights")["weight"].sum() == pytest.approx(1)
    assert not version.table("impact_placebos").query("kind == 'geo'")["alarm"].any()
    assert "channel: tv" in version.lift_entry_file.read_text() and version.verdict != "fail"


def test_campaign_impact_handles_days_without_conversions_by_date(tmp_path):
    account = lead_account(1).drop(index=[20, 80])
    account.loc[[40, 82], "leads"] = 0
    source = {"file": "raw/a.csv", "date": "date", "kpi": ["leads"], "spend": ["cost"]}
    spec = {
        "template": "campaign_impact",
        "sources": [source],
        "change": {"start": "2025-05-19", "per": "leads", "window": 14},
    }
    project = write_project(tmp_path, {"a.csv": account}, spec)
    effects = refreshed(project).table("impact").set_index(["method", "quantity"])
    effect = effects.loc[("structural", "mean")]
    assert effect["low"] < -4 < effect["high"] < 0 and effect["periods"] == 12
    assert effects.loc[("before_after", "mean"), "estimate"] > effect["high"]
    write_project(tmp_path, {"a.csv": account.assign(leads=5)}, spec)
    assert "5 in every period" in mmm(project, "run", code=2).output


def impact_of(root, table, start, **keys):
    source = {"file": "raw/a.csv", "date": "date", "kpi": "sales"} | keys
    spec = {"template": "campaign_impact", "sources": [source], "change": {"start": start}}
    return finished(write_project(root, {"a.csv": table}, spec), last="impact")


@pytest.mark.parametrize("role", ["controls", "levers"])
def test_a_promotion_is_not_taken_for_the_effect_of_a_change(tmp_path, role):
    promo = np.isin(np.arange(98) // 7, [2, 6, 12, 13]) * 1.0
    sales = np.random.default_rng(0).normal(100 + 50 * promo, 1).round(2)
    table = pd.DataFrame({"date": pd.date_range("2025-01-06", periods=98), "sales": sales})
    version = impact_of(tmp_path, table.assign(promo=promo), "2025-03-31", **{role: "promo"})
    assert abs(version.table("impact")["estimate"][0]) < 2


def test_a_kpi_that_is_given_by_month_is_not_read_as_weeks(tmp_path):
    def rows(starts, length):
        sales = np.random.default_rng(0).normal(100, 5, len(starts)) * (length.days + 1)
        return pd.DataFrame({"date": starts, "last": starts + length, "sales": sales.round(2)})

    firsts = pd.date_range("2023-01-01", "2024-07-01", freq="MS")
    months = rows(firsts[:-1], firsts[1:] - firsts[:-1] - pd.Timedelta(days=1))
    with pytest.raises(InputError, match="by day or week"):
        impact_of(tmp_path, months, "2024-05-01", end="last")
    weeks = rows(pd.date_range("2024-07-01", periods=30, freq="7D"), pd.Timedelta(days=6))
    version = impact_of(tmp_path, pd.concat([months, weeks]), "2024-12-30", end="last")
    assert version.table("impact_series")["date"].min() == pd.Timestamp("2024-07-01")
