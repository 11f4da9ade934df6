# Settings for this project's Dagster instance. `mmm run` and `mmm ui` lay them over their own
# defaults, and keep the instance's state in data/.dagster.
telemetry:
  enabled: false

concurrency:
  runs:
    # Raise this on a machine with many cores. A fit uses up to four.
    max_concurrent_runs: 1
