"""Keeping Dagster's picture true to the stored versions, whatever changed them.

Commands such as `mmm publish` change only files. A sensor then brings partitions, materialisations,
checks and each model's live version into line.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import dagster as dg

from mmm_pipeline.errors import InputError
from mmm_pipeline.spec.base import MODEL_NAME
from mmm_pipeline.stages import STAGES
from mmm_pipeline.store import Project, Publisher, Standing, Version, code_hash, standings
from mmm_pipeline.store.project import VERSION_NAME
from mmm_pipeline.store.release import Release
from mmm_pipeline.store.version import model_of

from . import runs
from .checks import evaluations
from .cron import accept_settings
from .metadata import data_version, describe
from .reports import report_url, serve_reports
from .versioned import PARTITIONS, is_preview

SHOWING_STANDING = ("raw_exports", "report", "published")
IMPORTS_PER_TICK = 10
"""Versions whose assets are brought into Dagster in one tick, which has a minute at most."""


def live_assets(project: Project) -> list[dg.AssetSpec]:
    return [
        dg.AssetSpec(
            ["live", model],
            description=f"The version of {model} that BI reads, and a table of all its versions.",
            group_name="live",
            deps=["published"],
        )
        for model in _models(project)
    ]


def live_metadata(project: Project) -> dict[str, str]:
    """Every model's live version, for the asset `published`, which all models share."""
    releases = {model: Publisher(project, model).release for model in _models(project)}
    return {f"live: {model}": r.version if r else "none" for model, r in releases.items()}


def _models(project: Project) -> list[str]:
    models = {*project.models(), *map(model_of, project.version_names())}
    return sorted(model for model in models if re.fullmatch(MODEL_NAME, model))


def mirror_sensor(project: Project) -> dg.SensorDefinition:
    @dg.sensor(minimum_interval_seconds=5, default_status=dg.DefaultSensorStatus.RUNNING)
    def stored_versions(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Show the stored versions and the live ones, restore published files and serve reports."""
        if is_preview(context):
            return dg.SkipReason("This sensor starts no runs, and a preview changes nothing.")
        problem, origin = serve_reports(project), context.code_location_origin
        mirror = Mirror(project, context.instance, origin.location_name if origin else "")
        context.update_cursor(json.dumps(mirror.update(json.loads(context.cursor or "{}"))))
        return dg.SkipReason(problem or "Dagster shows the stored versions.")

    return stored_versions


class Mirror:
    """One pass over a project. `location` names the code location, for links to its jobs."""

    def __init__(self, project: Project, instance: dg.DagsterInstance, location: str) -> None:
        self.project, self.instance, self.location = project, instance, location
        self.busy = runs.busy_partitions(instance)
        self.imports_left = IMPORTS_PER_TICK

    def update(self, memo: dict[str, dict[str, str]]) -> dict[str, dict[str, str]]:
        """Bring Dagster up to date. The result, given to the next pass, spares it repeated work."""
        inputs = {m: self._inputs(m, memo.get(m, {})) for m in _models(self.project)}
        self._update_partitions(inputs)
        for model, found in inputs.items():
            # It is read first, so a version is never shown as live before the others are shown as not.
            if release := Publisher(self.project, model).release:
                Publisher(self.project, model).restore()
            versions = standings(self.project, model)
            stages = [
                (list(s.version.manifest.stages), s.version.name in self.busy) for s in versions
            ]
            links = report_url(self.project, model), self.location
            state = repr((release, versions, stages, found, links))
            digest = hashlib.sha256(state.encode()).hexdigest()[:16]
            if digest == memo.get(model, {}).get("shown"):
                found["shown"] = digest
            elif self._show_versions(versions, found):
                self._show_model(model, release, versions, found)
                found["shown"] = digest
        return inputs

    def _inputs(self, model: str, before: dict[str, str]) -> dict[str, str]:
        """The `current` version, which the model's files would make now, or else their `problem`."""
        try:
            files = f"{self.project.file_state(model)[:16]} {code_hash()[:8]}"
            if files == before.get("files"):
                return {"files": files, "current": before["current"]}
            accept_settings(self.project, model)
            if not all(map(Path.exists, self.project.query_results(model))):
                return {"problem": "Its queries are new. The next refresh runs them."}
            return {"files": files, "current": self.project.describe(model, requery=False).version}
        except (InputError, OSError) as error:
            return {"problem": str(error)}

    def _update_partitions(self, inputs: dict[str, dict[str, str]]) -> None:
        """The stored versions, and last the ones that Materialize would make."""
        stored, known = (
            self.project.version_names(),
            self.instance.get_dynamic_partitions(PARTITIONS),
        )
        coming = [
            found.get("current", model)
            for model, found in inputs.items()
            if "current" in found or not self.project.version_names(model)
        ]
        if set(stored + coming) - set(known):
            by_age = [version.name for version in self.project.versions()]
            self.instance.add_dynamic_partitions(
                PARTITIONS, [*dict.fromkeys(by_age + stored + coming)]
            )
        for key in set(known) - {*stored, *coming, *self.busy}:
            # A key that someone typed stays until its run is over, or launching it would fail.
            tried = dg.RunsFilter(tags={runs.PARTITION_TAG: key})
            if re.fullmatch(VERSION_NAME, key) or self.instance.get_runs_count(tried):
                self.instance.delete_dynamic_partition(PARTITIONS, key)

    def _show_versions(self, versions: list[Standing], inputs: dict[str, str]) -> bool:
        """Report what Dagster has not seen of a model. Returns whether that was all of it."""
        done = {
            name: self.instance.get_materialized_partitions(dg.AssetKey(name)) for name in STAGES
        }
        for standing in versions:
            version = standing.version
            unseen = [
                name
                for name, record in version.manifest.stages.items()
                if name in STAGES and STAGES[name].once
                if not record.skipped and version.name not in done[name]
            ]
            if unseen and version.name not in self.busy:
                if not self.imports_left:
                    return False
                self.imports_left -= bool(self._import(version, unseen))
        if live := next((standing for standing in versions if standing.live), None):
            self._show_as_published(live, versions)
        for standing in versions:
            self._show_standing(standing, inputs)
        return True

    def _import(self, version: Version, stages: list[str]) -> int:
        """Report stages that ran without this instance. Returns how many could be read."""
        records, imported = version.manifest.stages, 0
        for name in stages:
            try:
                self._materialise(name, version, describe(version, name, records[name]))
                for check in evaluations(version, self.instance) if name == "scorecard" else ():
                    self.instance.report_runless_asset_event(check)
            except (InputError, OSError):
                continue  # Its files are damaged, so it is rightly shown as missing.
            imported += 1
        return imported

    def _materialise(self, asset: str, version: Version, metadata: dict[str, Any]) -> None:
        record = version.manifest.stages.get(asset)
        tags = {"dagster/data_version": data_version(version, record).value} if record else {}
        self.instance.report_runless_asset_event(
            dg.AssetMaterialization(asset, partition=version.name, metadata=metadata, tags=tags)
        )

    def _show_as_published(self, live: Standing, versions: list[Standing]) -> None:
        """Make the live version its model's latest materialisation of `published`."""
        names, version = [standing.version.name for standing in versions], live.version
        own = dg.AssetRecordsFilter(dg.AssetKey("published"), asset_partitions=names)
        last = self.instance.fetch_materializations(own, limit=1).records
        if not last or last[0].partition_key != version.name:
            self._materialise(
                "published", version, {"version": version.name} | live_metadata(self.project)
            )

    def _show_standing(self, standing: Standing, inputs: dict[str, str]) -> None:
        name = standing.version.name
        metadata = {
            "made": f"{standing.made:%Y-%m-%d %H:%M} UTC",
            "verdict": standing.verdict,
            "status": "live" if standing.live else "not live",
            "files": "current" if name == inputs.get("current") else "out of date",
        }
        for asset in map(dg.AssetKey, SHOWING_STANDING):
            own = dg.AssetRecordsFilter(asset, asset_partitions=[name])
            seen = self.instance.fetch_observations(own, limit=1).records
            made = self.instance.fetch_materializations(own, limit=1).records
            # The UI shows a materialisation together with the observations that came after it.
            if seen and (not made or seen[0].storage_id > made[0].storage_id):
                shown = seen[0].asset_observation
                if (
                    shown
                    and {key: entry.value for key, entry in shown.metadata.items()} == metadata
                ):
                    continue
            self.instance.report_runless_asset_event(
                dg.AssetObservation(asset, partition=name, metadata=metadata)
            )

    def _show_model(
        self, model: str, release: Release | None, versions: list[Standing], inputs: dict[str, str]
    ) -> None:
        fresh = release and release.version == inputs.get("current")
        metadata: dict[str, Any] = {"live version": release.version if release else "none"}
        if release:
            metadata |= {
                "verdict": release.verdict,
                "published": f"{release.published:%Y-%m-%d %H:%M} UTC",
                "reason": release.reason or ("by hand" if release.by_hand else "a refresh"),
                "report": dg.MetadataValue.url(report_url(self.project, release.version)),
            }
        metadata["files"] = inputs.get("problem") or (
            "The live version has the current files."
            if fresh
            else f"The current files are version {inputs['current']}, which is not live."
        )
        metadata["versions"] = dg.MetadataValue.md("\n".join(self._table(versions, inputs)))
        event = dg.AssetMaterialization if release else dg.AssetObservation
        self.instance.report_runless_asset_event(event(["live", model], metadata=metadata))

    def _table(self, versions: list[Standing], inputs: dict[str, str]) -> Iterator[str]:
        """Markdown, newest first, with links to each report and to a filled-in `publish_version`."""
        yield "| Made (UTC) | Verdict | Status | Files | Version | | |\n|---|---|---|---|---|---|---|"
        launchpad = f"/locations/{quote(self.location)}/jobs/publish_version/playground/setup"
        for standing in reversed(versions):
            name, report, publish = standing.version.name, "", ""
            if standing.finished:
                report = f"[Report]({report_url(self.project, name)})"
            if standing.finished and not standing.live:
                config = f'ops:\n  publish:\n    config:\n      version: {name}\n      reason: ""\n'
                publish = f"[Publish]({launchpad}?config={quote(config)})"
            status = "**live**" if standing.live else "not live"
            files = "current" if name == inputs.get("current") else "out of date"
            cells = f"{standing.made:%Y-%m-%d %H:%M}", standing.verdict, status, files, f"`{name}`"
            yield f"| {' | '.join([*cells, report, publish])} |"
