"""Celery workers that die. Run it with `make cluster-test`."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import dagster as dg
import pandas as pd
import pytest
from campaigns import campaign
from helpers import refreshed, table_project
from orchestration import webhook
from services import TOOLS, eventually, free_port, listening, running

from mmm_pipeline.simulate import world
from mmm_pipeline.store import Project, Publisher
from mmm_pipeline_assets.heartbeat import MAX_DEATHS

pytestmark = pytest.mark.skipif(
    not os.environ.get("MMM_CLUSTER_TEST"), reason="run by make cluster-test"
)


@pytest.fixture
def cluster(tmp_path):
    """The environment of a Redis broker and a Dagster instance on Postgres."""
    redis, postgres = free_port(), free_port()
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin"))[-1]
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        owner = {"user": "postgres", "cwd": "/"} if os.geteuid() == 0 else {}  # It refuses root.
        if owner:
            shutil.chown(folder, "postgres")
        subprocess.run(
            [programs / "initdb", "-A", "trust", "-U", "mmm", folder], check=True, **owner
        )
        stack.enter_context(
            running(
                programs / "postgres",
                "-D",
                folder,
                "-h",
                "127.0.0.1",
                "-p",
                postgres,
                "-k",
                "",
                **owner,
            )
        )
        stack.enter_context(
            running(
                "redis-server", "--bind", "127.0.0.1", "--port", redis, "--save", "", cwd=tmp_path
            )
        )
        eventually(lambda: listening(redis) and listening(postgres))
        storage = {
            "postgres": {"postgres_url": f"postgresql+psycopg2://mmm@127.0.0.1:{postgres}/postgres"}
        }
        (tmp_path / "dagster.yaml").write_text(
            json.dumps({"storage": storage, "telemetry": {"enabled": False}})
        )
        yield {
            "DAGSTER_HOME": str(tmp_path),
            "MMM_BROKER": f"redis://127.0.0.1:{redis}/0",
            "MMM_REDELIVER_SECONDS": "30",
        }


def started(cluster, project, *command):
    settings = {"MMM_PROJECT": str(project.root), "PYTHONPATH": str(Path(__file__).parent)}
    return running(*command, env=os.environ | cluster | settings, cwd=project.root)


def worker(cluster, project, name, app="mmm_pipeline_assets.cluster"):
    options = "--concurrency", 1, "--loglevel", "info", "-n", f"{name}@localhost"
    return started(cluster, project, TOOLS / "celery", "-A", app, "worker", *options)


def run_of(cluster, project, version):
    with dg.DagsterInstance.from_config(cluster["DAGSTER_HOME"]) as instance:
        instance.add_dynamic_partitions("model_version", [version.name])
    job = "job", "execute", "-m", "mmm_pipeline_assets.definitions", "-j", "refresh"
    tags = json.dumps({"dagster/partition": version.name})
    return started(cluster, project, TOOLS / "dagster", *job, "--tags", tags)


def test_a_step_that_always_kills_its_worker_fails_its_run_and_no_other(cluster, tmp_path):
    campaign(tmp_path, model="deadly", refresh={"webhook_env": "HOOK"})
    project = campaign(tmp_path, model="sound")
    deadly, sound = project.register("deadly"), project.register("sound")
    with webhook() as (url, heard), ExitStack() as stack:
        cluster["HOOK"] = url
        stack.enter_context(worker(cluster, project, "one", "deadly_worker"))
        runs = [stack.enter_context(run_of(cluster, project, v)) for v in (deadly, sound)]
        assert [run.wait(900) for run in runs] == [1, 0]
    assert Publisher(project, "sound").live == sound
    assert [f"panel took its worker down {MAX_DEATHS} times" in p["message"] for p in heard] == [
        True
    ]


def test_a_cluster_that_loses_a_worker_gives_the_local_results(cluster, tmp_path):
    shared = table_project(
        tmp_path / "shared", world(3, weeks=104, channels=2, noise=0.015).frame()
    )
    local = Project(shutil.copytree(shared.root, tmp_path / "local"))
    versions = [shared.register("main"), campaign(shared.root, model="other").register("other")]
    with ExitStack() as stack:
        doomed = stack.enter_context(worker(cluster, shared, "one"))
        runs = [stack.enter_context(run_of(cluster, shared, version)) for version in versions]
        # It is alone until it is inside a fit, so that it surely dies holding a step.
        eventually(
            lambda: any(
                (v.path / ".locks/posterior").exists() and v.progress.is_running for v in versions
            ),
            600,
        )
        os.killpg(doomed.pid, signal.SIGKILL)
        for name in ("two", "three"):
            stack.enter_context(worker(cluster, shared, name))
        assert [run.wait(900) for run in runs] == [0] * len(runs)

    assert all("published" in version.manifest.stages for version in versions)
    twin = refreshed(local)
    assert Publisher(shared, "main").live == versions[0] and twin.name == versions[0].name
    for table in ("roi", "scorecard", "budget_plan"):
        pd.testing.assert_frame_equal(versions[0].table(table), twin.table(table))
