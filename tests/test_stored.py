"""What earlier releases stored still opens. Each archive is a simulated project in one format."""

import tarfile
from pathlib import Path

import numpy as np
import pytensor
import pytest
from helpers import mmm, refreshed

from mmm_pipeline import InputError, load_model, open_version
from mmm_pipeline.store import Project, Publisher
from mmm_pipeline.store.manifest import FORMAT_VERSION


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def project(request, tmp_path):
    archive = Path(__file__).with_name("stored") / f"format_{request.param}.tar.xz"
    with tarfile.open(archive) as file:
        file.extractall(tmp_path, filter="data")
    return Project(tmp_path)


@pytest.fixture
def version(project):
    return Publisher(project, "main").live


def test_a_stored_version_gives_the_what_if_that_it_gave(project, version):
    assert version.name in mmm(project, "versions").output
    result = open_version(version.path)
    assert all(result.table(name).columns.size for name in result.tables)
    if version.has_table("scenarios"):
        then = version.table("scenarios").iloc[0]["change_mean"]
        assert result.what_if({"tv": 1.2})["change_mean"].item() == pytest.approx(then, rel=1e-5)
    else:
        assert "+496k" in mmm(project, "what-if", "tv=1.2").output


def test_it_forecasts_the_same_spend_as_it_did(version):
    filled = version.table("forecast_inputs").rename(
        columns={"variable": "channel", "value": "spend"}
    )
    now = open_version(version.path).forecast(plan=filled[["week", "geo", "channel", "spend"]])
    now, then = now.iloc[-1], version.table("forecast").iloc[-1]
    width = then["cumulative_q95"] - then["cumulative_q05"]
    # Both are drawn at random, from the few draws that were stored.
    assert now["cumulative_mean"] == pytest.approx(then["cumulative_mean"], abs=0.15 * width)
    assert now["cumulative_q95"] - now["cumulative_q05"] == pytest.approx(width, rel=0.3)


def test_pymc_marketing_finds_its_stored_roi(project, version):
    model = load_model(project.data / "published/main")
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        roi = model.incrementality.contribution_over_spend("all_time", include_carryover=False)
    stored = version.table("roi_by_geo").pivot(index="geo", columns="channel", values="roi_mean")
    found = roi.mean(("chain", "draw")).transpose("geo", ...).sel(channel=list(stored))
    np.testing.assert_allclose(found, stored, 1e-5)


def test_a_posterior_that_was_cut_short_is_named(version):
    version.posterior_file.write_bytes(version.posterior_file.read_bytes()[:50_000])
    with pytest.raises(InputError, match=r"posterior\.nc is damaged"):
        open_version(version.path).what_if({"tv": 1.2})


@pytest.mark.parametrize("project", [1], indirect=True)
def test_a_refresh_follows_a_stored_version_and_can_be_rolled_back_to_it(project, version):
    new = refreshed(project)
    drift = new.table("drift")
    assert (drift["compared_with"] == version.name).all()
    np.testing.assert_allclose(drift["from_new_release"] + drift["from_sampling"], drift["change"])
    assert "tv" in mmm(project, "compare", version.name, new.name).output
    mmm(project, "publish", version.name)
    assert Publisher(project, "main").live == version
