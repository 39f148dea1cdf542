"""Arithmetic whose result for a row is the same to the last bit, alone or in any batch.

BLAS picks its order of summation from the matrix shape, so prediction never uses `@`.
"""

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.kernels import kernel
from ramanlive.kernels.rowwise import dot


@kernel
def affine(rows: Floats, weights: Floats, offset: Floats) -> Floats:
    """`rows @ weights.T + offset`, for C-contiguous (n, p), (k, p) and (k,)."""
    result = np.empty((len(rows), len(offset)))
    for i in range(len(rows)):
        for k in range(len(offset)):
            result[i, k] = dot(rows[i], weights[k]) + offset[k]
    return result


@kernel
def softmax(scores: Floats) -> Floats:
    """Probabilities from (n, k) log-probabilities that are known up to a constant per row."""
    count, classes = scores.shape
    result = np.empty((count, classes))
    for i in range(count):
        top = scores[i, 0]
        for k in range(1, classes):
            top = max(top, scores[i, k])
        total = 0.0
        for k in range(classes):
            result[i, k] = np.exp(scores[i, k] - top)
            total += result[i, k]
        for k in range(classes):
            result[i, k] /= total
    return result
