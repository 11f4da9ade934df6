"""Short ways to set up projects, panels and problems."""

import json
from pathlib import Path

import numpy as np
from click.testing import CliRunner

from mmm_pipeline.cli import main
from mmm_pipeline.inference.sampling import Effort
from mmm_pipeline.model.from_spec import build_problem
from mmm_pipeline.model.lift_entries import gather_tests
from mmm_pipeline.panel import build_panel
from mmm_pipeline.simulate import source_for
from mmm_pipeline.spec.calibration import LiftTest
from mmm_pipeline.store import Project

BRIEF = Effort(chains=2, tune=200, draws=500, rounds=1)


def write_project(root: Path, files: dict, spec: dict, model="main") -> Project:
    """`files` holds texts or tables, by their names in raw/."""
    for folder in ("raw", "models"):
        (root / "data" / folder).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        text = content if isinstance(content, str) else content.to_csv(index=False)
        (root / "data/raw" / name).write_text(text, "utf-8")
    (root / f"data/models/{model}.yaml").write_text(json.dumps(spec, default=str))
    return Project(root)


def table_project(root, frame, source=None, **sections) -> Project:
    spec = {"sources": [source_for(frame, **source or {})], **sections}
    return write_project(root, {"table.csv": frame}, spec)


def panel_of(project):
    return build_panel(project.spec("main"), project.files)


def problem_for(root, frame, source=None, **sections):
    project = table_project(root, frame, source, **sections)
    spec = project.spec("main")
    tests = {
        f"test {n}": t for n, t in enumerate(spec.calibration.lift_tests) if isinstance(t, LiftTest)
    }
    tables = panel_of(project)
    return build_problem(spec, tables["panel"], tests, tables.get("grains"))


def problem_of_case(root, case, **sections):
    project = write_project(root, case.tables, case.spec | sections)
    spec, tables = project.spec("main"), panel_of(project)
    tests = gather_tests(spec.calibration, project.files, {})
    return build_problem(spec, tables["panel"], tests, tables.get("grains"))


def true_roi(world, problem):
    return world.roi[problem.data.paid_names].to_numpy()


def covers(draws, truth):
    low, high = np.quantile(draws, [0.05, 0.95], axis=0)
    return (low <= truth) & (truth <= high)


def mmm(project, *arguments, code=0):
    """Run a command, and check its exit code."""
    words = [*map(str, arguments), *(["--project", str(project.root)] if project else [])]
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def refreshed(project, *arguments, code=0):
    return project.version(
        json.loads(mmm(project, "run", "--json", *arguments, code=code).stdout)["version"]
    )
