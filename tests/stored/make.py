"""Stores a small simulated project in today's format. Run it once, for the release that brings the format."""

import functools
import json
import tarfile
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np

from mmm_pipeline import model
from mmm_pipeline.model.fitting import Effort
from mmm_pipeline.simulate import source_for, world
from mmm_pipeline.stages import run_up_to
from mmm_pipeline.store import Project
from mmm_pipeline.store.manifest import FORMAT_VERSION

FEW_DRAWS = Effort(chains=2, tune=200, draws=30, rounds=1)
LENIENT = {
    "r_hat_max": 9,
    "ess_bulk_min": 1,
    "ess_tail_min": 1,
    "divergence_rate": 1,
    "coverage_90": 0,
}
LEFT_OUT = (".locks", ".cache")


def files() -> dict[str, str]:
    """Two geos, with one of each thing that the posterior's file has to hold."""
    frame, rng = world(2, weeks=56, geos=2, channels=3).frame(), np.random.default_rng(0)
    frame["reach"] = frame["spend_tv"] * rng.uniform(8, 12, len(frame))
    frame["frequency"] = rng.uniform(1, 4, len(frame)) * (frame["spend_tv"] > 0)
    roles = {"reach": {"tv": "reach"}, "frequency": {"tv": "frequency"}}
    source = source_for(frame) | roles | {"controls": [], "levers": ["control_price"]}
    test = {"id": "more", "channel": "tv", "start": "2023-05-01", "end": "2023-05-28"}
    test |= {"spend_delta": 5_000, "kpi_delta": 9_000, "se": 20_000, "in_data": False}
    beliefs = {"channels": {"tv": {"roi": [0.5, 20]}}}
    campaigns = {name: {"part_of": "online"} for name in ("search", "social")}
    spec = {
        "sources": [source],
        "model": {"channels": campaigns | {"tv": {"drifts": True}}, "holidays": ["US"]},
        "calibration": {"lift_tests": [test], "business_priors": beliefs},
        "planning": {"scenarios": {"more_tv": {"multiply": {"tv": 1.2}}}, "budget": {"weeks": 8}},
        "review": {"folds": 1},
        "scorecard": {"thresholds": {name: {"fail": limit} for name, limit in LENIENT.items()}},
    }
    return {
        "raw/table.csv": frame.to_csv(index=False, float_format="%.2f"),
        "models/main.yaml": json.dumps(spec),
    }


def kept(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if Path(entry.name).name in LEFT_OUT else entry


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        project.add_files(files())
        with mock.patch.object(model, "fit", functools.partial(model.fit, effort=FEW_DRAWS)):
            run_up_to(version := project.register("main"))
        assert version.verdict != "fail", version.table("scorecard").query("status == 'fail'")
        archive = Path(__file__).with_name(f"format_{FORMAT_VERSION}.tar.xz")
        with tarfile.open(archive, "w:xz") as file:
            file.add(project.data, "data", filter=kept)
