"""The kinds of variable in a panel."""

NATIONAL = "national"
FLOWS = ("kpi", "spend", "exposure", "organic")
"""Summed over rows and days. Every other role is a level, and is averaged."""
MEDIA = ("spend", "exposure", "organic")
"""Zero on a day for which a download has no row."""
