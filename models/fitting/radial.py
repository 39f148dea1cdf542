"""Gaussian likeness between points and centres, as one matrix product."""

import numpy as np

from ramanlive.arrays import Floats


def with_squared_lengths(points: Floats) -> Floats:
    return np.concatenate([points, np.vecdot(points, points)[:, None]], axis=1)


def comparison(centres: Floats, gamma: float) -> tuple[Floats, Floats]:
    """Weights and offsets on points with their squared lengths.

    They give -gamma times the squared distance to each centre or, with a gamma of 0, the plain product.
    """
    weights = np.column_stack([centres * (2 * gamma or 1), np.full(len(centres), -gamma)])
    return weights, -gamma * (centres * centres).sum(axis=1)


def likeness(compared: Floats, gamma: float) -> Floats:
    """The kernel's values, in place."""
    return np.exp(np.minimum(compared, 0, out=compared), out=compared) if gamma else compared


def kernel_matrix(points: Floats, centres: Floats, gamma: float) -> Floats:
    weights, offset = comparison(centres, gamma)
    compared = with_squared_lengths(points) @ weights.T
    compared += offset
    return likeness(compared, gamma)
