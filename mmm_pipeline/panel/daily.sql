-- Spread every period over its days. A flow is divided among them, and a level holds on each.
-- Where every row is a whole week, `step` is 7 and a week's first day stands for them all.
create temp table spread as
select
    d.source, f.download, f.column, f.role, f.variable, f.geo, f.line, f.replaced, f.hole,
    f.first = f.last as is_daily,
    -- Reach and frequency have one row a week, which its days add up to again.
    f.role in getvariable('flows') or f.role in getvariable('audience') as is_flow,
    if(is_flow, f.total / ((f.last - f.first + 1) / getvariable('step')), f.total / f.filled) as value,
    f.first + unnest(range(0, f.last - f.first + 1, getvariable('step')))::integer as date
from facts f join downloads d using (download);

create temp table stated as
select
    source, role, variable, geo, date, is_flow,
    bool_and(is_daily) as is_daily,
    case when bool_or(hole) then null when is_flow then fsum(value) else avg(value) end as value,
    coalesce(min(line) filter (hole), min(line)) as line,
    coalesce(min(download) filter (hole), min(download)) as download,
    min("column") as "column"
from spread
where not replaced
group by source, role, variable, geo, date, is_flow;
