"""The default priors. They are in the model's own units, so they suit a business of any size."""

from dataclasses import dataclass

type Pair = tuple[float, float]


@dataclass(frozen=True)
class Priors:
    """Log-normals are given as (median, sd of the log), gammas as (shape, rate), betas as (a, b)."""

    decay: Pair = (1.3, 2.5)
    """Beta: the share of the effect that is left after a week."""
    delay: Pair = (1.0, 1.3)
    """Gamma: how far the peak of the effect moves from the week of the spend."""
    shared_delay: float = 0.8
    """The sd of a log factor that all channels share on delay."""
    half_saturation: Pair = (0.5, 0.6)
    """Log-normal: the exposure that gives half the greatest effect, relative to a busy week."""
    shared_half: float = 0.45
    """The sd of a log factor that all channels share on half-saturation."""
    steepness: Pair = (20.0, 19.0)
    """Gamma: the Hill slope less 0.1, before the factor that all channels share."""
    shared_steepness: Pair = (0.66, 0.38)
    """Log-normal: 0.75 plus the log of the factor that all channels share on steepness."""
    media_share: Pair = (0.2, 1.1)
    """Log-normal: media's share of the KPI if every channel had the typical ROI."""
    money_roi: Pair = (2.0, 0.7)
    """The same for the typical ROI, where the KPI has a value in money. Its tails are heavy."""
    roi_spread: Pair = (0.65, 0.45)
    """Log-normal: the sd of log ROI between channels."""
    idle_chance: float = 0.12
    """The chance that a channel without a belief does next to nothing."""
    campaign_spread: float = 0.4
    """The sd of log ROI between a channel's campaigns."""
    organic_share: Pair = (0.02, 1.2)
    """Log-normal: an organic channel's share of the KPI."""
    geo_spread: Pair = (0.25, 0.6)
    """Log-normal: the sd of a channel's log effect, and log half-saturation, between geos."""
    outcome_spread: Pair = (0.8, 0.4)
    """The same for the effect between the results of a multi-KPI model."""
    inflation: float = 0.7
    """The mean of an exponential: by how much, in logs, demand inflates a suspect channel's effect."""
    least_suspicion: float = 0.15
    """That of any channel that is always on, unless the spec clears it. Full suspicion is 1."""
    structural_error: float = 0.18
    """The sd of the log factor between a channel's causal effect and what the KPI can show of it."""
    untimed_error: float = 0.25
    """What is added to that, in squares, for a channel whose spend is known only by month."""
    step: float = 0.7
    """The sd of the step in a channel's log effect on a day of `changes_on`."""
    drift: float = 0.15
    """The sd of a quarter's change in the log effect of a channel that `drifts`."""
    frequency_half: float = 0.7
    """The sd of the log frequency that gives half the most effect on a person, around the usual one."""
    frequency_slope: Pair = (1.8, 0.5)
    """Log-normal: the slope of that Hill curve."""
    size_power: Pair = (1.5, 1.0)
    """Beta: how far saturation and effect move with the business's size."""
    demand_power: Pair = (1.0, 1.0)
    """Beta: how far media's effect moves with the week's demand."""
    box_cox: Pair = (1.0, 1.0)
    """Beta: the baseline's Box-Cox power. Near 0 its swings grow with it, and at 1 they do not."""
    steady_share: Pair = (1.0, 2.0)
    """Beta: the part of the baseline that moves with demand only as much as media does."""
    baseline_share: Pair = (0.75, 0.4)
    """Normal: the share of the KPI that needs no media."""
    noise: Pair = (0.3, 1.5)
    """Log-normal: the noise relative to the KPI's sd."""
    wander: float = 0.4
    """The mean of an exponential: the sd of each of the baseline's kernels, relative to the KPI's."""
    control: float = 1.0
    """The sd of a control's effect, in KPI sds per sd of the control."""

    # These move a prior whether it is a default or was stated. Sensitivity analysis sets them.
    memory_shift: float = 0.0
    """Added to the log odds of the mean of each channel's decay."""
    effect_shift: float = 0.0
    """Added to each channel's log ROI, in standard deviations of its prior."""
    baseline_shift: float = 0.0
    """Added to the baseline's share, in standard deviations of its prior."""
