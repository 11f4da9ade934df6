"""Stand-ins for Dagster's daemon, which tick and launch at once, and for a webhook's server."""

import http.server
import json
import threading
from contextlib import contextmanager
from pathlib import Path

import dagster as dg

from mmm_pipeline.store import Project
from mmm_pipeline_assets.definitions import definitions_for
from mmm_pipeline_assets.instance import open_instance

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def job_of(root, name):
    return definitions_for(Project(Path(root))).resolve_job_def(name)


class Daemon:
    """Evaluates a project's schedules and sensors, and keeps their cursors and run keys."""

    def __init__(self, project):
        self.instance, self.definitions = open_instance(project), definitions_for(project)
        self.project, self.cursors, self.run_keys = project, {}, set()

    def tick(self, name, preview=False):
        """The runs that a schedule or sensor asks for."""
        repository = self.definitions.get_repository_def()
        if repository.has_schedule_def(name):
            context = dg.build_schedule_context(self.instance, repository_def=repository)
            return repository.get_schedule_def(name).evaluate_tick(context).run_requests
        with dg.SensorEvaluationContext(
            instance_ref=self.instance.get_ref(),
            instance=self.instance,
            cursor=self.cursors.get(name),
            repository_def=repository,
            sensor_name=name,
            log_key=None if preview else ["project", name, "1"],
        ) as context:
            tick = repository.get_sensor_def(name).evaluate_tick(context)
        new = [request for request in tick.run_requests if request.run_key not in self.run_keys]
        if not preview:
            self.cursors[name] = tick.cursor
            self.run_keys |= {request.run_key for request in new if request.run_key}
        return new

    def launch(self, request):
        """Run a request in this process, through its job's own executor."""
        arguments = str(self.project.root), request.job_name or "refresh"
        partition = {"dagster/partition": request.partition_key} if request.partition_key else {}
        return dg.execute_job(
            dg.build_reconstructable_job(__name__, "job_of", arguments),
            self.instance,
            run_config=request.run_config | QUIET,
            tags=request.tags | partition,
            asset_selection=request.asset_selection,
        )

    def materialize(self, key):
        """What the Materialize button does for one partition."""
        self.instance.add_dynamic_partitions("model_version", [key])
        return self.launch(dg.RunRequest(partition_key=key))

    def materialized(self, asset):
        return self.instance.get_materialized_partitions(dg.AssetKey(asset))

    def metadata(self, *asset):
        """That of the asset's latest materialisation, as plain values."""
        event = self.instance.get_latest_materialization_event(dg.AssetKey(asset))
        return {key: entry.value for key, entry in event.asset_materialization.metadata.items()}


@contextmanager
def webhook():
    """The URL of a server on loopback, and the list of what it is sent."""
    heard = []

    class Listener(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            heard.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Listener) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", heard
        finally:
            server.shutdown()
