"""Runs the worked notebook. As a script, it also stores the new outputs in it."""

import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from traitlets.config import Config

NOTEBOOK = Path(__file__).with_name("notebook.ipynb")


def executed() -> nbformat.NotebookNode:
    """The notebook after a run from top to bottom in a new kernel. An error in a cell is raised."""
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        local = Config(KernelManager={"transport": "ipc", "ip": f"{folder}/kernel"})
        client = NotebookClient(notebook, record_timing=False, coalesce_streams=True, config=local)
        return client.execute(cwd=folder)


if __name__ == "__main__":
    nbformat.write(executed(), NOTEBOOK)
