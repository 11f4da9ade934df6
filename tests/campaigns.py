"""Projects of one dated change, which refresh in a moment because nothing is sampled."""

from helpers import write_project

from mmm_pipeline.simulate import lead_account
from mmm_pipeline.stages import run_up_to

STRICT = {"thresholds": {"pre_periods": {"fail": 999}}}
"""A `scorecard` section that withholds every version."""


def campaign(root, seed=0, model="main", **sections):
    """Write or rewrite a model. Another seed gives other data, and so another version."""
    source = {"file": f"raw/{model}.csv", "date": "date", "kpi": "leads"}
    spec = {"template": "campaign_impact", "sources": [source], "change": {"start": "2025-05-19"}}
    return write_project(root, {f"{model}.csv": lead_account(seed)}, spec | sections, model)


def finished(project, model="main", last="published"):
    """The version of the model's current files, run without Dagster."""
    run_up_to(version := project.register(model), last)
    return version
