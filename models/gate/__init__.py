"""The gate: refuse spectra that are unlike the training set. Validation and prediction both ask it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.models.gate.band_shape import BandShape
from ramanlive.models.gate.context import ContextCheck, sound_rows
from ramanlive.models.gate.distance import OUT_OF_REACH, FeatureDistance
from ramanlive.models.gate.residuals import ODD_IN_PLACES, Residuals
from ramanlive.models.gate.second_look import Rescore, SecondLook
from ramanlive.reasons import Reason
from ramanlive.spectra import Spectra


@dataclass(frozen=True, eq=False)
class Gate:
    """`resampled` holds despiked spectra on the grid, and `features` a table per recipe.

    A narrow range has a `context`, and a tuned classifier a `second_look`.
    """

    band_shape: BandShape
    distance: FeatureDistance
    residuals: Residuals
    context: ContextCheck | None
    second_look: SecondLook | None

    def around(self, spectra: Spectra) -> Floats | None:
        """What `refusals` needs of the spectra outside a narrow range."""
        return sound_rows(self.context.pipeline.apply(spectra)) if self.context else None

    def measure(self, resampled: Floats, features: Sequence[Floats]) -> list[Floats]:
        """All that the checks find, for the known answers. The wider view sees the same rows, drawn out."""
        shapes = self.band_shape.of(resampled)
        found = list(self._measure(shapes, features))
        if self.second_look:
            found += self.second_look.measure(shapes)
        if self.context:
            points = np.linspace(0, resampled.shape[1] - 1, len(self.context.pipeline.grid_cm1))
            found += self.context.measure(np.take(resampled, points.astype(np.int64), axis=1))
        return found

    def refusals(
        self, resampled: Floats, features: Sequence[Floats], around: Floats | None, rescore: Rescore | None
    ) -> dict[int, Reason]:
        """Why each refused row is refused."""
        shapes = self.band_shape.of(resampled)
        statistics, distance, residual = self._measure(shapes, features)
        far = np.flatnonzero(~(np.maximum(distance, residual) <= 1)).tolist()
        reasons = {row: ODD_IN_PLACES if distance[row] <= 1 else OUT_OF_REACH for row in far}
        by_shape = self.band_shape.refusals(resampled, statistics)
        if self.context and around is not None:
            lacking = np.isnan(around[:, 0])
            # The wider view knows better whether weak bands are there, and where they lie.
            stands = lacking | self.band_shape.has_foreign_bands(statistics)
            by_shape = {row: reason for row, reason in by_shape.items() if stands[row]}
            rows = np.flatnonzero(~lacking)
            by_shape |= {int(rows[at]): reason for at, reason in self.context.refusals(around[rows]).items()}
        reasons |= by_shape
        if self.second_look and rescore:
            reasons |= self.second_look.refusals(resampled, shapes, statistics, rescore, reasons)
        return reasons

    def has_valid_shapes(self, grid_points: int, recipes: int, points: int) -> bool:
        """Whether arrays read from a file have shapes that the kernels can run on."""
        return (
            self.band_shape.has_valid_shapes(grid_points)
            and (not self.context or self.context.has_valid_shapes())
            and (not self.second_look or self.second_look.has_valid_shapes(grid_points, self.band_shape.bins))
            and self.distance.has_valid_shapes(recipes, points)
            and self.residuals.has_valid_shapes(recipes, points)
        )

    def _measure(self, shapes: Floats, features: Sequence[Floats]) -> tuple[Floats, Floats, Floats]:
        """The band shape's statistics, then distance and residual as shares of their limits."""
        statistics = self.band_shape.measure(shapes)
        residual = self.residuals.measure(features) / self.band_shape.extra_noise(statistics)
        return statistics, self.distance.measure(features), residual
