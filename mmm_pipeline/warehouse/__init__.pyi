from .publishing import publish_tables as publish_tables
from .queries import snapshot_query as snapshot_query
