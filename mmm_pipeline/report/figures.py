"""Drawing a version's figures, for the report and the Dagster UI alike."""

from mmm_pipeline.store import Version
from mmm_pipeline.store.atomic import write_text

from . import experiment_figures, mix_figures  # noqa: F401  (They register themselves.)
from .canvas import FIGURES, to_svg


def save_figure(version: Version, name: str) -> None:
    write_text(version.figure_file(name), to_svg(FIGURES[name], version))


def caption(name: str) -> str:
    return FIGURES[name].__doc__ or ""
