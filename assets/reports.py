"""Serving versions' reports, since a browser does not follow a link from the UI to a file."""

import os
import threading
import zlib
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from mmm_pipeline.errors import InputError
from mmm_pipeline.store import Project

_SERVING: set[int] = set()


def _port(project: Project) -> int:
    """Links are stored, so a project keeps one port. It is below those that the system hands out."""
    chosen = os.environ.get("MMM_REPORTS_PORT", "")
    return int(chosen) if chosen.isdigit() else 20_000 + zlib.crc32(bytes(project.data)) % 10_000


def report_url(project: Project, version: str) -> str:
    base = os.environ.get("MMM_REPORTS_URL") or f"http://127.0.0.1:{_port(project)}"
    return f"{base.rstrip('/')}/{version}"


def serve_reports(project: Project) -> str | None:
    """Serve /<version> on loopback for as long as this process lives. Returns what went wrong."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            try:
                page = project.version(self.path.rpartition("/")[2]).report_file.read_bytes()
            except (InputError, OSError):
                self.send_error(HTTPStatus.NOT_FOUND, "No such report. It may have been pruned")
                return
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(page)))
            self.end_headers()
            self.wfile.write(page)

        def log_message(self, format: str, *args: object) -> None:
            """Requests are not worth a line on the UI's terminal."""

    if (port := _port(project)) not in _SERVING:
        try:
            server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
        except (OSError, OverflowError):
            return f"Port {port} is taken. If links to reports do not open, set MMM_REPORTS_PORT."
        threading.Thread(target=server.serve_forever, daemon=True).start()
        _SERVING.add(port)
    return None
