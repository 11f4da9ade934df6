"""Usage: python -m benchmarks [NAME ...]. Without names, every benchmark runs."""

import importlib
import sys

NAMES = (
    "accuracy",
    "planning",
    "features",
    "templates",
    "report",
    "estimators",
    "speed",
    "workers",
    "functions",
    "python",
    "large",
)

for name in sys.argv[1:] or NAMES:
    if name not in NAMES:
        sys.exit(f"Choose from: {', '.join(NAMES)}.")
    print(f"\n## {name}\n", flush=True)
    importlib.import_module(f"benchmarks.{name}").main()
