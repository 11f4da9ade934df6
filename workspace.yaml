# For Dagster's own commands. The project is the folder in MMM_PROJECT, or else the current one.
load_from:
  - python_module: mmm_pipeline_assets.definitions
