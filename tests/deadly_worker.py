"""A Celery worker whose process is killed by every `panel` step of the model called deadly."""

from dying import die_after

from mmm_pipeline_assets.cluster import app as app

die_after(1, "deadly")
