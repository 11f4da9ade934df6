template: geo_lift
description: A simulated test in which TV went dark in three regions.

sources:
  - file: raw/shop_sales*.csv
    date: Day
    geo: Billing region
    kpi: Net sales

test:
  treated: [Carden, Eastholm, Harwick]
  start: 2025-03-03
  end: 2025-04-27
  cooldown_days: 42
  channel: tv
  spend_delta: -228015
