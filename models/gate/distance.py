"""Refuse features that lie far outside the training set's, where a classifier could only extrapolate.

The gate is blind to scale and background. A recipe that does not remove them fully is not.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ramanlive.arrays import Bools, Floats
from ramanlive.kernels import kernel
from ramanlive.kernels.rowwise import dot
from ramanlive.reasons import Reason

MARGIN, MIN_MARGIN = 2.5, 1.4
# Features about their own length away from the mean have little left in common with it.
RADIUS_OF_LENGTH = (0.5, 1.0)

OUT_OF_REACH = Reason(
    "unfamiliar",
    "The spectrum's background or intensity is far from any that the model was trained on. "
    "Check the exposure, or let the fluorescence bleach.",
)


@dataclass(frozen=True, eq=False)
class FeatureDistance:
    """Per recipe: the mean features (recipes, g), the greatest distance from them, and the least length."""

    means: Floats
    radii: Floats
    least_lengths: Floats

    @classmethod
    def fit(cls, features: Sequence[Floats], rows: Bools) -> Self:
        means, radii, least_lengths = [], [], []
        for table in features:
            mean = table.mean(axis=0, where=rows[:, None])
            squares = np.einsum("ij,ij->i", table, table)[rows]
            distances = np.sqrt(np.abs(squares - 2 * (table @ mean)[rows] + mean @ mean))
            lengths, usual = np.sqrt(squares), np.quantile(distances, 0.975)
            means.append(mean)
            floor, ceiling = np.median(lengths) * np.array(RADIUS_OF_LENGTH)
            radii.append(np.clip(MARGIN * usual, floor, max(ceiling, MIN_MARGIN * usual)))
            least_lengths.append(np.quantile(lengths, 0.025) / MARGIN)
        return cls(np.array(means), np.array(radii), np.array(least_lengths))

    def has_valid_shapes(self, recipes: int, points: int) -> bool:
        shapes = (self.means.shape, self.radii.shape, self.least_lengths.shape)
        return self.means.dtype == np.float64 and shapes == ((recipes, points), (recipes,), (recipes,))

    def accepts(self, features: Sequence[Floats]) -> Bools:
        inside = np.ones(len(features[0]), dtype=bool)
        for recipe, table in enumerate(features):
            _strike_out(table, self.means[recipe], self.radii[recipe], self.least_lengths[recipe], inside)
        return inside


@kernel
def _strike_out(table: Floats, mean: Floats, radius: float, least_length: float, inside: Bools) -> None:
    mean_squared = dot(mean, mean)
    for i in range(len(table)):
        squared = dot(table[i], table[i])
        if not (squared - 2 * dot(table[i], mean) + mean_squared <= radius**2 and squared >= least_length**2):
            inside[i] = False
