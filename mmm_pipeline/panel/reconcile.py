"""From each file's total to its part of the panel, step by step."""

import duckdb
import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.exports.rows import SUM_OF_OTHERS

from .downloads import Block
from .findings import Finding
from .roles import MEDIA

REPEATED = "the same amount on another row"
STEPS = """
select download, role, "column",
    case
        when replaced then 'replaced by a newer download'
        when in_weeks is null then 'outside the window'
        when not in_weeks then 'partial first or last week'
        else 'in the panel'
    end as step,
    if(step = 'in the panel', 1, -1) * fsum(value) as amount
from spread left join days using (date)
where is_flow
group by download, role, "column", step
order by step = 'in the panel', step
"""


def first_steps(
    block: Block, role: str, column: str, rows: Floats, repeated: Floats, converted: Floats
) -> tuple[list[dict], list[Finding]]:
    """From a table's total to that of the `rows` that are used, and what of it is worth a look."""
    part, values = block.rows, np.asarray(block.rows.values[column])
    aside = [(e.reason, e.line, e.rows, 0 - e.amounts.get(column, 0.0)) for e in part.set_aside]
    count, total = (
        len(values) + sum(a[2] for a in aside),
        np.nansum(values) - sum(a[3] for a in aside),
    )
    steps: list[tuple] = [("in the file", None, count, total), *aside]
    for reason, marked in (("left out by the spec", ~rows & ~repeated), (REPEATED, repeated)):
        if marked.any():
            steps.append((reason, None, marked.sum(), -np.nansum(values[marked])))
    if change := np.nansum(converted[rows]) - np.nansum(values[rows]):
        steps.append(("currency conversion", None, None, change))

    name, size = part.table.name, max(np.nansum(np.abs(values)), 1e-9)
    bounds = f'{name}: some values in {column} are bounds, such as "< 10", and count as the bound.'
    once = f"{name}: {column} is repeated on the rows of each date, and counts once."
    notes = {bounds: abs(part.limits[column]) / size, once: np.abs(values[repeated]).sum() / size}
    if summing := [e for e in part.set_aside if e.reason == SUM_OF_OTHERS]:
        text = (
            f"{name}: line {summing[0].line} and rows like it add up other rows, and are left out."
        )
        notes[text] = min(abs(sum(e.amounts[column] for e in summing)) / size, 1)
    if role in MEDIA and (empty := int((rows & np.isnan(values)).sum())):
        notes[f"{name}: {empty} empty cells in {column} count as 0."] = empty / rows.sum()
    keys = ("step", "line", "rows", "amount")
    findings = [Finding("cells", text, share) for text, share in notes.items() if share]
    return [dict(zip(keys, step, strict=True)) for step in steps], findings


def reconciliation(db: duckdb.DuckDBPyConnection, ledger: list[dict]) -> pd.DataFrame:
    """For each file and column, the amounts of every step before the last add up to the last."""
    keys = ["download", "role", "column"]
    early = pd.DataFrame(ledger)
    late = db.sql(STEPS).df().merge(early.groupby(keys)[["file", "currency"]].first(), on=keys)
    steps = pd.concat([early, late]).fillna({"amount": 0.0})
    signed = steps["amount"].where(steps["step"] != "in the panel", -steps["amount"])
    gaps = signed.groupby([steps[key] for key in keys]).agg(["sum", lambda s: s.abs().sum()])
    if not np.all(gaps.iloc[:, 0].abs() <= 1e-9 * gaps.iloc[:, 1]):
        raise AssertionError(f"The panel does not reconcile with its files:\n{gaps}")
    steps = steps.sort_values(keys, kind="stable", ignore_index=True).drop(columns="download")
    return steps.astype({"line": "Int64", "rows": "Int64", "currency": "str"})
