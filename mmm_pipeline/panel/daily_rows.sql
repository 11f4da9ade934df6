-- The series whose every source is daily, for the analyses that work by day.
select date, geo, role, variable, value
from combined
semi join (select role, variable from stated group by all having bool_and(is_daily)) using (role, variable)
where value is not null and role not in getvariable('audience');
