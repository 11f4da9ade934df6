-- Every series on every day of the window for which its source speaks, with the zeros it implies.
create temp table filled as
with series as (
    select distinct s.source, s.role, s.variable, s.is_flow, g.geo
    from stated s join geos g on (s.geo = 'national') = (g.geo = 'national')
    where s.role in getvariable('media') or s.geo = g.geo
)
select
    x.source, x.role, x.variable, x.geo, x.is_flow, d.date,
    s.value is null as is_unstated,
    case
        when s.value is not null then s.value
        when x.role in getvariable('sparse') then null
        when r.missing_is_zero then 0
        -- A category that a download never mentions did not apply.
        when s.date is null and x.variable in (from flags) then 0
        when x.role in getvariable('media') and s.date is null then 0
        when r.outside_is_zero and s.date is null and x.role in getvariable('controls') then 0
    end as value
from series x
join sources r using (source)
join days d on r.outside_is_zero or r.is_sparse or d.date between r.first and r.last
left join stated s using (source, role, variable, geo, date);

create temp table combined as
select
    role, variable, geo, date, is_flow,
    case
        when not is_flow then avg(value)
        -- A part of the KPI is not the KPI.
        when role <> 'kpi' or count(value) = count(*) then fsum(value)
    end as value
from filled
group by role, variable, geo, date, is_flow;

create temp table weekly as
select
    week, geo, role, variable,
    if(is_flow, fsum(value), avg(value)) as value
from combined join days using (date)
where in_weeks
group by week, geo, role, variable, is_flow
having count(value) * getvariable('step') = 7 or (count(value) > 0 and not is_flow);

-- In a week that the model leaves out, the KPI may be unknown.
insert into weekly
select week, geo, role, variable, null
from (select distinct geo, role, variable from filled where role = 'kpi')
cross join (select distinct week from days where in_weeks and left_out)
anti join weekly using (week, geo, role, variable);
