#!/usr/bin/env bash
# Usage: install.sh UV [PYTHON] [wheel|git]. Installs outside the checkout, then runs the demo and the UI.
set -euo pipefail
uv=$1
python=${2:-3.13}
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cd "$scratch"
PYENV_VERSION=$python "$uv" venv --quiet --python "$python" venv
if [ "${3:-wheel}" = git ]; then
  package="git+file://$checkout"
else
  mkdir source
  (cd "$checkout" && cp -r pyproject.toml README.md LICENSE mmm_pipeline assets "$scratch/source")
  "$uv" build --quiet --python venv --wheel --out-dir dist source
  package=$(echo dist/*.whl)
fi
"$uv" pip install --quiet --compile-bytecode --python venv --constraints "$checkout/constraints.txt" "$package"

mkdir project
cd project
export NUMBA_CACHE_DIR="$scratch/cache"
../venv/bin/mmm init --demo
time ../venv/bin/mmm run funnel
test -s data/published/funnel/roi.parquet
../venv/bin/python "$checkout/tests/ui_smoke.py"
