"""`mmm run --all`."""

import json
import multiprocessing
import threading

from campaigns import STRICT, campaign, finished
from helpers import mmm
from orchestration import webhook
from services import eventually

from mmm_pipeline.cli import many
from mmm_pipeline.store import Project, Publisher


def test_one_failure_does_not_stop_the_rest(tmp_path, monkeypatch):
    finished(campaign(tmp_path, model="same"), "same")
    campaign(tmp_path, model="strict", scorecard=STRICT)
    project = campaign(tmp_path, model="dies", refresh={"webhook_env": "HOOK"})
    campaign(tmp_path, model="new")
    (project.data / "models/broken.yaml").write_text("sources: [")
    doomed, others = project.register("dies"), set(multiprocessing.active_children())

    def kill_the_worker():
        eventually(lambda: "raw_exports" in doomed.manifest.stages)
        (worker,) = set(multiprocessing.active_children()) - others
        worker.kill()

    with webhook() as (url, heard), doomed.progress.lock("panel"):  # Its run hangs at the panel.
        monkeypatch.setenv("HOOK", url)
        threading.Thread(target=kill_the_worker).start()
        found = json.loads(mmm(project, "run", "--all", "--json", "--jobs", 1, code=1).stdout)
    codes = {model: outcome["exit_code"] for model, outcome in found.items()}
    assert codes == {"broken": 2, "dies": 1, "new": 0, "same": 0, "strict": 3}
    assert found["new"]["changed"] and not found["same"]["changed"]
    assert Publisher(project, "new").live and [post["subject"] for post in heard] == [doomed.name]


def test_a_geo_test_finishes_before_the_model_that_names_it_starts(tmp_path):
    mmm(None, "init", tmp_path, "--demo")
    project = Project(tmp_path)
    for name, file in project.models().items():
        if name not in ("main", "tv_test"):
            file.unlink()
    outcomes = many.refresh_all(project, "raw_exports", jobs=2)
    assert next(outcomes)[0] == "tv_test" and not project.versions("main")
    assert [(model, outcome["exit_code"]) for model, outcome in outcomes] == [("main", 0)]
