"""Which version a run works on. One that is launched by hand always ends up on the current files."""

import re

import dagster as dg

from mmm_pipeline.errors import InputError
from mmm_pipeline.store import Project, Version
from mmm_pipeline.store.project import VERSION_NAME
from mmm_pipeline.store.version import model_of

from . import runs
from .jobs import add_version


def version_for(context: dg.AssetExecutionContext, project: Project) -> Version | None:
    """The version of the run's partition, or None if that is out of date and another run follows.

    A run's first step decides, and records that in the run's tags for the other steps.
    """
    instance, key = context.instance, context.partition_key
    run = runs.reloaded(instance, context.run)
    if run.tags.get(runs.VERSION_TAG) == key:
        return project.version(key)
    if runs.is_marked(run, runs.HANDED_OVER_TAG):
        return None
    model = key if key in project.models() else model_of(key)
    if model not in project.models() or not (key == model or re.fullmatch(VERSION_NAME, key)):
        raise InputError(
            f'"{key[:80]}" is neither a model nor a version of one. Choose the last partition in '
            f"the list, or add one named after a model: {', '.join(project.models())}."
        )
    instance.add_run_tags(run.run_id, {runs.MODEL_TAG: model})
    try:
        current = add_version(project, model, instance)
    except InputError as error:
        if key not in project.version_names(model):
            raise
        # Failing here would mark a sound version as failed, so the run that follows fails instead.
        context.log.error(f"{key} is out of date, and the current files cannot be used. {error}")
    else:
        instance.add_run_tags(run.run_id, runs.tags_for(current.name))
        if current.name == key:
            return current
        context.log.warning(
            f"The current files of {model} are version {current.name}, not {key}. "
            "Nothing is done here, and a refresh of that version starts in a moment."
        )
    runs.mark(instance, run, runs.HANDED_OVER_TAG)
    return None
