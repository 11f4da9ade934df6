"""How a function of a model version is declared as a stage."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from mmm_pipeline.spec import TEMPLATES, MixSpec
from mmm_pipeline.store import Version
from mmm_pipeline.store.manifest import Fact

if TYPE_CHECKING:
    import pandas as pd

MIX = tuple(name for name, spec in TEMPLATES.items() if spec is MixSpec)
"""The templates that fit a marketing mix model."""
COULD_NOT_RUN = "It could not run: "
"""Begins the reason for skipping a stage that applied, but could not be done."""


@dataclass(frozen=True)
class Output:
    """What a stage made: tables to store, figures to draw of them, and facts that the UI shows."""

    tables: "Mapping[str, pd.DataFrame]" = field(default_factory=dict)
    facts: Mapping[str, Fact] = field(default_factory=dict)
    figures: Sequence[str] = ()


type Compute = Callable[[Version], Output]


@dataclass(frozen=True, eq=False)
class Stage:
    """One step of a refresh. Dagster shows it as the asset of the same name."""

    compute: Compute
    """Reads and writes the version's folder. It raises NotApplicable if it has nothing to do."""
    group: str
    deps: "tuple[Stage, ...]"
    templates: tuple[str, ...]
    """The stage is skipped for a model of any other template."""
    once: bool
    """Whether its result depends on the version alone, and so is never computed again."""

    @property
    def name(self) -> str:
        return self.compute.__name__

    @property
    def description(self) -> str:
        return self.compute.__doc__ or ""


def stage(
    group: str,
    deps: Iterable[Stage] = (),
    templates: Iterable[str] = tuple(TEMPLATES),
    once: bool = True,
) -> Callable[[Compute], Stage]:
    """Declare the decorated function as a stage. The arguments are those of `Stage`."""
    return lambda compute: Stage(compute, group, tuple(deps), tuple(templates), once)
