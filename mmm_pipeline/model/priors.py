"""The default priors. They need no currency, because KPI and exposure are scaled first."""

from dataclasses import dataclass
from math import log

from mmm_pipeline.spec.model import Response

type Pair = tuple[float, float]

MEMORY: dict[str, Pair] = {"brand": (5, 2), "direct_response": (3, 7), "unknown": (1, 3)}
FIXED_FORMS: dict[str, tuple[Pair, Pair]] = {
    "delayed": ((2.0, 1.5), (1.2, 0.8)),
    "weibull": ((1.5, 1.5), (4.0, 3.0)),
}
HALF_LIFE_LOG_SD = 0.3


@dataclass(frozen=True)
class Priors:
    """Log-normals are given as (median, sd of the log), and gammas as (shape, rate)."""

    decay: Pair = (1.3, 2.5)
    """Beta: the share of the effect that is left after a week."""
    delay: Pair = (1.0, 1.3)
    """Gamma: how far the peak of the effect moves from the week of the spend."""
    half: Pair = (0.5, 0.6)
    """Log-normal: half-saturation, relative to a busy week."""
    steepness: Pair = (20.0, 19.0)
    """Gamma: the Hill slope less 0.1."""
    shared_delay: float = 0.8
    """The sd of a log factor that all channels share on delay."""
    shared_steepness: Pair = (0.12, 0.4)
    """The same on steepness, below 1 and above it. Flat curves claim large effects at little spend."""
    media_share: Pair = (0.2, 1.1)
    """Log-normal: the media's share of the KPI if every channel had the typical ROI."""
    spread: Pair = (0.5, 0.65)
    """Log-normal: the sd of log ROI between channels."""
    organic_share: Pair = (0.02, 1.2)
    """Log-normal: an organic channel's share of the KPI."""
    geo_spread: Pair = (0.25, 0.6)
    """Log-normal: the sd of a channel's log size, and log half-saturation, between geos."""
    outcome_spread: Pair = (0.8, 0.4)
    """The same between the results of a multi-KPI model."""
    intercept: Pair = (0.75, 0.4)
    """Normal: the baseline's share of the KPI."""
    noise: Pair = (0.3, 1.5)
    """Log-normal: the noise relative to the KPI's sd."""
    wander: float = 0.35
    """The mean of an exponential: the wander's sd relative to the KPI's sd."""
    control: float = 1.0
    """The sd of a control's effect, in KPI sds per sd of the control."""

    def carryover(self, response: Response) -> tuple[Pair, Pair]:
        """A channel's priors for decay and delay."""
        decay, delay = FIXED_FORMS.get(response.carryover or "", (self.decay, self.delay))
        if response.half_life:
            # A delayed effect falls with the square of the time since its peak.
            power = 2 if response.carryover == "delayed" else 1
            mean = min(max(0.5 ** (response.half_life**-power), 0.01), 0.995)
            sd = mean * log(mean) * HALF_LIFE_LOG_SD * power
            strength = mean * (1 - mean) / sd**2 - 1
            decay = mean * strength, (1 - mean) * strength
        return MEMORY.get(response.memory or "", decay), delay
