"""Principal components, through whichever side of the data matrix is smaller."""

import numpy as np

from ramanlive.arrays import Floats


def principal_axes(centred: Floats, most: int) -> tuple[Floats, Floats]:
    """Mean squared scores (a,) and unit axes (a, p), largest first. Axes without variance are left out."""
    from scipy.linalg import eigh

    count, points = centred.shape
    products = centred @ centred.T if count < points else centred.T @ centred
    size = len(products)
    wanted = (size - min(max(most, 1), size), size - 1)
    squares, vectors = eigh(products, subset_by_index=wanted, overwrite_a=True, check_finite=False)
    real = np.flatnonzero(squares > max(1e-12 * squares[-1], 0))[::-1]
    squares, axes = squares[real], vectors[:, real].T
    if count < points:
        axes = axes @ centred / np.sqrt(squares)[:, None]
    # LAPACK's choice of sign is arbitrary.
    signs = np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])
    return squares / count, np.ascontiguousarray(axes * signs[:, None])
