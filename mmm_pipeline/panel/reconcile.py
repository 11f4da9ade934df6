"""From each file's total to its part of the panel, step by step."""

import duckdb
import numpy as np
import pandas as pd

STEPS = """
select download, role, "column",
    case
        when replaced then 'replaced by a newer download'
        when in_weeks is null then 'outside the window'
        when not in_weeks then 'partial first or last week'
        else 'in the panel'
    end as step,
    if(step = 'in the panel', 1, -1) * fsum(value) as amount
from ranked left join days using (date)
where is_flow
group by download, role, "column", step
order by step = 'in the panel', step
"""
RESTATED = """
with old as (
    select download, source, role, "column", geo, date, fsum(value) as value
    from ranked where replaced and is_flow group by all
), new as (
    select source, role, "column", geo, date, fsum(value) as value
    from ranked where not replaced and is_flow group by all
)
select file, "column", min(date), max(date), fsum(old.value), coalesce(fsum(new.value), 0)
from old left join new using (source, role, "column", geo, date)
join downloads using (download)
group by file, "column" having fsum(old.value) is not null order by all
"""


def reconciliation(db: duckdb.DuckDBPyConnection, ledger: list[dict]) -> pd.DataFrame:
    """For each file and column, the amounts of every step before the last add up to the last."""
    keys = ["download", "role", "column"]
    early = pd.DataFrame(ledger)
    late = db.sql(STEPS).df().merge(early[[*keys, "file"]].drop_duplicates(), on=keys)
    steps = pd.concat([early, late]).fillna({"amount": 0.0})
    signed = steps["amount"].where(steps["step"] != "in the panel", -steps["amount"])
    gaps = signed.groupby([steps[key] for key in keys]).agg(["sum", lambda s: s.abs().sum()])
    if not np.all(gaps.iloc[:, 0].abs() <= 1e-9 * gaps.iloc[:, 1]):
        raise AssertionError(f"The panel does not reconcile with its files:\n{gaps}")
    steps = steps.sort_values(keys, kind="stable", ignore_index=True).drop(columns="download")
    return steps.astype({"line": "Int64", "rows": "Int64"})


def restatements(db: duckdb.DuckDBPyConnection) -> list[str]:
    return [
        f"A newer download replaces {file} from {first} to {last}: {column} goes from {old:,.2f} "
        f"to {new:,.2f}{f' ({new / old - 1:+.1%})' if old else ''}."
        for file, column, first, last, old, new in db.sql(RESTATED).fetchall()
    ]
