"""`fit` and the questions of a result, beside the commands that do the same work.

Cold is a new process, as a command is. Warm is a later call in one process, as in a notebook.
"""

import sys
import timeit

from mmm_pipeline import open_version
from mmm_pipeline.simulate import world

from .common import MMM, project_for, show, timed

FIT = """
import pandas, mmm_pipeline
mmm_pipeline.fit(pandas.read_csv("data/raw/table.csv"), "data/models/main.yaml")
"""
QUESTIONS = {
    "what_if({'tv': 1.2})": ["what-if", "tv=1.2"],
    "forecast()": ["forecast"],
    "plan()": ["plan"],
}


def main() -> None:
    timed(
        MMM, "run", "--only", "roi", cwd=project_for(world(1, weeks=52).frame()).root
    )  # It compiles.
    for geos in (1, 10):
        project = project_for(world(2_002, geos=geos, channels=5).frame())
        here = {"cwd": project.root}

        cold, command = (
            timed(*own, **here)[0] for own in ([sys.executable, "-c", FIT], [MMM, "run"])
        )
        rows = {"fit": {"cold, s": cold, "× the command": cold / command}}
        version = project.versions()[0]
        result = open_version(version.path)
        for call, words in QUESTIONS.items():
            script = f"import mmm_pipeline, sys; mmm_pipeline.open_version(sys.argv[1]).{call}"
            cold = timed(sys.executable, "-c", script, version.path)[0]
            command = timed(MMM, *words, "--version", version.name, **here)[0]
            warm = min(
                timeit.repeat(f"result.{call}", number=1, repeat=3, globals={"result": result})
            )
            rows[call] = {"cold, s": cold, "× the command": cold / command, "warm, s": warm}
        show(rows)
