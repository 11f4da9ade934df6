"""Run in a demo project: `mmm ui` serves its page, and a job launched there ends up published."""

from pathlib import Path
from urllib.request import urlopen

from dagster_graphql import DagsterGraphQLClient
from services import TOOLS, eventually, free_port, listening, running

port = free_port()
with running(TOOLS / "mmm", "ui", "--port", port):
    eventually(lambda: listening(port))
    assert b"Dagster" in urlopen(f"http://127.0.0.1:{port}").read()
    config = {"ops": {"make_version": {"config": {"model": "bid_change"}}}}
    DagsterGraphQLClient("127.0.0.1", port).submit_job_execution("new_version", run_config=config)
    eventually(Path("data/published/bid_change/impact.parquet").exists, 240)
print("The UI published bid_change.")
