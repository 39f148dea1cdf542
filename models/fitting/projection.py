"""Principal component scores on a common scale, so that a kind's settings mean the same for any data."""

from typing import NamedTuple

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.models.fitting.training_set import TrainingSet

# Whitening stops short by this share of the mean variance, or the weakest components would be loud noise.
WHITENING_FLOOR = 0.3


class Projection(NamedTuple):
    """Scores are `features @ axes.T + offset`."""

    axes: Floats
    offset: Floats

    def apply(self, features: Floats) -> Floats:
        scores = features @ self.axes.T
        scores += self.offset
        return scores

    def then(self, weights: Floats, offset: Floats) -> tuple[Floats, Floats]:
        """The weights and offset on features that equal these on scores."""
        return weights @ self.axes, weights @ self.offset + offset


def principal_projection(samples: TrainingSet, components: int, *, whiten: bool = False) -> Projection:
    """Centred scores with a mean variance of 1."""
    variances, axes = samples.principal(components)
    if not len(axes):
        return Projection(np.zeros((1, samples.features.shape[1])), np.zeros(1))
    divisors = variances + WHITENING_FLOOR * variances.mean() if whiten else np.ones(len(axes))
    axes = axes / np.sqrt(divisors * np.mean(variances / divisors))[:, None]
    return Projection(axes, -axes @ samples.features.mean(axis=0))


def projection_fits(axes: Floats, offset: Floats, feature_count: int) -> bool:
    """Whether arrays read from a file are a projection of this many features."""
    return (
        offset.ndim == 1
        and axes.shape == (len(offset), feature_count)
        and len(offset) <= feature_count
        and axes.dtype == offset.dtype == np.float64
    )
