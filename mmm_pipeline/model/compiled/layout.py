"""The constants and parameters of the log density, laid out for compiled code.

Sizes are data, not types, so one compilation serves every model. G counts geos, C channels,
T weeks, K controls that differ by geo, F free cells, R lift rows and N lift tests.
E counts a geo's effects: one on each channel's size and, in smaller models, on its half-saturation.
"""

from typing import NamedTuple

import numpy as np

from mmm_pipeline.arrays import Floats

from .jit import inner, jit


class Constants(NamedTuple):
    """Everything that the density needs, with the KPI in units of each geo's mean."""

    exposure: Floats  # G × C × T, scaled
    controls: Floats  # G × K × T, standardised
    lift_rows: Floats  # R × 2 × T: scaled exposure, and the weight of each week's response
    kpi: Floats  # G × T, less the intercept's prior mean
    rotation: Floats  # T × T, into coordinates where the baseline is independent
    spectrum: Floats  # 2 × T: the wander's variance and the intercept's, in those coordinates
    forms: Floats  # C × 3: carry-over, saturation, maximum lag
    pooling: Floats  # C × 2: whether the ROI is pooled, and the log share of all spend
    centring: Floats  # G × E: 0 samples a geo effect as a z-score, 1 as itself
    free_cells: Floats  # F × 2: geo, week
    lift_index: Floats  # R × 3: test, geo, channel
    priors: Floats  # parameters × 4: family, two constants, unit
    lift_results: Floats  # N: measured lift, in its standard errors
    weights: Floats  # G: each geo's share of the KPI


class Parameters(NamedTuple):
    """Views into a parameter vector."""

    share: Floats  # C: contribution over the KPI's total, which is ROI × spend / KPI
    shapes: Floats  # C × 4: decay, delay, half-saturation, steepness
    family: Floats  # factors that all channels share on delay and on steepness
    pool: Floats  # mean and spread of the channels' log ROI
    noise: Floats  # G
    drift: Floats  # the wander's amplitude; with geos, also shared shocks' and shared wander's
    geo_spread: Floats  # E, with geos
    geo_effect: Floats  # G × E, with geos
    control: Floats  # G × K
    free: Floats  # F
    loading: Floats  # G or none: how strongly each series feels the shared shocks


@jit
def name_parts(vector: Floats, constants: Constants) -> Parameters:
    geos, channels, _ = constants.exposure.shape
    controls, free = constants.controls.shape[1], len(constants.free_cells)
    several, terms = int(geos > 1), constants.centring.shape[1]
    shapes = channels
    family = shapes + 4 * channels
    pool = family + 2
    noise = pool + 2
    drift = noise + geos
    spread = drift + 1 + 2 * several
    effect = spread + several * terms
    control = effect + several * geos * terms
    cells = control + geos * controls
    return Parameters(
        vector[:shapes],
        vector[shapes:family].reshape(channels, 4),
        vector[family:pool],
        vector[pool:noise],
        vector[noise:drift],
        vector[drift:spread],
        vector[spread:effect],
        vector[effect:control].reshape(several * geos, terms),
        vector[control:cells].reshape(geos, controls),
        vector[cells : cells + free],
        vector[cells + free :],
    )


def positions(constants: Constants) -> Parameters:
    """Where each parameter sits in the vector."""
    parts = name_parts(np.arange(len(constants.priors), dtype=float), constants)
    return Parameters(*(part.astype(int) for part in parts))


def pack(arrays: list[Floats]) -> Floats:
    """One flat buffer: its length, each array's start and three sizes, then the arrays."""
    header, start = [], 1 + 4 * len(arrays)
    for array in arrays:
        header += [start, *array.shape, *[1] * (3 - array.ndim)]
        start += array.size
    return np.concatenate([[start], header, *(array.ravel() for array in arrays)], dtype=float)


@inner
def field(buffer: Floats, n: int) -> Floats:
    """The nth packed array, flat."""
    start, a, b, c = buffer[1 + 4 * n : 5 + 4 * n]
    return buffer[int(start) : int(start + a * b * c)]


@inner
def _matrix(buffer: Floats, n: int) -> Floats:
    return field(buffer, n).reshape(int(buffer[2 + 4 * n]), int(buffer[3 + 4 * n]))


@inner
def _cube(buffer: Floats, n: int) -> Floats:
    a, b, c = buffer[2 + 4 * n : 5 + 4 * n]
    return field(buffer, n).reshape(int(a), int(b), int(c))


@inner
def unpack(b: Floats) -> Constants:
    return Constants(
        _cube(b, 0), _cube(b, 1), _cube(b, 2), _matrix(b, 3), _matrix(b, 4), _matrix(b, 5),
        _matrix(b, 6), _matrix(b, 7), _matrix(b, 8), _matrix(b, 9), _matrix(b, 10),
        _matrix(b, 11), field(b, 12), field(b, 13),
    )  # fmt: skip
