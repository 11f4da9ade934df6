from .queries import snapshot_query as snapshot_query
