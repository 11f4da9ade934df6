template: geo_lift
description: A simulated test in which TV went dark in three regions.

sources:
  - file: raw/shop_sales*.csv
    date: Day
    geo: Billing region
    kpi: Net sales

test:
  treated: [Brayford, Eastholm, Harwick]
  start: 2024-12-30
  end: 2025-02-23
  cooldown_days: 21
  channel: tv
  spend_delta: -136355
