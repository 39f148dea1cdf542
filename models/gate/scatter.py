"""How the training set's band shapes vary, in all directions at once."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ramanlive.arrays import Floats, Ints
from ramanlive.models.fitting.folds import halves, some
from ramanlive.models.gate import margins

MAX_FITTED, MAX_JUDGED = 1000, 500


@dataclass(frozen=True, eq=False)
class Examples:
    """Some `rows` of band shapes. `versions` holds them as measured, and perhaps on a changed bench."""

    versions: list[Floats]
    background: Floats
    groups: Ints
    rows: Ints

    def halves(self) -> list[tuple[Self, Floats]]:
        """Each half of the groups, with shapes of the other."""
        return [
            (replace(self, rows=known), self._shapes(new, MAX_JUDGED // len(self.versions)))
            for known, new in halves(self.rows, self.groups)
        ]

    def mean_and_precision(self, least_variance: float = margins.LEAST_VARIANCE) -> tuple[Floats, Floats]:
        """The inverse covariance leaves out the background, and the length, which any extra band changes."""
        shapes = self._shapes(self.rows, MAX_FITTED)
        mean = shapes.mean(axis=0)
        shapes -= mean
        # A few spectra leave directions that only seem still, so each is given a share of the noise.
        noise = np.median(np.square(np.diff(shapes[:: len(shapes) // 100 + 1], 2)).mean(axis=1)) / 6
        floor = margins.SHRINKAGE * noise * (1 + 2 * len(mean) / len(self.rows))
        free = np.vstack([mean, self.background])
        covariance = shapes.T @ shapes / len(shapes) + free.T @ free
        return mean, np.linalg.inv(covariance + max(floor, least_variance) * np.eye(len(mean)))

    def _shapes(self, rows: Ints, most: int) -> Floats:
        rows = some(rows, most)
        return np.vstack([version[rows] for version in self.versions])
