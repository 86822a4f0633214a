"""A kernel that is given as a matrix, and the check that the matrix is one."""

import numpy as np
from scipy.linalg import lapack
from sklearn.utils import gen_batches

from lodeflow.arrays import Floats, Ints
from lodeflow.errors import InputError
from lodeflow.svm import stored
from lodeflow.svm.space import SINGLE_ROUNDING
from lodeflow.svm.tile_kernel import Lines, Reals

ROWS_FACTORED = 1024
KRYLOV_STEPS = 12
# Relative to the largest entry. A matrix that was computed in single precision must pass.
ROUNDING_ALLOWED = 1e-5


class Table:
    """Serves the solver as a `Space` does."""

    largest_lazy, is_dear = 0, False

    def __init__(self, matrix: Floats) -> None:
        self._matrix = matrix
        self.largest = float(matrix.diagonal().max())
        self.single_error = SINGLE_ROUNDING * self.largest + 1e-30

    def block(self, rows: Ints, single: bool) -> Reals:
        return stored.block(self._matrix, rows, rows, np.float32 if single else np.float64)

    def lines(self, rows: Ints, single: bool) -> Lines:
        return Lines.whole(self.block(rows, single))

    def sums(self, picked: Ints, weights: Floats, wanted: Ints, single: bool) -> Floats:
        return stored.sums(self._matrix, picked, weights)[wanted]


def refuse_non_kernel(matrix: Floats) -> None:
    """Check Mercer's condition: the matrix is symmetric and has no negative eigenvalue.

    Factoring a large one would take far longer than the fit. So its diagonal blocks are factored,
    and the whole is searched for a direction of negative curvature.
    """
    # In a kernel, the largest entry is on the diagonal.
    slack = ROUNDING_ALLOWED * max(matrix.diagonal().max(), np.abs(matrix[0]).max(), 1e-300)
    for rows in gen_batches(len(matrix), ROWS_FACTORED):
        for columns in gen_batches(rows.stop, 128):
            if np.abs(matrix[rows, columns] - matrix[columns, rows].T).max() > slack:
                raise _not_a_kernel("is not symmetric")
        block = matrix[rows, rows].copy()
        block[np.diag_indices_from(block)] += slack * len(block) ** 0.5
        if lapack.dpotrf(block.T, overwrite_a=True, clean=False)[1]:
            raise _not_a_kernel("has a negative eigenvalue")
    if len(matrix) > ROWS_FACTORED and _least_curvature(matrix) < -slack * len(matrix) ** 0.5:
        raise _not_a_kernel("has a negative eigenvalue")


def _least_curvature(matrix: Floats) -> float:
    """Lanczos's estimate of the smallest eigenvalue, which is never below it."""
    basis, images = np.zeros((2, KRYLOV_STEPS, len(matrix)))
    vector = np.random.default_rng(0).normal(size=len(matrix))
    for step in range(KRYLOV_STEPS):
        for _ in range(2):  # once leaves a nearly dependent vector far from orthogonal
            vector = vector - basis.T @ (basis @ vector)
            vector /= np.linalg.norm(vector) or 1
        basis[step] = vector
        images[step] = vector = matrix @ vector
    return float(np.linalg.eigvalsh(basis @ images.T)[0])


def _not_a_kernel(fault: str) -> InputError:
    return InputError(
        f"The precomputed kernel matrix {fault}, so it fails Mercer's condition and is no kernel. "
        "Pass inner products or similarities such as exp(-gamma * distance**2), not distances."
    )
