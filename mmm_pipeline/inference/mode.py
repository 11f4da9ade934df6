"""The posterior's mode, and coordinates in which the posterior around it is easy to sample.

`held` lists the coordinates that stay put in a search. They are the spreads of hierarchical priors,
whose joint mode is at zero and far from where the posterior's mass lies.
"""

import numpy as np
from scipy import linalg, optimize, sparse

from mmm_pipeline.arrays import Floats
from mmm_pipeline.runtime import in_threads

from .density import Density

MAX_WHITENED = 6_000
STEP, FLATTEST, NEGLIGIBLE = 1e-5, 0.3, 0.02


def climb(
    density: Density,
    start: Floats,
    held: Floats,
    steps: int,
    matrix: sparse.csr_array | None = None,
) -> tuple[Floats, float]:
    """The highest point reached and its log density, moving along the columns of `matrix`."""
    back = None if matrix is None else matrix.T.tocsr()

    def place(move: Floats) -> Floats:
        return start + (move if matrix is None else matrix @ move)

    def downhill(move: Floats) -> tuple[float, Floats]:
        height, gradient = density.with_gradient(place(move))
        gradient[held] = 0
        if not np.isfinite(height + gradient.sum()):
            return 1e30, 0 * move
        return -height, -(gradient if back is None else back @ gradient)

    options = {"maxiter": steps, "ftol": 1e-8, "maxcor": 20}
    found = optimize.minimize(downhill, 0 * start, jac=True, method="L-BFGS-B", options=options)
    return place(found.x), -found.fun


def whitening(density: Density, start: Floats, held: Floats) -> tuple[Floats, sparse.csr_array]:
    """The mode, and a matrix that makes the posterior around it nearly a standard normal."""
    if len(start) > MAX_WHITENED:
        return start, 0.1 * sparse.eye_array(len(start), format="csr")
    point, height = climb(density, start, held, 300)
    for _ in range(5):
        matrix = _inverse_root(density, point, held)
        point, higher = climb(density, point, held, 500, matrix)
        if higher - height < 3:
            break
        height = higher
    return point, matrix


def _inverse_root(density: Density, point: Floats, held: Floats) -> sparse.csr_array:
    """The inverse Cholesky factor of the curvature.

    With each group's own parameters last it is almost sparse, so dropping its small entries makes
    it far cheaper than a dense mass matrix.
    """
    size = len(point)

    def gradient_nudged(at: int) -> Floats:
        return density.with_gradient(point + STEP * (np.arange(size) == at))[1]

    gradients = np.array(in_threads(gradient_nudged, range(size + 1)))
    curvature = (gradients[-1] - gradients[:-1]) / STEP
    own = np.abs(curvature[held, held])
    curvature[held], curvature[:, held] = 0, 0
    curvature[held, held] = own
    values, vectors = linalg.eigh((curvature + curvature.T)[::-1, ::-1] / 2, driver="evd")
    upper = linalg.cholesky((vectors * np.abs(values).clip(FLATTEST)) @ vectors.T)
    matrix = linalg.solve_triangular(upper, np.eye(size))[::-1, ::-1]
    small = np.abs(matrix) < NEGLIGIBLE * np.diag(matrix)[:, None]
    return sparse.csr_array(np.where(small, 0, matrix))
