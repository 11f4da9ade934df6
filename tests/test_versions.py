"""Choosing among stored versions, and deleting them."""

import pytest
from campaigns import STRICT, campaign, finished
from helpers import mmm

from mmm_pipeline import InputError
from mmm_pipeline.stages import running
from mmm_pipeline.store import choose_version, prune


def test_a_version_is_chosen_without_its_hash(tmp_path):
    first = finished(project := campaign(tmp_path))
    finished(campaign(tmp_path, scorecard=STRICT))
    live = finished(campaign(tmp_path, 1))
    withheld = finished(campaign(tmp_path, 1, scorecard=STRICT))
    finished(campaign(tmp_path, 2), last="panel")
    today = f"{withheld.manifest.created:%Y-%m-%d}"
    meant = {"previous": first, "LIVE": live, "latest": withheld, today: withheld}
    assert {which: choose_version(project, f"main@{which}") for which in meant} == meant
    with pytest.raises(InputError, match=r"Choose from: .*main@live"):
        choose_version(project, "main@1999-01-01")
    assert f"{first.name} is live" in mmm(project, "publish", "main@previous").output


def test_pruning_spares_a_version_between_its_stages(tmp_path, monkeypatch):
    project, run_stage = campaign(tmp_path), running.run_stage
    version = project.register("main")
    campaign(tmp_path, 1).register("main")

    def pruning_first(*arguments):
        assert prune(project, "main", keep=0) == []
        return run_stage(*arguments)

    monkeypatch.setattr(running, "run_stage", pruning_first)
    running.run_up_to(version, "panel")
    assert prune(project, "main", keep=0) == [version]


def test_pruning_finishes_what_a_killed_prune_began(tmp_path):
    old = (project := campaign(tmp_path)).register("main")
    campaign(tmp_path, 1).register("main")
    (leftover := old.path.with_name(f".{old.name}.partial") / "tables").mkdir(parents=True)
    assert prune(project, "main", keep=0) == [old]
    assert not leftover.parent.exists()


def test_pruning_clears_a_killed_snapshot_but_not_one_being_taken(tmp_path):
    version = (project := campaign(tmp_path)).register("main")
    (draft := version.path.with_name(f".{'0' * 32}.partial")).mkdir()
    with project.lock("other"):
        prune(project, "main", keep=1)
    prune(project, "main", keep=1, dry_run=True)
    assert draft.exists()
    prune(project, "main", keep=1)
    assert not draft.exists() and version.path.exists()


def test_two_specs_of_one_name_are_refused(tmp_path):
    spec = (project := campaign(tmp_path)).models()["main"]
    spec.with_suffix(".yml").write_bytes(spec.read_bytes())
    with pytest.raises(InputError, match=r"main\.yaml and main\.yml"):
        project.register("main")
