"""The kinds of variable in a panel."""

NATIONAL = "national"
FLOWS = ("kpi", "spend", "exposure", "organic")
"""Amounts, which add up over rows, days and geos."""
AUDIENCE = ("reach", "frequency")
"""Given once for each week and geo, since the same people are reached on many days."""
MEDIA = ("spend", "exposure", "organic", *AUDIENCE)
"""Zero on a day for which a download has no row."""
MONEY = ("spend", "kpi", "value_per_unit")
"""Brought into the panel's currency, unless the KPI is a count."""
CONTROLS = ("control", "lever")
"""Averaged over rows and days, and needed in every week. Text becomes categories."""
SPARSE = ("mediator", "population", "value_per_unit")
"""Averaged too, but may be mostly empty."""
