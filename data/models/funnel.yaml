template: mediated_mmm
description: A simulated business whose media also works through site visits, counted every other week.

sources:
  - file: raw/funnel.csv
    date: date
    kpi: kpi
    spend: {tv: spend_tv, search: spend_search, social: spend_social}
    controls: {price: control_price}
    mediators: [visits]
