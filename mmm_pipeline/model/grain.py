"""The periods in which the KPI counts as observed: its weeks or its months, less those left out."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.spec.model import LeftOut


def share_of_weeks(weeks: pd.DatetimeIndex, start: date, end: date) -> Floats:
    """The part of each week that lies from `start` to `end`, both included."""
    first, stop = ((pd.Timestamp(day) - weeks).days.to_numpy() for day in (start, end))
    return (np.clip(stop + 1, 0, 7) - np.clip(first, 0, 7)) / 7


def left_out_weeks(weeks: pd.DatetimeIndex, leave_out: Sequence[LeftOut]) -> Floats:
    """Whether each week touches dates that the spec leaves out."""
    return (
        sum((share_of_weeks(weeks, own.start, own.end) for own in leave_out), np.zeros(len(weeks)))
        > 0
    )


def observe(
    kpi: Floats, weeks: pd.DatetimeIndex, spans: Sequence[tuple[date, date]], left_out: Floats
) -> tuple[Floats, Floats, Floats]:
    """`MixData`'s `kpi`, `periods` and `observed`, from the panel's series × weeks.

    `spans` are the first and last days of the periods that the panel spread evenly over their days.
    A week that no span touches is a period of its own.
    """
    shares = np.reshape([share_of_weeks(weeks, *span) for span in spans], (len(spans), len(weeks)))
    days = np.array([(end - start).days + 1 for start, end in spans])
    alone = np.eye(len(weeks))[~shares.any(axis=0)]
    whole = np.r_[np.isclose(7 * shares.sum(axis=1), days), np.ones(len(alone), bool)]
    shares = np.vstack([shares, alone])

    # A week that straddles two months mixes their rates, and the weeks inside each tell them apart.
    known = ~left_out & ~np.isnan(kpi).any(axis=0)
    rates = np.linalg.lstsq(shares[:, known].T, kpi[:, known].T)[0].T if spans else kpi
    kept = np.flatnonzero(whole & ~shares[:, ~known].any(axis=1))
    kept = kept[shares[kept].argmax(axis=1).argsort()]
    index = np.arange(len(weeks))
    filled = (
        np.array([np.interp(index, index[known], own[known]) for own in kpi])
        if known.any()
        else kpi
    )
    return filled, shares[kept] / shares[kept].sum(axis=1, keepdims=True), rates[:, kept]
