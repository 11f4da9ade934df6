-- Spread every period over its days. A flow is divided among them, and a level holds on each.
-- Where every row is a whole week, `step` is 7 and a week's first day stands for them all.
create temp view spread as
select
    d.source, f.download, d.age, f.column, f.role, f.variable, f.geo, f.line,
    f.first = f.last as is_daily,
    f.role in ('kpi', 'spend', 'exposure', 'organic') as is_flow,
    if(is_flow, f.total / ((f.last - f.first + 1) / getvariable('step')), f.total / f.filled) as value,
    f.first + unnest(range(0, f.last - f.first + 1, getvariable('step')))::integer as date
from facts f join downloads d using (download);

-- For each day and geo of a source, the newest download that speaks for it replaces the others.
create temp table covered as
select source, geo, date, max(age) as age
from (
    select d.source, d.age, g.geo, d.first + unnest(range(d.last - d.first + 1))::integer as date
    from downloads d join (select distinct download, geo from facts) g using (download)
)
group by all;

create temp table ranked as
select s.*, s.age < c.age as replaced
from spread s join covered c using (source, geo, date);

create temp table stated as
select
    source, role, variable, geo, date, is_flow,
    bool_and(is_daily) as is_daily,
    if(is_flow, fsum(value), avg(value)) as value,
    min(line) as line,
    min(download) as download,
    min("column") as "column"
from ranked
where not replaced
group by source, role, variable, geo, date, is_flow;
