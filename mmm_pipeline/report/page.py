"""The report: one HTML file that needs nothing else."""

import base64
from typing import Any

import jinja2

from mmm_pipeline.spec import MixSpec
from mmm_pipeline.store import TableName, Version
from mmm_pipeline.store.atomic import write_text

from . import wording
from .figures import caption

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("mmm_pipeline.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"number": wording.number, "interval": wording.interval}


def write_report(version: Version) -> None:
    def rows(table: TableName) -> list[dict[str, Any]]:
        if not version.has_table(table):
            return []
        frame = version.table(table)
        return frame.astype(object).where(frame.notna(), None).to_dict("records")

    def figure(name: str) -> dict[str, str] | None:
        if not (file := version.figure_file(name)).exists():
            return None
        return {"data": base64.b64encode(file.read_bytes()).decode(), "caption": caption(name)}

    is_mix = isinstance(version.spec, MixSpec)
    page = _TEMPLATES.get_template("mix.html" if is_mix else "experiment.html").render(
        version=version,
        manifest=version.manifest,
        rows=rows,
        figure=figure,
        wording=wording,
        sliders=_sliders(version) if is_mix else None,
    )
    write_text(version.report_file, page)


def _sliders(version: Version) -> dict[str, Any]:
    """The response grid as the page's script reads it: changes from today, by step and draw."""
    grid, channels = version.table("response_grid"), []
    for name, own in grid.groupby("channel", sort=False):
        effects = own.pivot(index="multiplier", columns="draw", values="contribution")
        steps = own.groupby("multiplier")[["spend", "beyond_observed"]].first()
        changes = (effects - effects.loc[1.0]).to_numpy()
        channels.append(
            {
                "name": name,
                "spend": steps.loc[1.0, "spend"],
                "beyond": steps["beyond_observed"].tolist(),
                "changes": [[float(f"{value:.6g}") for value in row] for row in changes],
            }
        )
    return {"multipliers": steps.index.tolist(), "channels": channels}
