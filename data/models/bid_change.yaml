template: campaign_impact
description: A simulated change in bidding, and its effect on the cost per lead.

sources:
  - file: raw/lead_campaign.csv
    date: Day
    kpi: {leads: Conversions}
    spend: {cost: Cost}

change:
  start: 2025-05-19
  metric: cost
  per: leads
