"""The gate: refuse spectra that are unlike the training set. Validation and prediction both ask it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ramanlive.arrays import Bools, Floats
from ramanlive.models.fitting.folds import Split
from ramanlive.models.gate.band_shape import BandShape
from ramanlive.models.gate.band_shape_limits import BandShapeLearner
from ramanlive.models.gate.distance import OUT_OF_REACH, FeatureDistance
from ramanlive.models.gate.residuals import ODD_IN_PLACES, Residuals
from ramanlive.reasons import Reason


@dataclass(frozen=True, eq=False)
class Gate:
    """Three checks. `resampled` holds despiked spectra on the grid, and `features` a table per recipe."""

    band_shape: BandShape
    distance: FeatureDistance
    residuals: Residuals

    @classmethod
    def fit(
        cls, shapes: BandShapeLearner, features: Sequence[Floats], rows: Bools, splits: list[Split]
    ) -> Self:
        return cls(
            shapes.fit(rows, splits),
            FeatureDistance.fit(features, rows),
            Residuals.fit(features, rows, shapes.groups),
        )

    def measure(self, resampled: Floats, features: Sequence[Floats]) -> tuple[Floats, Floats, Floats]:
        """The band shape's statistics, then distance and residual as shares of their limits."""
        statistics = self.band_shape.measure(self.band_shape.of(resampled))
        residual = self.residuals.measure(features) / self.band_shape.extra_noise(statistics)
        return statistics, self.distance.measure(features), residual

    def refusals(self, resampled: Floats, features: Sequence[Floats]) -> dict[int, Reason]:
        """Why each refused row is refused."""
        statistics, distance, residual = self.measure(resampled, features)
        far = np.flatnonzero(~(np.maximum(distance, residual) <= 1)).tolist()
        reasons = {row: ODD_IN_PLACES if distance[row] <= 1 else OUT_OF_REACH for row in far}
        return reasons | self.band_shape.refusals(resampled, statistics)

    def has_valid_shapes(self, grid_points: int, recipes: int, points: int) -> bool:
        """Whether arrays read from a file have shapes that the kernels can run on."""
        return (
            self.band_shape.has_valid_shapes(grid_points)
            and self.distance.has_valid_shapes(recipes, points)
            and self.residuals.has_valid_shapes(recipes, points)
        )
