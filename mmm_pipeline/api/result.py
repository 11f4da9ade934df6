"""What `fit` and `open_version` return."""

import functools
import shutil
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from ruamel.yaml import YAML

from mmm_pipeline import interop, planning
from mmm_pipeline.errors import InputError
from mmm_pipeline.runtime import one_thread
from mmm_pipeline.spec import Spec
from mmm_pipeline.stages.planning import next_tests
from mmm_pipeline.stages.reporting import report_inputs
from mmm_pipeline.store import Version, replacing

from .display import Overview, result_overview
from .exhibited import Exhibited, Plan
from .folders import Location, load_model, posterior_of, version_in
from .questions import checked, plain, read_planned

if TYPE_CHECKING:
    import xarray as xr
    from pymc_marketing.mmm import MMM

    from mmm_pipeline.model import Posterior

type Changes = Mapping[str, str | float]
TESTS_OF_A_PLAN = ("lift_design", "next_tests", "media_plan_with_test")


def open_version(folder: Location) -> "Result":
    """The result in a version's folder, a published one, or one that `Result.save` wrote."""
    return Result(version_in(folder))


class Result(Exhibited):
    """A version of a model or of an experiment. Printed, or last in a cell, it shows its summary."""

    def __init__(self, version: Version, scratch: object = None) -> None:
        super().__init__(report_inputs(version))
        self._version = version
        self._scratch = scratch  # A fit's temporary folder lasts while something refers to it.

    @property
    def name(self) -> str:
        """The version's name, such as main-0123456789ab."""
        return self._version.name

    @property
    def spec(self) -> Spec:
        """The spec that it was made from."""
        return self._version.spec

    @property
    def verdict(self) -> str | None:
        """The scorecard's verdict: pass, review or fail. It is None if the scorecard has not run."""
        return self._inputs.verdict

    @functools.cached_property
    def draws(self) -> "xr.Dataset":
        """The posterior by `chain` and `draw`, as ArviZ takes it: `roi`, `contribution` and each parameter."""
        posterior = posterior_of(self._version)
        draws, data = interop.labelled_draws(posterior).copy(deep=True), posterior.data
        spend = pd.Series(data.channel_spend, pd.Index(data.channels, name="channel")).to_xarray()
        return draws.assign(roi=draws["contribution"] / spend.where(spend > 0))

    @functools.cached_property
    def mmm(self) -> "MMM":
        """The model as a fitted pymc-marketing `MMM`, as `load_model` gives it."""
        return load_model(self._version.path)

    @property
    def lift_test(self) -> dict[str, Any]:
        """A geo test's result, as an entry for a mix model's `calibration.lift_tests`."""
        if not self._inputs.lift_entry:
            raise InputError(f"{self.name} is not a geo test that names a `channel` and its spend.")
        if self.verdict == "fail":
            raise InputError(f"{self.name} failed its scorecard, so it cannot calibrate a model.")
        return YAML(typ="safe").load(self._inputs.lift_entry)[0]

    def what_if(
        self, changes: Changes, *, start: str | date | None = None, end: str | date | None = None,
        geo: str | Sequence[str] = (),
    ) -> pd.DataFrame:  # fmt: skip
        """What the KPI would have been under changes, as a row of the table `scenarios`.

        `changes` is like {"tv": "+20%", "search": 0}. A bare number multiplies a channel, and is a
        lever's new value. The name "all" stands for every other paid channel.
        """
        posterior = self._answering()
        with checked("what_if"), one_thread():
            scenario = planning.scenario_from(
                _named(changes),
                posterior.data.levers,
                **plain({"start": start, "end": end, "geo": geo}),
            )
            name = " ".join(f"{name}={change}" for name, change in changes.items())
            return planning.what_if(posterior, {name: scenario}, self.spec.panel)["scenarios"]

    def forecast(
        self,
        changes: Changes | None = None,
        *,
        weeks: int | None = None,
        policy: str | None = None,
        plan: Any = None,
    ) -> pd.DataFrame:
        """The KPI in the weeks ahead, as the table `forecast`.

        `weeks` and `policy` are as in the spec's `planning.forecast`. `plan` gives future
        values: a frame or a file laid out as for `mmm forecast --plan`, or a `Plan`. With `changes`,
        as for `what_if`, the columns of `forecast_change` give the difference that they make.
        """
        posterior, spec = self._answering(), self._version.mix_spec
        with checked("forecast"), one_thread():
            given = {
                key: own
                for key, own in {"weeks": weeks, "policy": policy}.items()
                if own is not None
            }
            usual = spec.planning.forecast
            chosen = usual.model_validate(usual.model_dump() | plain(given))
            if plan is None:
                planned = planning.read_plan(self._version.files(usual.file) if usual.file else {})
            else:
                planned = _planned(plan)
            levers = posterior.data.levers
            scenario = planning.scenario_from(_named(changes), levers) if changes else None
            tables = planning.forecast(posterior, chosen, spec.panel, planned, scenario)
        table = tables["forecast"]
        return table.merge(tables["forecast_change"], on="week") if scenario else table

    def plan(self, *, yours: Any = None, with_test: bool = False, **settings: Any) -> Plan:
        """The best spend for the weeks ahead. `settings` replace those of the spec's `planning.budget`.

        For example: plan(start="2027-01-04", end="2027-04-04", total=900_000). `yours` is a plan of
        your own, as a frame or a file, to be scored beside it in `plan_comparison`. `with_test` also
        ranks the tests that fit into the plan, in `next_tests`.
        """
        posterior, spec = self._answering(), self._version.mix_spec
        with checked("plan"), one_thread():
            stated, changes = spec.planning.budget, plain(settings)
            budget = stated.but(**changes)
            asked = spec.planning.model_copy(update={"budget": budget})
            spec = spec.model_copy(update={"planning": asked})
            planned = None if yours is None else _planned(yours)
            tables = planning.plan_budget(posterior, stated, spec.panel, planned, changes)
            if with_test:
                tables |= next_tests(self._version, spec, tables["media_plan"])
        kept = {name: self._inputs[name] for name in self.tables if name not in TESTS_OF_A_PLAN}
        return Plan(replace(self._inputs, spec=spec, tables=kept | tables))

    def save(self, folder: Location) -> Path:
        """Copy the whole version into a new folder, which `open_version` and `load_model` open."""
        target = Path(folder).expanduser()
        if target.exists() and (target.is_file() or any(target.iterdir())):
            raise InputError(f"{target} already exists. Choose another folder, or move it away.")
        with replacing(target.resolve()) as draft:
            shutil.copytree(self._version.path, draft, ignore=shutil.ignore_patterns(".locks"))
        return target

    def _answering(self) -> "Posterior":
        posterior = posterior_of(self._version)
        if self.verdict == "fail":
            warnings.warn(f"{self.name} failed its scorecard, so do not act on this.", stacklevel=3)
        return posterior

    def _overview(self) -> Overview:
        return result_overview(self._inputs)


def _named(changes: Any) -> Changes:
    if not isinstance(changes, Mapping) or not changes:
        raise InputError('Name each change in a dict, such as {"tv": "+20%"}.')
    return changes


def _planned(plan: Any) -> pd.DataFrame | None:
    if isinstance(plan, Plan):
        plan = plan.table("media_plan")[["week", "geo", "channel", "spend"]]
    return read_planned(plan)
