"""What a panel refuses: gaps, unknown geos, and anything that would be counted twice."""

from collections.abc import Sequence

import duckdb

from mmm_pipeline.errors import InputError, suggest
from mmm_pipeline.spec.sources import Source

from .loader import Loader
from .roles import NATIONAL

MAX_SERIES_DAYS = 10_000_000


def refuse_excess(db: duckdb.DuckDBPyConnection, step: int) -> None:
    ((size,),) = db.sql(
        "select count(distinct geo) * count(distinct variable) * (max(last) - min(first)) from facts"
    ).fetchall()
    if (size := (size or 0) // step) > MAX_SERIES_DAYS:
        raise InputError(
            f"Geos × variables × periods is {size:,}, and the limit is {MAX_SERIES_DAYS:,}. Check that "
            "`geo` and `channel` name the right columns."
        )


def refuse_double_counting(db: duckdb.DuckDBPyConnection, loader: Loader) -> None:
    """Two sources may add up a channel, or a KPI that both name, and nothing else."""
    clash = db.sql(
        """select variable, date, min(download), max(download) from stated
        where value is not null and (variable = 'kpi' or not is_flow)
        group by role, variable, geo, date having count(*) > 1 order by date limit 1"""
    ).fetchall()
    for variable, day, *downloads in clash:
        files = " and ".join(loader.downloads[number].file for number in downloads)
        raise InputError(
            f"{files} both give {variable} for {day}. Keep one; or, for parts of a KPI that add up, "
            "write `kpi: {revenue: column}` with the same name in both."
        )


def refuse_divided_audience(db: duckdb.DuckDBPyConnection, loader: Loader) -> None:
    """People who are reached twice count once, so a week's reach cannot be made of other rows."""
    wrong = db.sql(
        """select max("column"), week, max(download), max(line), sum(nonzero) > 1
        from facts join (select distinct week from days where in_weeks)
            on first <= week + 6 and last >= week
        where role in getvariable('audience') and nonzero > 0 and not replaced
        group by role, variable, geo, week
        having sum(nonzero) > 1 or min(first) < week or max(last) > week + 6
        order by week limit 1"""
    ).fetchall()
    for column, week, download, line, several in wrong:
        raise InputError(
            f"{loader.downloads[download].file}, line {line}: {column} has "
            f"{'several rows in' if several else 'a row that runs beyond'} the week of {week}. Reach "
            "and frequency do not add up over days or campaigns. Download them by week, in weeks that "
            f"start on {week:%A}, with one row for the whole channel in each geo."
        )


def settle_geos(db: duckdb.DuckDBPyConnection, loader: Loader) -> None:
    """Make the `geos` table: the KPI's, which no other source may go beyond."""
    found = db.sql(
        """select geo, bool_or(role = 'kpi'), min(download), min(line) from stated
        where value <> 0 or role = 'kpi' group by geo order by geo"""
    ).fetchall()
    known = [geo for geo, has_kpi, *_ in found if has_kpi]
    if NATIONAL in known and len(known) > 1:
        raise InputError(
            "The KPI is given both nationally and by geo. Give every KPI source a `geo`, and leave "
            "out national rows with `exclude`."
        )
    for geo, has_kpi, download, line in found if known != [NATIONAL] else ():
        if not has_kpi and geo != NATIONAL:
            name, names = loader.geo_names[geo], [loader.geo_names[key] for key in known]
            raise InputError(
                f'{loader.downloads[download].file}, line {line}: the KPI has no geo "{name}". '
                f"{suggest(name, names)} Add it to `panel.geo_aliases` or `panel.exclude_geos`."
            )
    geos = sorted({NATIONAL, *(geo for geo, *_ in found)})
    db.execute("create temp table geos as select unnest(?) as geo", [geos])


def refuse_missing(
    db: duckdb.DuckDBPyConnection, loader: Loader, sources: Sequence[Source], weeks_only: bool
) -> None:
    """A flow needs a value on every day, and a control at least one in every week."""
    gaps = db.execute(
        """with needed as (
            select * from (select distinct role, variable, geo, is_flow from filled)
            cross join (select date, in_weeks, left_out from days)
            where role not in getvariable('sparse') and not (role = 'kpi' and left_out)
                and if(is_flow, in_weeks or not ?, in_weeks)
        ), lacking as (
            select role, variable, geo, date from needed left join combined c using (role, variable, geo, date)
            where c.value is null and (needed.is_flow or not exists (
                from weekly w where (w.role, w.variable, w.geo) = (needed.role, needed.variable, needed.geo)
                    and needed.date - w.week between 0 and 6))
            union select role, variable, geo, date from filled semi join needed using (role, variable, geo, date)
            where value is null and is_flow
        )
        select role, variable, geo, date, count(*) over (partition by role, variable) * getvariable('step')
        from lacking
        order by role <> 'kpi', date, variable, geo limit 1""",
        [weeks_only],
    ).fetchall()
    for role, variable, geo, day, days in gaps:
        ((source, column, daily),) = db.execute(
            """select source, "column", is_daily from stated where role = ? and variable = ?
            order by date = ? and value is null desc, abs(date - ?) limit 1""",
            [role, variable, day, day],
        ).fetchall()
        empty = db.execute(
            """select download, line from stated
            where (role, variable, geo, date) = (?, ?, ?, ?) and value is null""",
            [role, variable, geo, day],
        ).fetchall()
        where = "".join(f"{loader.downloads[n].file}, line {line}" for n, line in empty[:1])
        raise InputError(
            f"{where or sources[source].pattern}: {column} is missing for "
            f"{'' if daily else 'the period from '}{day}"
            f"{'' if geo == NATIONAL else f' in {loader.geo_names[geo]}'}"
            f"{f' ({days:,} days are missing in all)' if days > (1 if daily else 7) else ''}. "
            "Fill it in, or set `missing: zero` on the source if there really was none."
            + " For a closure or an outage, list its dates in `model.leave_out`."
            * (weeks_only and role == "kpi")
        )
