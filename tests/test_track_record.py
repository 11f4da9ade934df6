"""Published forecasts and plans, scored against what then happened."""

import numpy as np
import pandas as pd
import pytest
from helpers import mmm, refreshed, table_project
from report_helpers import words_of

from mmm_pipeline import review
from mmm_pipeline.simulate import world
from mmm_pipeline.stages import report_inputs

WEEKS = pd.date_range("2025-01-06", periods=20, freq="7D")
FITTED = pd.DataFrame({"week": WEEKS, "observed": [100.0] * 18 + [120.0, 80.0]})


def published(version, known, level, fitted=FITTED):
    """A flat forecast of four weeks, give or take 10, from a version that knew `known` weeks."""
    weeks = pd.date_range(WEEKS[known], periods=4, freq="7D")
    ends = {"mean": level, "q05": level - 10, "q95": level + 10}
    forecast = pd.DataFrame({"week": weeks} | {f"kpi_{end}": float(v) for end, v in ends.items()})
    for end in ends:
        forecast[f"cumulative_{end}"] = forecast[f"kpi_{end}"].cumsum()
    return review.forecast_as_published(version, forecast, fitted.head(known))


def test_a_forecast_is_scored_on_the_weeks_that_have_happened():
    forecasts = [published("a", 14, 95), published("replaced", 17, 500), published("b", 17, 105)]
    record = review.score_forecasts(review.standing(forecasts), FITTED)["forecast_record"]
    columns = ["made_by", "weeks", "total_mean", "observed", "weeks_in_range"]
    assert record[columns].to_numpy().tolist() == [["a", 4, 380, 400, 4], ["b", 3, 315, 300, 1]]
    assert list(record["error_share"]) == pytest.approx([-0.05, 0.05])


def test_a_forecast_of_another_kpi_is_not_scored():
    orders = published("a", 14, 2, FITTED.assign(observed=2.0))
    assert "forecast_record" not in review.score_forecasts(orders, FITTED)


def test_the_record_outlives_pruning(tmp_path):
    frame = world(3, weeks=112, channels=2, noise=0.015).frame()
    project = table_project(tmp_path, frame[:100])
    first = refreshed(project)
    promised = first.table("forecast")["cumulative_mean"]
    second = refreshed(table_project(tmp_path, frame[:104]))
    assert "Of 1 published forecast" in words_of(report_inputs(second))
    mmm(project, "prune", "--keep", 0)
    assert not first.path.exists()

    third = refreshed(table_project(tmp_path, frame), "--only", "track_record")
    record = third.table("forecast_record")
    assert list(record["made_by"]) == [first.name, second.name] and list(record["weeks"]) == [12, 8]
    assert record["total_mean"][0] == promised[11]
    np.testing.assert_allclose(
        record["observed"], [frame["kpi"][start:].sum() for start in (100, 104)]
    )


@pytest.mark.parametrize("budget", [0.2, 1, 5])
@pytest.mark.parametrize(("advised", "followed"), [(4, 0.25), (1, 1), (0.5, 1), (-2, -0.5)])
def test_the_move_made_is_that_between_channels_at_any_total(national, budget, advised, followed):
    """The plan's move is `advised` times the one that was made, which took 4% from the others."""
    data = national[2].data
    actual = data.media.spend[0, :, -13:].sum(axis=1)
    move = 0.04 * actual.sum() * np.array([1, -0.5, -0.25, -0.25])
    usual = budget * (actual - move)
    plan = pd.DataFrame(
        {"channel": data.channels, "spend_usual": usual, "spend": usual + budget * advised * move}
    ).merge(pd.DataFrame({"week": data.weeks[-13:], "geo": "national"}), "cross")
    totals = pd.Series(1.0, ["gain_mean", "gain_q05", "gain_q95"])
    rows = review.plan_as_published("a", plan.assign(spend_year_before=1.0), totals)
    record = review.score_plans(rows, national[2].thinned(20))["plan_record"]
    assert record["followed_share"].item() == pytest.approx(followed)


def test_a_plan_is_scored_by_the_latest_model(national):
    posterior = national[2]
    data, tv = posterior.data, posterior.data.channels.index("tv")
    actual = data.media.spend[0, tv, -20:]
    weeks = pd.date_range(data.weeks[-20], periods=26, freq="7D")
    plan = pd.DataFrame(
        {"week": weeks, "geo": "national", "channel": "tv", "spend_year_before": 0.0}
    )
    plan["spend"] = np.pad(4 * actual, (0, 6))
    totals = pd.Series({"gain_mean": 2.0, "gain_q05": 1.0, "gain_q95": 3.0})
    later = plan.assign(week=weeks + pd.Timedelta(weeks=20), channel="new")
    plans = [
        review.plan_as_published(name, rows, totals) for name, rows in (("a", plan), ("b", later))
    ]

    tables = review.score_plans(review.standing(plans), posterior)
    assert set(tables["published_plans"]["made_by"]) == {"a", "b"}
    (row,) = tables["plan_record"].to_dict("records")
    assert (row["weeks"], row["plan_weeks"], row["promised_mean"]) == (20, 26, 2)
    assert np.isnan(row["followed_share"])
    business, spends = national[0], []
    for factor in (4, 0):
        spends.append(business.spend.copy())
        spends[-1][0, list(business.roi.index).index("tv"), -20:] *= factor
    truth = (business.contributions(spends[0]) - business.contributions(spends[1])).sum()
    assert row["gain_mean"] == pytest.approx(truth, rel=0.35)
