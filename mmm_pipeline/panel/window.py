"""The days that every source speaks for, and the whole weeks among them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import duckdb
import pandas as pd

from mmm_pipeline.errors import InputError
from mmm_pipeline.spec.model import LeftOut
from mmm_pipeline.spec.sources import WEEKDAYS, PanelSpec, Source

from .coverage import Coverage
from .findings import Finding
from .roles import FLOWS, SPARSE

DAY = pd.Timedelta(days=1)
SHORT_MONTH = 0.75
MONTHLY_RATES = """select avg(value) from (
    select date, fsum(value) as value from stated where role = 'kpi' and source = ? group by date)
    group by date_trunc('month', date) order by min(date) desc limit 13"""


@dataclass(frozen=True)
class Window:
    sources: pd.DataFrame
    """Each source's first and last day, and how it treats what it does not state."""
    days: pd.DataFrame
    """Each shared `date`, its `week`, whether it is `in_weeks`, and whether that is `left_out`."""
    findings: list[Finding]


def find_window(
    db: duckdb.DuckDBPyConnection,
    sources: Sequence[Source],
    coverage: Mapping[int, Coverage],
    panel: PanelSpec,
    step: int,
    left_out: Sequence[LeftOut],
) -> Window:
    covered = [coverage[number] for number in range(len(sources))]
    spans = pd.DataFrame(
        {"first": [_day(c.first) for c in covered], "last": [_day(c.last) for c in covered]}
    ).rename_axis("source")
    spans["is_sparse"] = [all(role in SPARSE for role, _, _ in s.roles()) for s in sources]
    spans["outside_is_zero"] = [s.outside == "zero" and not s.kpi for s in sources]
    spans["missing_is_zero"] = [s.missing == "zero" for s in sources]

    if not db.sql("select 1 from stated where role = 'kpi' limit 1").fetchall():
        raise InputError(
            "No source gives the result. Name its column with `kpi`; check any `where`."
        )
    # Sources of the one unnamed KPI continue each other. Every other source must span the window.
    bounds = spans[~spans["is_sparse"] & ~spans["outside_is_zero"]].copy()
    chained = [n for n in bounds.index if [r[:2] for r in sources[n].roles()] == [("kpi", "kpi")]]
    bounds.loc[chained, "first"] = bounds.loc[chained, "first"].min()
    bounds.loc[chained, "last"] = bounds.loc[chained, "last"].max()
    first = max(bounds["first"].max(), pd.Timestamp(panel.start or "1900"))
    last = min(bounds["last"].min(), pd.Timestamp(panel.end or "2200"))

    # What an edge costs is the share of the KPI's days that it leaves out.
    known = db.sql("select min(date), max(date) from stated where role = 'kpi'").fetchall()[0]
    earliest = max(pd.Timestamp(known[0]), pd.Timestamp(panel.start or "1900"))
    latest = min(pd.Timestamp(known[1]) + (step - 1) * DAY, pd.Timestamp(panel.end or "2200"))
    length = max(latest - earliest, DAY) + DAY
    findings = []
    for edge, day, verb, lost in (
        ("first", first, "starts", first - earliest),
        ("last", last, "ends", latest - last),
    ):
        for number in bounds.index[bounds[edge] == day][:1]:
            source, why = sources[number], covered[number].why.get(edge)
            fix = (
                ""
                if source.kpi and not why
                else " If nothing ran beyond that, set `outside: zero`."
            )
            text = (
                f"The window {verb} on {day:%Y-%m-%d}, as {why or f'{source.pattern} does'}.{fix}"
            )
            findings.append(Finding("window", text, max(lost / length, 0)))
    for number, source in enumerate(sources):
        month = _unfinished_month(db, number, source, covered[number], bounds["last"].min(), panel)
        if month and (cut := month - DAY) < last:
            text = (
                f"The window ends on {cut:%Y-%m-%d}, as the last month of {source.pattern} may not be "
                "finished. If it is whole, name its last day with `end`"
                f"{'' if source.kpi else ', or set `panel.end`'}."
            )
            findings.append(Finding("window", text, (last - cut) / length))
            last = cut

    weekday = _week_start(db, panel)
    opening = first + (weekday - first.weekday()) % 7 * DAY
    closing = opening + (last + DAY - opening).days // 7 * 7 * DAY
    if closing <= opening:
        listed = (
            f"{s.pattern}: {a:%Y-%m-%d} to {b:%Y-%m-%d}"
            for s, a, b in zip(sources, spans["first"], spans["last"], strict=True)
        )
        reasons = " ".join(finding.message for finding in findings if finding.share)
        raise InputError(
            f"The sources share no whole week in the window ({'; '.join(listed)}). {reasons}".strip()
        )
    dates = pd.date_range(opening if step > 1 else first, last, freq=f"{step}D", unit="s")
    weeks = dates - (dates.day_of_week - weekday) % 7 * DAY
    in_weeks = (dates >= opening) & (dates < closing)
    days = pd.DataFrame({"date": dates, "week": weeks, "in_weeks": in_weeks, "left_out": False})
    for period in left_out:
        start, stop = pd.Timestamp(period.start), pd.Timestamp(period.end)
        days["left_out"] |= days["week"].between(start - 6 * DAY, stop)
    for number in bounds.index:
        only_kpi = all(role == "kpi" or role in SPARSE for role, _, _ in sources[number].roles())
        needed = days.loc[~(days["left_out"] & only_kpi), "date"]
        for (start, stop), message in covered[number].gaps:
            if needed.between(_day(start), _day(stop)).any():
                raise InputError(message)
    return Window(spans.reset_index(), days, findings)


def step_in_days(db: duckdb.DuckDBPyConnection, panel: PanelSpec) -> int:
    """7 if every row is one of the panel's weeks, so that nothing need be spread over days."""
    aligned = "select bool_and(last - first = 6 and isodow(first) - 1 = ?) from facts"
    return 7 if db.execute(aligned, [_week_start(db, panel)]).fetchall()[0][0] else 1


def _week_start(db: duckdb.DuckDBPyConnection, panel: PanelSpec) -> int:
    if panel.week_start:
        return WEEKDAYS.index(panel.week_start)
    usual = """select coalesce(
        mode(isodow(first) - 1) filter (role = 'kpi'),
        mode(isodow(first) - 1) filter (role in getvariable('audience')),
        0) from facts where last - first = 6"""
    return db.sql(usual).fetchall()[0][0]


def _day(number: int) -> pd.Timestamp:
    return pd.Timestamp(number, unit="D")


def _unfinished_month(
    db: duckdb.DuckDBPyConnection,
    number: int,
    source: Source,
    covered: Coverage,
    shared_end: pd.Timestamp,
    panel: PanelSpec,
) -> pd.Timestamp | None:
    """The first day of a source's last month, if its amount may be only that of the month so far.

    It may be if another source stops inside the month, or if the KPI is far below any recent month's.
    """
    if not covered.last_month or not any(role in FLOWS for role, _, _ in source.roles()):
        return None
    start, end = map(_day, covered.last_month)
    if start <= shared_end < end:
        return start if source.kpi or not panel.end else None
    rates = [rate or 0 for (rate,) in db.execute(MONTHLY_RATES, [number]).fetchall()]
    return start if len(rates) > 3 and rates[0] < SHORT_MONTH * min(rates[1:]) else None
