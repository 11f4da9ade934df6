"""The Dagster instance that a project's runs are recorded in."""

import json
import os
from pathlib import Path
from typing import Any

import dagster as dg
from filelock import FileLock
from ruamel.yaml import YAML, YAMLError

from mmm_pipeline.errors import InputError
from mmm_pipeline.store import Project
from mmm_pipeline.store.atomic import write_text

DEFAULTS = {
    "telemetry": {"enabled": False},
    "nux": {"enabled": False},
    "python_logs": {"python_log_level": "INFO"},  # Or else each event is a line on the terminal.
    # The sensors tick every few seconds, and nearly always find nothing to do.
    "retention": {"sensor": {"purge_after_days": {"skipped": 1}}},
    # Capturing output starts two processes per step, and the assets print nothing.
    "compute_logs": {
        "module": "dagster._core.storage.noop_compute_log_manager",
        "class": "NoOpComputeLogManager",
    },
}
# A fit uses up to four cores, so runs queue rather than starve each other.
RUN_LIMIT = {"max_concurrent_runs": max((os.cpu_count() or 1) // 4, 1)}


def _with_defaults(own: dict[str, Any]) -> dict[str, Any]:
    """Dagster has three places for a limit on runs and refuses two at once, so ours joins the user's."""
    settings, concurrency = DEFAULTS | own, own.get("concurrency") or {}
    if "run_coordinator" in own:
        return settings
    if "run_queue" in own and not {"runs", "pools"} & set(concurrency):
        return settings | {"run_queue": RUN_LIMIT | (own["run_queue"] or {})}
    runs = RUN_LIMIT | (concurrency.get("runs") or {})
    return settings | {"concurrency": concurrency | {"runs": runs}}


def dagster_home(project: Project) -> Path:
    """DAGSTER_HOME if it is set. Otherwise a folder in the project, with its dagster.yaml applied."""
    if home := os.environ.get("DAGSTER_HOME"):
        return Path(home)
    own = project.root / "dagster.yaml"
    try:
        settings = _with_defaults(YAML(typ="safe").load(own) or {} if own.exists() else {})
    except YAMLError as error:
        raise InputError(f"{own} is not valid YAML: {error}") from None
    except (TypeError, AttributeError):
        raise InputError(
            f"{own} has text where settings belong. Write each as `name: value`, with a plain space."
        ) from None
    write_text(project.dagster_home / "dagster.yaml", json.dumps(settings, indent=2))
    return project.dagster_home


def open_instance(project: Project) -> dg.DagsterInstance:
    home = dagster_home(project)
    with FileLock(home / "setup.lock"):  # Two first runs would both create its tables.
        try:
            return dg.DagsterInstance.from_config(str(home))
        except dg.DagsterInvalidConfigError as error:
            raise InputError(f"Dagster refuses the settings in dagster.yaml. {error}") from None
