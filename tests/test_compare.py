"""`mmm compare` of two specs."""

import re

from helpers import mmm, refreshed, source_for, write_project
from report_helpers import with_tables

from mmm_pipeline.report.comparison import Comparison
from mmm_pipeline.report.wording import interval
from mmm_pipeline.simulate import world


def test_two_specs_are_compared_with_ranges_held_out_error_and_lone_channels(tmp_path):
    frame = world(3, weeks=104, channels=2, noise=0.015).frame()
    for model, columns in (("main", frame), ("trial", frame.drop(columns="spend_tv"))):
        spec = {"sources": [source_for(columns)], "review": {"folds": 1}}
        project = write_project(tmp_path, {"table.csv": frame}, spec, model)
    main = refreshed(project, "main", "--only", "validation")
    assert "mmm run trial" in mmm(project, "compare", "main", "trial", code=2).output
    refreshed(project, "trial", "--only", "validation")
    shown = mmm(project, "compare", "main", "data/models/trial.yaml").output
    tv = main.table("roi").set_index("channel").loc["tv"]
    assert re.search(rf"tv .* {interval(tv, 'roi')} .* only in A", shown)
    assert "Held-out error" in shown and "forecasts" in shown


def test_a_model_is_called_better_only_beyond_noise_and_on_the_same_kpi(stored_inputs):
    holdout = stored_inputs["holdout"]

    def verdict(**changes):
        other = with_tables(stored_inputs, holdout=holdout.assign(**changes))
        return Comparison(stored_inputs, other).conclusions()[0]

    assert verdict(crps=holdout["crps"] + 1e6).startswith("A forecasts better")
    assert verdict(crps=holdout["crps"].to_numpy()[::-1]).startswith("Neither")
    assert "cannot be compared" in verdict(observed=holdout["observed"] / 50)
