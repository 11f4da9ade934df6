"""Ten million campaign-day rows into a panel, from each kind of source, beside pandas reading them.

PostgreSQL is included if MMM_BENCHMARK_URL names a database in which a table may be made.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import duckdb
import sqlalchemy as sa

from .common import MMM, SCRATCH, show, timed

DAYS, CAMPAIGNS = 1_000, 10_000
ROWS = f"""select date '2023-01-02' + (n % {DAYS})::integer as day,
    'Campaign ' || (n - n % {DAYS}) as campaign, 'channel ' || (n - n % {DAYS}) % 7 as channel,
    round((random() * 500)::numeric(12, 3), 2) as cost
    from generate_series(0, {DAYS * CAMPAIGNS - 1}) as numbers(n)"""
SALES = (
    f"select date '2023-01-02' + n::integer as day, 1e6 + n as sales from range({DAYS}) as days(n)"
)


def main() -> None:
    root = Path(tempfile.mkdtemp(dir=SCRATCH.name))
    for folder in ("raw", "models"):
        (root / "data" / folder).mkdir(parents=True)
    raw, query = root / "data/raw", {"query": "select * from benchmark_ads"}
    with duckdb.connect(raw / "ads.duckdb") as db:
        db.sql(ROWS).create("benchmark_ads")
        db.table("benchmark_ads").write_csv(str(raw / "ads.csv"))
        db.sql(SALES).write_csv(str(raw / "sales.csv"))
    origins = {"CSV": {"file": "raw/ads.csv"}, "DuckDB": {"database": "raw/ads.duckdb", **query}}
    if url := os.environ.get("MMM_BENCHMARK_URL"):
        with sa.create_engine(url).execution_options(no_parameters=True).begin() as connection:
            connection.exec_driver_sql(f"create table if not exists benchmark_ads as {ROWS}")
        origins["PostgreSQL"] = {"url_env": "MMM_BENCHMARK_URL", **query}

    peer, _ = timed(sys.executable, "-c", "import pandas; pandas.read_csv('ads.csv')", cwd=raw)
    results = {}
    for name, origin in origins.items():
        ads = origin | {"date": "day", "spend": "cost", "channel": "channel"}
        sales = {"file": "raw/sales.csv", "date": "day", "kpi": "sales"}
        (root / "data/models/main.yaml").write_text(json.dumps({"sources": [sales, ads]}))
        seconds, gigabytes = timed(MMM, "run", "--only", "panel", cwd=root)
        results[name] = {"seconds": seconds, "GB": gigabytes, "× read_csv": seconds / peer}
    show(results)
