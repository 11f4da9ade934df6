template: geo_lift
description: A simulated test in which TV went dark in three regions.

sources:
  - file: raw/shop_sales*.csv
    date: Day
    geo: Billing region
    kpi: Net sales

test:
  treated: [%(regions)s]
  start: %(start)s
  end: %(end)s
  cooldown_days: %(cooldown)s
  channel: tv
  spend_delta: %(spend_delta)s
