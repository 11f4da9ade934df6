"""Servers that tests start on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

TOOLS = Path(sys.executable).parent


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.3)
    return result


@contextmanager
def running(*command, stop=signal.SIGINT, **options):
    """A process in its own group, which is gone afterwards with all that it started."""
    process = subprocess.Popen([str(word) for word in command], start_new_session=True, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            process.send_signal(stop)
            process.wait(20)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def postgres_programs():
    """Where Debian's postgresql keeps its programs, or None if it is not installed."""
    return max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)


@contextmanager
def postgres(password):
    """The port of a new PostgreSQL server, whose superuser is called mmm."""
    programs, port = postgres_programs(), free_port()
    owner = {"user": "postgres", "cwd": "/"} if os.geteuid() == 0 else {}  # It refuses root.
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, "postgres")
        (secret := Path(folder, "password")).write_text(password)
        data = Path(folder, "data")
        options = [
            "-A",
            "scram-sha-256",
            "-U",
            "mmm",
            "-E",
            "UTF8",
            "--pwfile",
            secret,
            "--no-sync",
        ]
        subprocess.run(
            [programs / "initdb", *options, data], check=True, capture_output=True, **owner
        )
        address = ["-h", "127.0.0.1", "-p", str(port)]
        quiet = {"stderr": subprocess.DEVNULL}
        with running(programs / "postgres", "-D", data, *address, "-k", "", "-F", **quiet, **owner):
            eventually(lambda: not subprocess.call([programs / "pg_isready", "-q", *address]))
            yield port
