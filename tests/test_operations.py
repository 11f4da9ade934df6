"""Versions, the gate and drift, through the command line."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from campaigns import STRICT, campaign, finished
from helpers import mmm, refreshed, table_project

from mmm_pipeline import InputError
from mmm_pipeline.runtime import use_writable_caches
from mmm_pipeline.simulate import demo_files, world
from mmm_pipeline.store import Project, Publisher, publishing, replacing

FRAME = world(3, weeks=112, channels=2, noise=0.015).frame()


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    finished(project := campaign(tmp_path_factory.mktemp("first")))
    return project


@pytest.fixture
def project(first, tmp_path):
    """A project whose first version is live."""
    shutil.copytree(first.root, tmp_path / "copy", symlinks=True)
    return Project(tmp_path / "copy")


def in_bi(project):
    return {
        v
        for file in (project.data / "published/main").glob("*.parquet")
        for v in pd.read_parquet(file)["model_version"]
    }


def test_the_demo_in_the_checkout_is_what_the_simulator_writes():
    data = Path(__file__).parents[1] / "data"
    assert all((data / name).read_text("utf-8") == text for name, text in demo_files().items())


def test_the_demo_passes_and_exercises_every_mix_asset(demo):
    project, version = demo
    skipped = {name for name, stage in version.manifest.stages.items() if stage.skipped}
    assert (
        version.verdict == "pass"
        and skipped == {"drift", "track_record"}
        and in_bi(project) == {version.name}
    )
    assert version.table("next_tests")["pays"].iloc[0] and version.has_table("media_plan_with_test")
    assert "'*'" not in (version.path / "next_test.yaml").read_text()
    shown = mmm(project, "run").output
    assert (
        "is unchanged" in shown and "Verdict: pass" in shown and str(version.report_file) in shown
    )


def test_questions_are_answered_from_the_live_version(demo):
    project, version = demo
    assert "-100" not in mmm(project, "what-if", "tv=1.2", "search=0").output
    assert version.name in mmm(project, "forecast", "--weeks", 4, "--policy", "zero").output
    assert 'Did you mean "tv"' in mmm(project, "what-if", "tvv=1", code=2).output
    assert "not a change" in mmm(project, "what-if", "tv=nan", code=2).output


def test_a_failed_version_is_withheld_until_it_is_overridden(project):
    good = project.latest("main")
    campaign(project.root, scorecard=STRICT)
    failed = refreshed(project, code=3)
    assert in_bi(project) == {good.name} and refreshed(project, code=3) == failed
    assert "Give a reason" in mmm(project, "publish", failed.name, code=2).output
    mmm(project, "publish", failed.name, "--reason", "agreed with finance")
    assert (
        in_bi(project) == {failed.name} and "agreed with finance" in mmm(project, "versions").output
    )
    history = project.data / "published/_history/main"
    assert list(pd.read_parquet(history / "publications.parquet")["by_hand"]) == [False, True]
    assert list(pd.read_parquet(history / "verdict_history.parquet")["verdict"])[1] == "fail"


def test_a_rollback_holds_and_pruning_spares_the_live_version(project):
    old = project.latest("main")
    campaign(project.root, description="second")
    second = refreshed(project)
    mmm(project, "publish", old.name)
    assert not json.loads(mmm(project, "run", "--json").stdout)["published"]
    campaign(project.root, description="third")
    third = refreshed(project, "--only", "panel")
    assert second.name in mmm(project, "prune", "--keep", 0).output
    assert project.versions() == [old, third] and in_bi(project) == {old.name}


def test_a_full_disk_while_publishing_leaves_the_last_version_whole(project, monkeypatch):
    old, copied, copy = project.latest("main"), [], shutil.copyfile
    campaign(project.root, description="second")
    new = refreshed(project, "--only", "report")

    def fill_up(source, target):
        copied.append(copy(source, target))
        if len(copied) == 5:
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(publishing.shutil, "copyfile", fill_up)
        assert "The disk is full" in mmm(project, "run", code=1).output
    assert in_bi(project) == {old.name} and not any(path.exists() for path in copied)
    assert refreshed(project) == new and in_bi(project) == {new.name}


def test_two_runs_at_once_agree(project):
    campaign(project.root, 1)
    command = [Path(sys.executable).with_name("mmm"), "run", "--json", "--project", project.root]
    runs = [
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        for _ in range(2)
    ]
    one, other = (json.loads(run.communicate()[0]) for run in runs)
    assert one == other and in_bi(project) == {one["version"]}


@pytest.fixture(scope="module")
def mix(tmp_path_factory):
    """A project of a small mix model, and its live version."""
    project = table_project(tmp_path_factory.mktemp("mix"), FRAME[:104])
    return project, finished(project)


def test_an_edit_that_leaves_the_fit_alone_reuses_the_posterior(mix):
    project, old = mix
    new = finished(table_project(project.root, FRAME[:104], description="new"), last="posterior")
    assert new.manifest.stages["posterior"].facts["reused_from"] == old.name


def test_a_damaged_posterior_is_not_reused(tmp_path):
    old = finished(table_project(tmp_path, FRAME[:60]), last="posterior")
    old.posterior_file.write_bytes(b"")
    new = finished(table_project(tmp_path, FRAME[:60], description="new"), last="posterior")
    assert new.posterior_file.exists()
    assert new.manifest.stages["posterior"].facts["reused_from"] is None


def test_drift_is_put_down_to_its_cause(mix):
    (project, old), restated = mix, FRAME.assign(spend_tv=FRAME["spend_tv"] * 2)
    table_project(project.root, restated)
    new = refreshed(project, "--only", "drift")
    tv = new.table("drift").set_index("channel").loc["tv"]
    assert tv["from_restated_history"] == pytest.approx(-tv["roi_before"] / 2, rel=0.15)
    assert tv["from_changed_spec"] == 0 and tv.filter(like="from_").sum() == pytest.approx(
        tv["change"]
    )

    belief = {
        "business_priors": {
            "channels": {"tv": {"roi": [0.8 * tv["roi_before"], 0.82 * tv["roi_before"]]}}
        }
    }
    table_project(project.root, FRAME[:104], calibration=belief)
    tv = refreshed(project, "--only", "drift").table("drift").set_index("channel").loc["tv"]
    assert tv["from_changed_spec"] == tv["change"] < 0
    assert "Restated history" in mmm(project, "compare", old.name, new.name).output


@pytest.mark.parametrize(
    "name", ["../../etc", "main", "main-0123456789ab", "", "main-0123456789ab/.."]
)
def test_a_name_that_is_no_version_never_becomes_a_path(first, name):
    with pytest.raises(InputError, match="There is no version"):
        first.version(name)


def test_a_later_format_is_refused(project):
    version = Publisher(project, "main").live
    version.write_json("manifest", version.read_json("manifest") | {"format_version": 99})
    assert "later mmm-pipeline" in mmm(project, "versions", code=2).output


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(OSError, match="full"), replacing(tmp_path / "a") as draft:
        draft.write_text("half")
        raise OSError("full")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a", "old")]


@pytest.mark.parametrize("module", ["mmm_pipeline.cli", "mmm_pipeline_assets.definitions"])
def test_starting_up_imports_no_modelling_library(module):
    script = f"import sys, {module}; print({{'pymc', 'numba', 'nutpie', 'matplotlib'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.slow
def test_the_run_that_compiles_gives_the_same_draws_as_later_ones(tmp_path):
    frame, tables = world(4, weeks=52, geos=2, channels=2).frame(), []
    for name in ("cold", "warm"):
        project = table_project(tmp_path / name, frame)
        command = [Path(sys.executable).with_name("mmm"), "run", "--only", "roi"]
        cache = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        subprocess.run(command, cwd=project.root, env=cache, check=True, capture_output=True)
        tables.append(project.latest("main").table("roi"))
    pd.testing.assert_frame_equal(*tables, check_exact=True)


def test_what_compiled_code_prints_stays_off_stdout():
    script = (
        "import os, mmm_pipeline.cli as c; c.main = lambda: print(os.write(1, b'x')); c.launch()"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("1\n", "x")


def test_compile_caches_move_into_the_project_when_home_cannot_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()  # Even root can make no folder under a file.
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path / "file")})
    use_writable_caches(tmp_path / "spare")
    for name in ("NUMBA_CACHE_DIR", "PYTENSOR_FLAGS", "XDG_CACHE_HOME"):
        assert str(tmp_path / "spare") in os.environ[name]
