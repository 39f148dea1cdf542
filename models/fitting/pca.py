"""Principal components, by the cheapest exact way for the shape of the data, and without a copy of it."""

from functools import partial
from typing import Any

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.kernels import kernel
from ramanlive.kernels.rowwise import dot

EXACT_UP_TO = 1200
# Lanczos iteration reads the rows about five times for each axis. Past this, their products cost more.
MAX_SIDE_PER_AXIS = 100
ROWS_AT_ONCE = 2048


def principal_axes(rows: Floats, most: int, centre: Floats | None = None) -> tuple[Floats, Floats]:
    """Mean squared scores (a,) and unit axes (a, p) about `centre`, or else the origin, largest first.

    Axes without variance are left out.
    """
    most, centre = max(most, 1), np.zeros(rows.shape[1]) if centre is None else centre
    if min(rows.shape) > max(EXACT_UP_TO, MAX_SIDE_PER_AXIS * most):
        from scipy.sparse.linalg import LinearOperator

        times = partial(_scatter_times, np.ascontiguousarray(rows), centre)
        squares, axes = _decompose(LinearOperator((len(centre),) * 2, times, dtype=np.float64), most)
    elif len(rows) < rows.shape[1]:
        centred = rows - centre
        squares, axes = _decompose(centred @ centred.T, most)
        axes = axes @ centred / np.sqrt(squares)[:, None]
    else:
        parts = (rows[start : start + ROWS_AT_ONCE] - centre for start in range(0, len(rows), ROWS_AT_ONCE))
        squares, axes = _decompose(sum(part.T @ part for part in parts), most)
    # LAPACK's choice of sign is arbitrary.
    signs = np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])
    return squares / len(rows), np.ascontiguousarray(axes * signs[:, None])


def leading_axes(centred: Floats, most: int) -> Floats:
    """Those of `principal_axes`, or for a large matrix nearly those, in time that follows its size."""
    if min(centred.shape) <= max(EXACT_UP_TO, 2 * most):
        return principal_axes(centred, most)[1]
    from sklearn.utils.extmath import randomized_svd

    _, lengths, axes = randomized_svd(
        centred, most, n_iter=2, power_iteration_normalizer="QR", random_state=0
    )
    return np.asarray(axes[lengths > 1e-6 * lengths[0]])


def all_scores(centred: Floats) -> tuple[Floats, Floats]:
    """Sums of squares (r,) and scores (n, r) along every axis that has variance, largest first."""
    wide = len(centred) < centred.shape[1]
    squares, vectors = _decompose(centred @ centred.T if wide else centred.T @ centred, len(centred))
    scores = vectors.T * np.sqrt(squares) if wide else centred @ vectors.T
    return squares, np.ascontiguousarray(scores)


def _decompose(products: Any, most: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues of a matrix or operator, and their vectors as rows."""
    size = products.shape[0]
    if size < max(500, 6 * most):
        squares, vectors = np.linalg.eigh(products)
    elif (products @ (start := np.random.default_rng(0).normal(size=size))).any():
        from scipy.sparse.linalg import eigsh

        # For some of the axes of a large matrix, Lanczos iteration is as exact and several times faster.
        squares, vectors = eigsh(products, most, v0=start)
    else:
        return np.empty(0), np.empty((0, size))
    largest = np.argsort(squares)[::-1][:most]
    real = largest[squares[largest] > max(1e-13 * squares.max(), 0)]
    return squares[real], vectors.T[real]


@kernel
def _scatter_times(rows: Floats, centre: Floats, vector: Floats) -> Floats:
    """`(rows - centre).T @ (rows - centre) @ vector`, reading each row from memory once."""
    result, at_centre = np.zeros(len(centre)), dot(centre, vector)
    for index in range(len(rows)):
        row = rows[index]
        score = dot(row, vector) - at_centre
        for at in range(len(centre)):
            result[at] += score * (row[at] - centre[at])
    return result
