"""What earlier releases stored still opens. Each archive is a simulated project in one format."""

import tarfile
from pathlib import Path

import numpy as np
import pytensor
import pytest
from helpers import mmm, refreshed

from mmm_pipeline import load_model, open_version
from mmm_pipeline.store import Project, Publisher


@pytest.fixture(params=[1])
def project(request, tmp_path):
    with tarfile.open(
        Path(__file__).with_name("stored") / f"format_{request.param}.tar.xz"
    ) as file:
        file.extractall(tmp_path, filter="data")
    return Project(tmp_path)


def test_a_stored_version_gives_the_answers_that_it_gave(project):
    version = Publisher(project, "main").live
    assert version.name in mmm(project, "versions").output
    assert all(len(version.table(file.stem)) for file in version.path.glob("tables/roi*"))
    assert "+496k" in mmm(project, "what-if", "tv=1.2").output
    assert "Total" in mmm(project, "forecast", "--weeks", 2).output
    then = version.table("forecast").iloc[-1]
    filled = version.table("forecast_inputs").rename(
        columns={"variable": "channel", "value": "spend"}
    )
    now = (
        open_version(version.path)
        .forecast(plan=filled[["week", "geo", "channel", "spend"]])
        .iloc[-1]
    )
    width = then["cumulative_q95"] - then["cumulative_q05"]
    # Both are drawn at random, from the few draws that were stored.
    assert now["cumulative_mean"] == pytest.approx(then["cumulative_mean"], abs=0.15 * width)
    assert now["cumulative_q95"] - now["cumulative_q05"] == pytest.approx(width, rel=0.3)
    model = load_model(project.data / "published/main")
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        roi = model.incrementality.contribution_over_spend("all_time", include_carryover=False)
    stored = version.table("roi_by_geo").pivot(index="geo", columns="channel", values="roi_mean")
    np.testing.assert_allclose(roi.mean(("chain", "draw")).transpose("geo", ...), stored, 1e-6)


def test_a_refresh_follows_a_stored_version_and_can_be_rolled_back_to_it(project):
    old = Publisher(project, "main").live
    new = refreshed(project)
    drift = new.table("drift")
    assert (drift["compared_with"] == old.name).all()
    np.testing.assert_allclose(drift["from_new_release"] + drift["from_sampling"], drift["change"])
    mmm(project, "publish", old.name)
    assert Publisher(project, "main").live == old
