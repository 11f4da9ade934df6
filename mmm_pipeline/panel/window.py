"""The days that every source speaks for, and the whole weeks among them."""

from collections.abc import Sequence
from dataclasses import dataclass

import duckdb
import pandas as pd

from mmm_pipeline.errors import InputError
from mmm_pipeline.spec.sources import WEEKDAYS, PanelSpec, Source

from .stage import Download

DAY = pd.Timedelta(days=1)


@dataclass(frozen=True)
class Window:
    sources: pd.DataFrame
    """Each source's first and last day, and how it treats what it does not state."""
    days: pd.DataFrame
    """Each shared `date`, its `week`, and whether it is `in_weeks`."""
    notes: list[str]


def find_window(
    db: duckdb.DuckDBPyConnection,
    sources: Sequence[Source],
    downloads: list[Download],
    panel: PanelSpec,
    step: int,
) -> Window:
    spans = (
        pd.DataFrame(downloads).groupby("source").agg(first=("first", "min"), last=("last", "max"))
    )
    binding = ("kpi", "spend", "exposure", "organic", "control")
    spans["is_sparse"] = [not any(role in binding for role, _, _ in s.roles()) for s in sources]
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

    notes = []
    for edge, day, verb in (("first", first, "starts"), ("last", last, "ends")):
        limiting = [sources[n] for n in bounds.index[bounds[edge] == day]]
        if limiting and bounds[edge].nunique() > 1:
            fix = "" if limiting[0].kpi else " If nothing ran beyond that, set `outside: zero`."
            notes.append(f"The window {verb} on {day:%Y-%m-%d}, as {limiting[0].file} does.{fix}")

    weekday = _week_start(db, panel)
    opening = first + (weekday - first.weekday()) % 7 * DAY
    closing = opening + (last + DAY - opening).days // 7 * 7 * DAY
    if closing <= opening:
        listed = (
            f"{s.file}: {a:%Y-%m-%d} to {b:%Y-%m-%d}"
            for s, a, b in zip(sources, spans["first"], spans["last"], strict=True)
        )
        raise InputError(f"The sources share no whole week in the window ({'; '.join(listed)}).")
    _refuse_gaps(db, sources, downloads, first, last)
    dates = pd.date_range(opening if step > 1 else first, last, freq=f"{step}D", unit="s")
    weeks = dates - (dates.day_of_week - weekday) % 7 * DAY
    days = pd.DataFrame(
        {"date": dates, "week": weeks, "in_weeks": (dates >= opening) & (dates < closing)}
    )
    return Window(spans.reset_index(), days, notes)


def step_in_days(db: duckdb.DuckDBPyConnection, panel: PanelSpec) -> int:
    """7 if every row is one of the panel's weeks, so that nothing need be spread over days."""
    aligned = "select bool_and(last - first = 6 and isodow(first) - 1 = ?) from facts"
    return 7 if db.execute(aligned, [_week_start(db, panel)]).fetchall()[0][0] else 1


def _week_start(db: duckdb.DuckDBPyConnection, panel: PanelSpec) -> int:
    if panel.week_start:
        return WEEKDAYS.index(panel.week_start)
    usual = "select mode(isodow(first) - 1) from facts where role = 'kpi' and last - first = 6"
    return db.sql(usual).fetchall()[0][0] or 0


def _refuse_gaps(
    db: duckdb.DuckDBPyConnection,
    sources: Sequence[Source],
    downloads: list[Download],
    first: pd.Timestamp,
    last: pd.Timestamp,
) -> None:
    """Days between two downloads are unknown, unless the source often pauses for that long."""
    pauses = db.sql(
        """select source, max(pause) from (
            select source,
                date - lag(date) over (partition by download order by date) - getvariable('step') as pause
            from (select distinct source, download, date from ranked))
        group by source"""
    ).fetchall()
    for number, pause in pauses:
        own = sorted((d for d in downloads if d.source == number), key=lambda d: d.first)
        reached = own[0]
        for later in own[1:]:
            gap = (min(later.first, last + DAY) - max(reached.last + DAY, first)).days
            if gap > min(pause or 0, 6) and sources[number].outside != "zero":
                raise InputError(
                    f"No download covers {reached.last + DAY:%Y-%m-%d} to "
                    f"{later.first - DAY:%Y-%m-%d}, between {reached.file} and {later.file}. "
                    "Add one, or set `outside: zero` if nothing ran."
                )
            reached = max(reached, later, key=lambda download: download.last)
