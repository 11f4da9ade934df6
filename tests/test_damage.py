"""A damaged stored file never reaches BI, is named in plain words, and stops nothing else."""

import errno
import shutil

import pandas as pd
import pytest
from campaigns import campaign, finished
from helpers import mmm, refreshed

from mmm_pipeline.store import Project, Publisher
from mmm_pipeline.store.damage import DamagedFile, reading


@pytest.fixture(scope="module")
def two_versions(tmp_path_factory):
    root = tmp_path_factory.mktemp("two")
    return root, [finished(campaign(root, seed)).name for seed in (0, 1)]


@pytest.fixture
def stored(two_versions, tmp_path):
    """A project, its old version and its live one."""
    root, names = two_versions
    project = Project(shutil.copytree(root, tmp_path / "copy", symlinks=True))
    return project, *map(project.version, names)


def cut_short(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


def live(project):
    return Publisher(project, "main").live


@pytest.mark.parametrize("name", ["tables/impact.parquet", "report.html", "scorecard.json"])
@pytest.mark.parametrize("has_checksums", [True, False])
def test_a_truncated_file_is_never_published(stored, name, has_checksums):
    project, old, new = stored
    if not has_checksums:  # As in format 1.
        manifest = old.read_json("manifest")
        for record in manifest["stages"].values():
            del record["checksums"]
        old.write_json("manifest", manifest)
    cut_short(old.path / name)
    assert f"{old.path / name} is damaged" in mmm(project, "publish", old.name, code=2).output
    assert live(project) == new


def test_a_refresh_computes_a_damaged_table_again(stored):
    project, _, new = stored
    whole = (file := new.tables.file("impact")).read_bytes()
    cut_short(file)
    assert "It is computed again" in mmm(project, "run").output
    assert file.read_bytes() == whole


def test_a_damaged_manifest_stops_no_other_version(stored):
    project, old, new = stored
    cut_short(old.path / "manifest.json")
    listed = mmm(project, "versions").output
    assert "manifest.json is damaged" in listed and new.name in listed
    assert finished(campaign(project.root, 2)) == live(project)
    mmm(project, "prune", "--keep", 0)
    assert old.path.exists() and not new.path.exists()


def test_a_version_with_a_damaged_manifest_is_made_again_from_the_same_files(stored):
    project, _, new = stored
    (new.path / "manifest.json").write_text("[]")
    assert refreshed(project) == new == live(project) and new.verdict


def test_a_rollback_outlasts_a_damaged_release_record(stored):
    project, old, _ = stored
    mmm(project, "publish", old.name)
    whole = (record := project.data / "published/main/release.json").read_bytes()
    cut_short(record)
    assert "release.json is damaged" in mmm(project, "run").output
    assert live(project) == old and record.read_bytes() == whole


def test_a_damaged_history_is_set_aside_and_rebuilt(stored):
    project, old, new = stored
    cut_short(file := project.data / "published/_history/main/verdict_history.parquet")
    assert "verdict_history.parquet is damaged" in mmm(project, "run").output
    assert list(pd.read_parquet(file)["model_version"]) == [old.name, new.name]
    assert len(list(file.parent.glob("*.damaged-*"))) == 1


@pytest.mark.parametrize("harm", [cut_short, lambda f: f.unlink(), lambda f: f.parent.unlink()])
def test_a_published_table_is_restored(stored, harm):
    project, _, new = stored
    harm(copy := project.data / "published/main/impact.parquet")
    mmm(project, "run")
    assert copy.read_bytes() == new.tables.file("impact").read_bytes()


def test_a_file_that_the_system_cannot_reach_is_not_called_damaged(tmp_path):
    with pytest.raises(OSError, match="Stale"), reading(tmp_path):
        raise OSError(errno.ESTALE, "Stale file handle")


def test_a_missing_snapshot_of_the_spec_is_named(stored):
    _, old, _ = stored
    (old.snapshot / "models/main.yaml").unlink()
    with pytest.raises(DamagedFile, match=r"main\.yaml is missing"):
        _ = old.spec
