"""The report: one HTML file that needs nothing else."""

import base64
import gzip
import json
from importlib import resources
from typing import Any

import jinja2
import pandas as pd

from mmm_pipeline.panel.roles import NATIONAL
from mmm_pipeline.spec import MixSpec

from . import advice, exhibits, summary, wording
from .exhibits import Chart, checks, periods
from .inputs import ReportInputs
from .marks import columns_of
from .tables import Table

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("mmm_pipeline.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {
    "advice": advice,
    "summary": summary,
    "wording": wording,
    "NATIONAL": NATIONAL,
}


class Page:
    """What a template calls. It collects the data of each exhibit that the template places."""

    def __init__(self, inputs: ReportInputs) -> None:
        self.inputs = inputs
        self._data: dict[str, Any] = {"charts": {}, "tables": {}}

    def chart(self, name: str) -> Chart | None:
        if found := exhibits.chart(name, self.inputs):
            self._data["charts"][name] = {
                "plot": found.draw(found.data).as_dict(),
                "data": _plain(found.data),
                "chosenBy": list(found.choice),
            }
        return found

    def table(self, name: str) -> Table | None:
        if found := exhibits.table(name, self.inputs):
            self._data["tables"][name] = {
                "columns": [vars(column) for column in found.columns],
                "data": _plain(found.data),
                "chosenBy": found.chosen_by,
            }
        return found

    def sliders(self) -> list[str]:
        """The channels that get a slider. Its changes in the KPI are stored by step and draw."""
        channels = {}
        for name, own in self.inputs["response_grid"].groupby("channel", sort=False):
            effects = own.pivot(index="multiplier", columns="draw", values="contribution")
            steps = own.groupby("multiplier")[["spend", "beyond_observed"]].first()
            changes = (effects - effects.loc[1.0]).to_numpy()
            channels[name] = {
                "spend": steps.loc[1.0, "spend"],
                "multipliers": steps.index.tolist(),
                "untried": steps["beyond_observed"].tolist(),
                "changes": [[float(f"{value:.6g}") for value in row] for row in changes.tolist()],
            }
        self._data["sliders"] = list(channels.values())
        return list(channels)

    def packed_data(self) -> str:
        """All that the template has placed so far, for the page's script."""
        content = json.dumps(self._data, separators=(",", ":"), allow_nan=False)
        return base64.b64encode(gzip.compress(content.encode(), 3, mtime=0)).decode()


def report_html(inputs: ReportInputs) -> str:
    """The whole report, with its data and its chart library inside."""
    shared = {
        "inputs": inputs,
        "units": inputs.units,
        "page": Page(inputs),
        "checks": checks.graded(inputs).to_dict("records") if inputs.has("scorecard") else [],
        "library": (resources.files("lets_plot") / "package_data/lets-plot.min.js").read_text(
            "utf-8"
        ),
    }
    if not isinstance(inputs.spec, MixSpec):
        return _TEMPLATES.get_template("experiment.html").render(shared)
    return _TEMPLATES.get_template("mix.html").render(
        shared,
        periods=periods.periods(inputs),
        regions=periods.regions(inputs),
        opening=periods.opening_choice(inputs),
        ALL_WEEKS=periods.ALL_WEEKS,
    )


def _plain(data: pd.DataFrame) -> dict[str, list[Any]]:
    dates = {name: data[name].dt.strftime("%Y-%m-%d") for name in data.select_dtypes("datetime")}
    return columns_of(data.assign(**dates))
