"""The demo project: a simulated retailer's files, laid out as its platforms would download them."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import ndimage

from mmm_pipeline.arrays import Floats
from mmm_pipeline.timeseries.kernels import harmonics

from .variants import funnel, lead_account, two_products
from .worlds import World, world

SEED = 11
REGIONS = (
    "Ashby",
    "Brayford",
    "Carden",
    "Dunmere",
    "Eastholm",
    "Farley",
    "Glenrock",
    "Harwick",
    "Ivydale",
    "Kestrel",
)
DARK_REGIONS, DARK_WEEKS, COOLDOWN_WEEKS = [2, 4, 7], slice(113, 121), 6
TV, SOCIAL, STUDY_WEEKS = 0, 2, slice(60, 68)
YEARLY_GROWTH = 0.3
PEAK_SEASON = {-2: 1.05, -1: 1.12, 0: 1.7, 1: 1.4, 2: 1.3, 3: 1.25, 4: 0.95, 5: 0.9}
"""Demand against a usual week's, by weeks after that of Black Friday."""
WEEKDAY_SHARES = np.array([0.13, 0.125, 0.13, 0.14, 0.16, 0.18, 0.135])
README = """\
# Demo project

Everything here is simulated: `mmm init --demo` writes it, and no real business is behind it.
The files in `raw/` are laid out like downloads from ad platforms.

| Model | Template | What it shows |
|---|---|---|
| `main` | `mmm` | A growing retailer with a peak season: ten regions, four channels, a belief and two lift tests |
| `tv_test` | `geo_lift` | The test in which TV went dark in three regions |
| `funnel` | `mediated_mmm` | Site visits between spend and sales |
| `products` | `multi_kpi_mmm` | Two product lines |
| `bid_change` | `campaign_impact` | A change in bidding that cut the cost per lead by 4 |

The true ROI behind `main` is {truth}.
Its weekly schedule, `refresh_main`, is paused: switch it on under Automation in `mmm ui`.
"""


@dataclass(frozen=True)
class _GrowingWorld(World):
    growth: Floats
    """The business's size by week. Twice the size takes twice the spend, for twice the effect."""

    def contributions(self, spend: Floats | None = None) -> Floats:
        spend = self.spend if spend is None else spend
        return self.growth * super().contributions(spend / self.growth)


def _retailer() -> World:
    """The shop as it would have been without its tests."""
    steady = world(SEED, weeks=130, geos=len(REGIONS), noise=0.01)
    years = (steady.weeks - steady.weeks.mean()).days.to_numpy() / 365.25
    growth, peak = (1 + YEARLY_GROWTH) ** years, np.ones(len(years))
    fridays = steady.weeks + pd.Timedelta(days=4)
    for black_friday in np.flatnonzero((fridays.month == 11) & fridays.day.isin(range(23, 30))):
        peak[black_friday + np.array(list(PEAK_SEASON))] = list(PEAK_SEASON.values())
    # Media is mostly planned nationally, so the regions move together, as a geo test needs.
    shares = steady.spend.sum(axis=2, keepdims=True) / steady.spend.sum(axis=(1, 2), keepdims=True)
    spend = 0.7 * shares * steady.spend.sum(axis=1, keepdims=True) + 0.3 * steady.spend
    spend[TV, :, DARK_WEEKS] = 1.5 * spend[TV].mean(axis=1, keepdims=True)
    spend, rest = spend * growth * np.sqrt(peak), _without_drift(steady) * growth * peak
    return _GrowingWorld(steady.weeks, REGIONS, steady.channels, spend, steady.price, rest, growth)


def _without_drift(business: World) -> Floats:
    """Its KPI without media, less the slow national swings that no trend or season accounts for."""
    waves, logs = harmonics(business.weeks, np.arange(1, 3)), np.log(business.rest.sum(axis=0))
    known = np.vstack(
        [np.ones(len(logs)), np.arange(len(logs)), business.price.mean(axis=0), waves]
    ).T
    swings = logs - known @ np.linalg.lstsq(known, logs)[0]
    return business.rest * np.exp(-ndimage.gaussian_filter1d(swings, 3))


def _without(business: World, channel: int, geos: list[int] | slice, weeks: slice) -> World:
    spend = business.spend.copy()
    spend[channel, geos, weeks] = 0
    return replace(business, spend=spend)


def demo_files() -> dict[str, str]:
    """Each file's text, by its path in the data folder."""
    usual = _retailer()
    shop = _without(usual, TV, DARK_REGIONS, DARK_WEEKS)
    study = _without(shop, SOCIAL, slice(None), STUDY_WEEKS)
    lost = (study.kpi - shop.kpi)[:, STUDY_WEEKS].sum()
    rng, table, se = np.random.default_rng(SEED), shop.frame(), round(-0.2 * lost, -3)
    blanks = {
        "regions": ", ".join(REGIONS[g] for g in DARK_REGIONS),
        "start": shop.weeks[DARK_WEEKS.start].date(),
        "end": (shop.weeks[DARK_WEEKS.stop] - pd.Timedelta(days=1)).date(),
        "cooldown": 7 * COOLDOWN_WEEKS,
        "spend_delta": round((shop.spend - usual.spend).sum()),
        "study_start": shop.weeks[STUDY_WEEKS.start].date(),
        "study_end": (shop.weeks[STUDY_WEEKS.stop] - pd.Timedelta(days=1)).date(),
        "study_spend": round((study.spend - shop.spend).sum()),
        "study_kpi": int(round(lost + se * rng.standard_normal(), -3)),
        "study_se": int(se),
    }
    models = {
        f"models/{file.name}": file.read_text("utf-8") % blanks
        for file in sorted(Path(__file__).with_name("demo_models").glob("*.yaml"))
    }
    leads = lead_account(SEED).set_axis(["Day", "Cost", "Conversions"], axis=1)
    return models | {
        "README.md": README.format(
            truth=", ".join(f"{name} {roi:.2f}" for name, roi in shop.roi.items())
        ),
        "raw/shop_sales.csv": _shop(table, rng),
        "raw/google_ads.csv": _google_ads(table),
        "raw/meta_ads.csv": _meta(table),
        "raw/tv_plan.csv": _tv_plan(table),
        "raw/prices.csv": _csv(
            table[["date", "geo", "control_price"]].set_axis(["Week", "Region", "Price"], axis=1)
        ),
        "raw/funnel.csv": _csv(funnel(SEED, every=2)[0]),
        "raw/products.csv": _csv(two_products(SEED)[0]),
        "raw/lead_campaign.csv": _csv(leads),
    }


def _csv(table: pd.DataFrame, **options: str) -> str:
    return table.to_csv(index=False, float_format="%.2f", lineterminator="\n", **options)


def _shop(table: pd.DataFrame, rng: np.random.Generator) -> str:
    days = table.loc[table.index.repeat(7)]
    shares = WEEKDAY_SHARES * rng.lognormal(0, 0.04, (len(table), 7))
    columns = {
        "Day": days["date"] + pd.to_timedelta(np.tile(np.arange(7), len(table)), "D"),
        "Billing region": days["geo"],
        "Net sales": days["kpi"] * (shares / shares.sum(axis=1, keepdims=True)).ravel(),
    }
    return _csv(pd.DataFrame(columns).sort_values(["Day", "Billing region"]))


def _google_ads(table: pd.DataFrame) -> str:
    """Title lines, campaigns to map, thousands separators, no rows without spend, and a total."""
    campaigns = {
        "Search - Brand": 0.3 * table["spend_search"],
        "Search - Generic": 0.7 * table["spend_search"],
    }
    campaigns["Display - Prospecting"] = table["spend_display"]
    rows = pd.concat(
        pd.DataFrame(
            {
                "Week": table["date"].dt.date,
                "Campaign": name,
                "Region": table["geo"],
                "Cost": cost.round(2),
            }
        )
        for name, cost in campaigns.items()
    )
    rows = rows[rows["Cost"] > 0].sort_values(["Week", "Campaign", "Region"])
    total = pd.DataFrame(
        [{"Week": "Total: Account", "Campaign": " --", "Region": " --", "Cost": rows["Cost"].sum()}]
    )
    rows = pd.concat([rows, total]).assign(**{"Currency code": "EUR"})
    rows["Cost"] = rows["Cost"].map("{:,.2f}".format)
    first, last = table["date"].min(), table["date"].max() + pd.Timedelta(days=6)
    dates = " - ".join(f"{day:%B} {day.day}, {day.year}" for day in (first, last))
    return f'Campaign report (simulated)\n"{dates}"\n{_csv(rows)}'


def _meta(table: pd.DataFrame) -> str:
    """Ranges of dates, newest first, under a summary row."""
    columns = {
        "Reporting starts": table["date"],
        "Reporting ends": table["date"] + pd.Timedelta(days=6),
        "Campaign name": "Always on",
        "Region": table["geo"].str.upper(),
        "Amount spent (EUR)": table["spend_social"].round(2),
    }
    rows = pd.DataFrame(columns).sort_values(
        ["Reporting starts", "Region"], ascending=[False, True]
    )
    whole = [rows.iloc[-1, 0], rows.iloc[0, 1], "", "", rows["Amount spent (EUR)"].sum()]
    return _csv(pd.concat([pd.DataFrame([whole], columns=rows.columns), rows]))


def _tv_plan(table: pd.DataFrame) -> str:
    """An agency's sheet as a European spreadsheet saves it."""
    rows = table[["date", "geo", "spend_tv"]].set_axis(
        ["Week commencing", "Region", "Net cost"], axis=1
    )
    return "TV bookings (simulated);;\n;;\n" + _csv(
        rows, sep=";", decimal=",", date_format="%d.%m.%Y"
    )
