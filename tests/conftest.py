import os
import tarfile
from pathlib import Path

import pytest
from helpers import BRIEF, mmm, problem_for, refreshed
from hypothesis import settings

from mmm_pipeline.model import fit
from mmm_pipeline.simulate import world
from mmm_pipeline.stages import report_inputs
from mmm_pipeline.store import Project, Publisher

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests run on one worker, and so do all that share the demo, which is slow to fit."""
    for item in items:
        file = item.path.stem
        item.add_marker(pytest.mark.xdist_group("demo" if "demo" in item.fixturenames else file))


@pytest.fixture(scope="session")
def reference_data():
    """The folder of outside data that MMM_REFERENCE_DATA names."""
    folder = os.environ.get("MMM_REFERENCE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("MMM_REFERENCE_DATA does not name a folder")
    return Path(folder)


@pytest.fixture(scope="session")
def national(tmp_path_factory):
    """A simulated national business, its problem and its fit."""
    business = world(3, noise=0.015)
    problem = problem_for(tmp_path_factory.mktemp("national"), business.frame())
    return business, problem, fit(problem)


@pytest.fixture(scope="session")
def regional(tmp_path_factory):
    """The same for five geos, in one of which TV never ran."""
    business = world(4, weeks=104, geos=5, channels=3, noise=0.02)
    business.spend[0, 2] = 0
    problem = problem_for(tmp_path_factory.mktemp("regional"), business.frame())
    return business, problem, fit(problem, BRIEF)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo project, and its published main version."""
    root = tmp_path_factory.mktemp("demo")
    mmm(None, "init", root, "--demo")
    return Project(root), refreshed(Project(root))


@pytest.fixture(scope="session")
def stored_project(tmp_path_factory):
    """A geo model that was stored in format 1, and so costs no fit. Tests must not change it."""
    root = tmp_path_factory.mktemp("stored")
    with tarfile.open(Path(__file__).with_name("stored") / "format_1.tar.xz") as file:
        file.extractall(root, filter="data")
    return Project(root)


@pytest.fixture(scope="session")
def stored_inputs(stored_project):
    """What that model's report is made from."""
    return report_inputs(Publisher(stored_project, "main").live)
