"""The Dagster side of mmm-pipeline: each asset loads, calls the library, stores and describes."""
