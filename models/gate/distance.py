"""Refuse features that lie far outside the training set's, where a classifier could only extrapolate.

The band shape is blind to scale and background. A recipe that does not remove them fully is not.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ramanlive.arrays import Bools, Floats
from ramanlive.kernels import kernel
from ramanlive.kernels.rowwise import dot
from ramanlive.models.gate import margins
from ramanlive.reasons import Reason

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
            lengths, usual = np.sqrt(squares), np.quantile(distances, margins.HIGH)
            means.append(mean)
            floor, ceiling = np.median(lengths) * np.array(margins.DISTANCE_OF_LENGTH)
            ceiling = max(ceiling, margins.MIN_DISTANCE_MARGIN * usual)
            radii.append(np.clip(margins.DISTANCE_MARGIN * usual, floor, ceiling))
            least_lengths.append(np.quantile(lengths, 1 - margins.HIGH) / margins.DISTANCE_MARGIN)
        return cls(np.array(means), np.array(radii), np.array(least_lengths))

    def has_valid_shapes(self, recipes: int, points: int) -> bool:
        shapes = (self.means.shape, self.radii.shape, self.least_lengths.shape)
        return self.means.dtype == np.float64 and shapes == ((recipes, points), (recipes,), (recipes,))

    def measure(self, features: Sequence[Floats]) -> Floats:
        """Past 1, a row is too far or too short under some recipe."""
        worst = np.zeros(len(features[0]))
        for recipe, table in enumerate(features):
            _raise_to_distance(
                table, self.means[recipe], self.radii[recipe], self.least_lengths[recipe], worst
            )
        return worst


@kernel
def _raise_to_distance(
    table: Floats, mean: Floats, radius: float, least_length: float, worst: Floats
) -> None:
    mean_squared = dot(mean, mean)
    for i in range(len(table)):
        squared = dot(table[i], table[i])
        far = np.sqrt(abs(squared - 2 * dot(table[i], mean) + mean_squared)) / radius
        worst[i] = max(worst[i], far, least_length / np.sqrt(squared)) if np.isfinite(far) else np.inf
