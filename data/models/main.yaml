template: mmm
description: A simulated, growing retailer with ten regions. No real business is behind these numbers.

sources:
  - file: raw/shop_sales*.csv       # A newer download replaces an older one on the same days.
    date: Day
    geo: Billing region
    kpi: Net sales
  - file: raw/google_ads*.csv
    date: Week
    geo: Region
    spend: Cost
    channels:                       # A campaign that matches no channel is an error.
      search: {Campaign: "Search*"}
      display: {Campaign: "Display*"}
  - file: raw/meta_ads*.csv
    date: Reporting starts
    geo: Region
    spend: {social: Amount spent}
  - file: raw/tv_plan.csv
    date: Week commencing
    geo: Region
    spend: {tv: Net cost}
  - file: raw/prices.csv
    date: Week
    geo: Region
    controls: {price: Price}

model:
  margin: 0.5                       # The share of sales that is profit, before the cost of media.

calibration:
  business_priors:
    channels:
      search: {roi: [1.0, 4.0], credibility: 0.8}
  lift_tests:
    - geo_lift: tv_test             # Read from the sales data by that model.
    - id: social_holdout            # A platform's own study, scaled up to all its spend.
      channel: social
      start: 2024-02-26
      end: 2024-04-21
      spend_delta: -201748
      kpi_delta: -197000
      se: 40000
      in_data: false

planning:
  scenarios:
    no_tv: {multiply: {tv: 0}}
    a_fifth_more: {multiply: {all: 1.2}}

refresh:
  cron: "0 6 * * 1"                 # Mondays at six, if a file or this spec has changed.
  timezone: Europe/Berlin
  paused: true                      # Switch it on under Automation in `mmm ui`.
