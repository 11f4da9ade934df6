"""Variations on a report's inputs."""

import html
import re
from dataclasses import replace

from mmm_pipeline.report import report_html


def with_tables(inputs, **tables):
    return replace(inputs, tables={**inputs.tables, **tables})


def with_model(inputs, **settings):
    model = inputs.spec.model.model_copy(update=settings)
    return replace(inputs, spec=inputs.spec.model_copy(update={"model": model}))


def renamed(inputs, names):
    """With channels or geos called otherwise, in every table."""
    return replace(
        inputs, tables={name: table.replace(names) for name, table in inputs.tables.items()}
    )


def words_of(inputs):
    """The text of the page, before its script runs."""
    body = report_html(inputs).partition("<body")[2].partition("<script")[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())
