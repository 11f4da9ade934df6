PYTHON ?= python3
UV := .bootstrap/bin/uv
BIN := .venv/bin
INSTALL := $(UV) pip install --quiet --python .venv --constraints constraints.txt

.PHONY: run ui test lint install-test cluster-test benchmarks docs notebook pin

run: .venv/.installed  ## Refresh the demo model
	$(BIN)/mmm run

ui: .venv/.installed  ## Start the Dagster UI on the demo
	$(BIN)/mmm ui

test: .venv/.dev
	$(BIN)/pytest --numprocesses 2 --dist loadgroup $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install-test: $(UV)  ## Install elsewhere, then run the demo and the UI; ARGS such as "3.12 wheel" or "3.13 git"
	tests/install.sh $(abspath $(UV)) $(ARGS)

cluster-test: .venv/.dev  ## Needs Debian's redis-server and postgresql
	$(INSTALL) --editable '.[cluster]'
	MMM_CLUSTER_TEST=1 $(BIN)/pytest tests/test_cluster.py

benchmarks: .venv/.dev
	$(BIN)/python -m benchmarks $(ARGS)

docs: .venv/.dev  ## Rewrite the reference pages from the code
	$(BIN)/python docs/generate.py

notebook: .venv/.dev  ## Run the worked notebook, and store its outputs
	$(BIN)/python docs/run_notebook.py

pin: $(UV)  ## Move constraints.txt to the newest versions within pyproject.toml's bounds
	$(UV) pip compile --quiet --all-extras --no-header --no-annotate pyproject.toml > constraints.txt

# The machine's Python only has to run uv, which then finds the one in .python-version.
$(UV):
	env -u PYENV_VERSION sh -c 'cd / && $(PYTHON) -m venv "$(CURDIR)/.bootstrap"'
	.bootstrap/bin/pip install --quiet uv

.venv/.installed: pyproject.toml constraints.txt | $(UV)
	$(UV) venv --quiet --allow-existing .venv
	$(INSTALL) --editable .
	touch $@

.venv/.dev: .venv/.installed
	$(INSTALL) --editable '.[dev]'
	touch $@
