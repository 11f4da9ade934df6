"""The Dagster side of mmm-pipeline: the stages as assets, and what runs and watches them."""
