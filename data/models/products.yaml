template: multi_kpi_mmm
description: A simulated business with two product lines.

sources:
  - file: raw/products.csv
    date: date
    kpi: [standard, premium]
    spend: {tv: spend_tv, search: spend_search, social: spend_social}
    controls: {price: control_price}

model:
  cross_effects:
    - {from: standard, to: premium}
