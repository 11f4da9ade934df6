"""The Dagster instance that a project's runs are recorded in."""

import json
import os
from pathlib import Path

import dagster as dg
from filelock import FileLock
from ruamel.yaml import YAML, YAMLError

from mmm_pipeline.errors import InputError
from mmm_pipeline.store import Project
from mmm_pipeline.store.atomic import write_text

from .versioned import MODEL_VERSIONS

DEFAULTS = {
    "telemetry": {"enabled": False},
    "nux": {"enabled": False},
    # A fit uses up to four cores, so runs queue rather than starve each other.
    "concurrency": {"runs": {"max_concurrent_runs": max((os.cpu_count() or 1) // 4, 1)}},
    # Capturing output starts two processes per step, and the assets print nothing.
    "compute_logs": {
        "module": "dagster._core.storage.noop_compute_log_manager",
        "class": "NoOpComputeLogManager",
    },
}


def dagster_home(project: Project) -> Path:
    """DAGSTER_HOME if it is set. Otherwise a folder in the project, with its dagster.yaml applied."""
    if home := os.environ.get("DAGSTER_HOME"):
        return Path(home)
    own = project.root / "dagster.yaml"
    try:
        settings = DEFAULTS | (YAML(typ="safe").load(own) or {} if own.exists() else {})
    except (YAMLError, TypeError) as error:
        raise InputError(f"{own} is not a valid set of settings: {error}") from None
    write_text(project.dagster_home / "dagster.yaml", json.dumps(settings, indent=2))
    return project.dagster_home


def open_instance(project: Project) -> dg.DagsterInstance:
    home = dagster_home(project)
    with FileLock(home / "setup.lock"):  # Two first runs would both create its tables.
        return dg.DagsterInstance.from_config(str(home))


def sync_partitions(project: Project, instance: dg.DagsterInstance) -> None:
    """Make the partitions the versions that are stored."""
    name, stored = str(MODEL_VERSIONS.name), [version.name for version in project.versions()]
    for gone in set(instance.get_dynamic_partitions(name)) - set(stored):
        instance.delete_dynamic_partition(name, gone)
    instance.add_dynamic_partitions(name, stored)
