"""Principal components, through whichever side of the data matrix is smaller."""

import numpy as np

from ramanlive.arrays import Floats

EXACT_UP_TO = 1200


def principal_axes(centred: Floats, most: int) -> tuple[Floats, Floats]:
    """Mean squared scores (a,) and unit axes (a, p), largest first. Axes without variance are left out."""
    squares, vectors = _decompose(centred, max(most, 1))
    axes = vectors.T
    if len(centred) < centred.shape[1]:
        axes = axes @ centred / np.sqrt(squares)[:, None]
    # LAPACK's choice of sign is arbitrary.
    signs = np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])
    return squares / len(centred), np.ascontiguousarray(axes * signs[:, None])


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
    squares, vectors = _decompose(centred, len(centred))
    scores = vectors * np.sqrt(squares) if len(centred) < centred.shape[1] else centred @ vectors
    return squares, np.ascontiguousarray(scores)


def _decompose(centred: Floats, most: int) -> tuple[Floats, Floats]:
    products = centred @ centred.T if len(centred) < centred.shape[1] else centred.T @ centred
    if len(products) >= max(500, 6 * most) and products.any():
        from scipy.sparse.linalg import eigsh

        # For some of the axes of a large matrix, Lanczos iteration is as exact and several times faster.
        squares, vectors = eigsh(products, most, v0=np.random.default_rng(0).normal(size=len(products)))
    else:
        squares, vectors = np.linalg.eigh(products)
    largest = np.argsort(squares)[::-1][:most]
    real = largest[squares[largest] > max(1e-13 * squares.max(), 0)]
    return squares[real], vectors[:, real]
