#!/usr/bin/env bash
# Usage: wheel.sh UV [PYTHON]. Runs the demo from a built wheel, in a folder outside the checkout.
set -euo pipefail
uv=$1
python=${2:-3.13}
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cd "$scratch"
mkdir source project
(cd "$checkout" && cp -r pyproject.toml README.md LICENSE mmm_pipeline assets "$scratch/source")
PYENV_VERSION=$python "$uv" venv --quiet --python "$python" venv
"$uv" build --quiet --python venv --wheel --out-dir dist source
"$uv" pip install --quiet --compile-bytecode --python venv --constraints "$checkout/constraints.txt" dist/*.whl

cd project
../venv/bin/mmm init --demo
../venv/bin/mmm run
../venv/bin/python -c 'from mmm_pipeline_assets.definitions import defs; defs.validate_loadable(defs)'
test -s data/published/main/roi.parquet
