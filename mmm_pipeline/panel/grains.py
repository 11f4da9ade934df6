"""The periods in which a variable was given, where they are longer than a week."""

import duckdb
import numpy as np
import pandas as pd

LONG_PERIODS = """select distinct role, variable, first, last from facts
    where not replaced and last - first >= 7 and last >= ? and first <= ? order by all"""
COLUMNS = {"role": "str", "variable": "str", "period_start": "M8[s]", "period_end": "M8[s]"}


def grains(db: duckdb.DuckDBPyConnection, panel: pd.DataFrame) -> pd.DataFrame:
    """For each variable that has a period longer than a week, periods that cover the panel once.

    Periods that overlap, as two geos' flights may, become one. Days that were given more finely
    are listed by week. The first and last period keep their own dates, and may reach outside.
    """
    days = pd.date_range(panel["week"].min(), panel["week"].max() + pd.Timedelta(days=6))
    given = db.execute(LONG_PERIODS, [days[0].date(), days[-1].date()]).df()
    given = given[given["variable"].isin(panel["variable"])]
    rows = []
    for (role, variable), own in given.groupby(["role", "variable"]):
        apart = own["first"] > own["last"].cummax().shift()
        long = own.groupby(apart.cumsum()).agg({"first": "min", "last": "max"})
        within = pd.IntervalIndex.from_arrays(long["first"], long["last"], closed="both")
        finer = pd.Series(days)[within.get_indexer(days.as_unit(long["first"].dt.unit)) < 0]
        weeks = finer.groupby(np.asarray(finer.index // 7)).agg(["min", "max"])
        periods = [*long.itertuples(index=False), *weeks.itertuples(index=False)]
        rows += [(role, variable, *period) for period in sorted(periods)]
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
