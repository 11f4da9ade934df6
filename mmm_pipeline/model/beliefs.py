"""Beliefs in business units, translated into priors in closed form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf, log
from statistics import NormalDist

from mmm_pipeline.errors import InputError, suggest
from mmm_pipeline.spec.calibration import BusinessPriors, RoiBelief
from mmm_pipeline.spec.sources import PanelSpec

from .data import MixData

LOG_SPREADS = (0.02, 4.0)
MIN_BASELINE_SD = 0.005
WHERE = "calibration.business_priors"

type Campaigns = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Stated:
    """A range, and the normal prior made from it: on log ROI, or on the baseline's share."""

    low: float
    high: float
    credibility: float
    mu: float
    sigma: float
    coverage: float
    """The prior's mass inside the range."""
    source: str


@dataclass(frozen=True)
class Beliefs:
    roi: dict[str, Stated] = field(default_factory=dict)
    baseline: Stated | None = None
    issues: tuple[str, ...] = ()
    """What the translation had to change or doubts, in plain words."""

    def __bool__(self) -> bool:
        return bool(self.roi or self.baseline)

    def on(self, whole: MixData, part: MixData, campaigns: Campaigns) -> "Beliefs":
        """The beliefs for part of the data, where a share of the KPI means another ROI."""

        def per_spend(data: MixData, name: str) -> float:
            return data.kpi.sum() / spend_by_name(data, campaigns)[name]

        spend = spend_by_name(part, campaigns)
        roi = {name: stated for name, stated in self.roi.items() if spend.get(name)}
        for name, stated in roi.items():
            if stated.source == "contribution_share":
                shift = log(per_spend(part, name) / per_spend(whole, name))
                roi[name] = replace(stated, mu=stated.mu + shift)
        return replace(self, roi=roi)


def spend_by_name(data: MixData, campaigns: Campaigns) -> dict[str, float]:
    """The spend of each channel. That of one with campaigns is theirs together."""
    own = dict(zip(data.channels, data.channel_spend, strict=True))
    return own | {
        name: sum(own.get(part, 0) for part in parts) for name, parts in campaigns.items()
    }


class UnusableBeliefs(InputError):
    def __init__(self, problems: list[str]) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


def central_normal(low: float, high: float, credibility: float) -> NormalDist:
    """The normal whose central `credibility` interval is [low, high]."""
    z = NormalDist().inv_cdf((1 + credibility) / 2)
    return NormalDist((low + high) / 2, (high - low) / (2 * z))


def exchange_rate(currency: str | None, panel: PanelSpec, where: str) -> float:
    """What one unit of `currency` is worth in the panel's."""
    if not currency or currency.upper() == panel.currency:
        return 1.0
    if currency.upper() not in panel.rates:
        raise InputError(
            f"{where}: give `panel.currency`, and a rate for {currency} in `panel.rates`."
        )
    return panel.rates[currency.upper()]


def translate(
    priors: BusinessPriors, data: MixData, panel: PanelSpec, campaigns: Campaigns
) -> Beliefs:
    """The priors for the stated beliefs. Raises UnusableBeliefs with every problem at once."""
    spend, kpi = spend_by_name(data, campaigns), data.kpi.sum()
    inside = {part for parts in campaigns.values() for part in parts}
    channels = [name for name in spend if name in campaigns or name not in inside]
    issues: list[str] = []
    problems: list[str] = []
    roi = {}
    stated: dict[str, RoiBelief] = {}
    if priors.roi_default:
        stated = {name: priors.roi_default for name in channels if spend[name]}
    for name, belief in (stated | priors.channels).items():
        where = f"{WHERE}.channels.{name}"
        if name not in spend:
            problems.append(f"{where}: there is no such channel. {suggest(name, spend)}")
        elif not spend[name]:
            problems.append(f"{where}: {name} has no spend, so no ROI or share can be set for it.")
        else:
            if belief.roi:
                factor, bounds = 1 / exchange_rate(belief.currency, panel, where), belief.roi
                source = "roi" if name in priors.channels else "roi_default"
            else:
                factor, bounds = (
                    kpi / spend[name],
                    priors.channels[name].contribution_share or (0, 1),
                )
                source = "contribution_share"
            low, high = (float(factor * bound) for bound in bounds)
            roi[name] = _roi_prior(name, low, high, belief.credibility, source, issues)

    baseline = None
    if priors.baseline_share:
        low, high = priors.baseline_share.share
        normal = central_normal(low, high, priors.baseline_share.credibility)
        if normal.stdev < MIN_BASELINE_SD:
            normal = NormalDist(normal.mean, MIN_BASELINE_SD)
            issues.append(
                "The baseline is already less certain than the range given for its share, so the "
                f"prior keeps a spread of {MIN_BASELINE_SD:.1%} of the KPI. Widen the range."
            )
        mass = normal.cdf(high) - normal.cdf(low)
        credibility = priors.baseline_share.credibility
        baseline = Stated(low, high, credibility, normal.mean, normal.stdev, mass, "baseline_share")

    shares = {
        n: (s.low * spend[n] / kpi, s.high * spend[n] / kpi)
        for n, s in roi.items()
        if n in channels
    }
    least = sum(low for low, _ in shares.values()) + (baseline.low if baseline else 0)
    most = sum(high for _, high in shares.values()) + (baseline.high if baseline else inf)
    if least > 1 or (most < 1 and len(shares) == len(channels)):
        total = f"at least {least:.0%}" if least > 1 else f"at most {most:.0%}"
        problems.append(
            f"{WHERE}: the shares cannot add up. Together the ranges claim {total} of the KPI. "
            "Check that ROI is in KPI units per unit of spend, and widen a range."
        )
    if problems:
        raise UnusableBeliefs(problems)
    return Beliefs(roi, baseline, tuple(issues))


def _roi_prior(
    name: str, low: float, high: float, credibility: float, source: str, issues: list[str]
) -> Stated:
    if low == 0:
        low = high / 20
        issues.append(f"{name}: a range cannot start at 0, so it starts at a twentieth of its top.")
    normal = central_normal(log(low), log(high), credibility)
    spread = min(max(normal.stdev, LOG_SPREADS[0]), LOG_SPREADS[1])
    if spread != normal.stdev:
        fault, change = ("narrow", "widened") if spread > normal.stdev else ("wide", "narrowed")
        issues.append(f"{name}: the range is too {fault} for a useful prior, and was {change}.")
        normal = NormalDist(normal.mean, spread)
    mass = normal.cdf(log(high)) - normal.cdf(log(low))
    return Stated(low, high, credibility, normal.mean, spread, mass, source)
