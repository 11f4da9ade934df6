"""The posterior's mode, and coordinates in which the posterior around it is easy to sample."""

import numpy as np
from scipy import linalg, optimize, sparse

from mmm_pipeline.arrays import Floats

from .compiled.density import log_density
from .compiled.layout import Constants, positions

MAX_WHITENED = 6_000
STEP, FLATTEST, NEGLIGIBLE = 1e-5, 0.3, 0.02


def _spreads(constants: Constants) -> Floats:
    """The spreads between groups, which stay put in a search: their joint mode is at zero."""
    at = positions(constants)
    return np.r_[at.pool[1], at.geo_spread]


def climb(
    constants: Constants, start: Floats, steps: int, matrix: sparse.csr_array | None = None
) -> tuple[Floats, float]:
    """The highest point reached and its log density, moving along the columns of `matrix`."""
    held = _spreads(constants)
    back = None if matrix is None else matrix.T.tocsr()

    def place(move: Floats) -> Floats:
        return start + (move if matrix is None else matrix @ move)

    def downhill(move: Floats) -> tuple[float, Floats]:
        gradient = np.empty(len(move))
        height = log_density(place(move), constants, gradient)
        gradient[held] = 0
        if not np.isfinite(height + gradient.sum()):
            return 1e30, 0 * move
        return -height, -(gradient if back is None else back @ gradient)

    options = {"maxiter": steps, "ftol": 1e-9, "maxcor": 20}
    found = optimize.minimize(downhill, 0 * start, jac=True, method="L-BFGS-B", options=options)
    return place(found.x), -found.fun


def whitening(constants: Constants, start: Floats) -> tuple[Floats, sparse.csr_array]:
    """The mode, and a matrix that makes the posterior around it nearly a standard normal."""
    if len(start) > MAX_WHITENED:
        return start, 0.1 * sparse.eye_array(len(start), format="csr")
    point, height = climb(constants, start, 300)
    for _ in range(5):
        matrix = _inverse_root(constants, point)
        point, higher = climb(constants, point, 500, matrix)
        if higher - height < 3:
            break
        height = higher
    return point, matrix


def _inverse_root(constants: Constants, point: Floats) -> sparse.csr_array:
    """The inverse Cholesky factor of the curvature.

    With each geo's own parameters first it is almost sparse, so dropping its small entries makes
    it far cheaper than a dense mass matrix.
    """
    size, held = len(point), _spreads(constants)
    gradients = np.empty((size + 1, size))
    for i, gradient in enumerate(gradients):
        log_density(point + STEP * (np.arange(size) == i), constants, gradient)
    curvature = (gradients[-1] - gradients[:-1]) / STEP
    own = np.abs(curvature[held, held])
    curvature[held], curvature[:, held] = 0, 0
    curvature[held, held] = own
    values, vectors = linalg.eigh((curvature + curvature.T)[::-1, ::-1] / 2, driver="evd")
    upper = linalg.cholesky((vectors * np.abs(values).clip(FLATTEST)) @ vectors.T)
    matrix = linalg.solve_triangular(upper, np.eye(size))[::-1, ::-1]
    small = np.abs(matrix) < NEGLIGIBLE * np.diag(matrix)[:, None]
    return sparse.csr_array(np.where(small, 0, matrix))
