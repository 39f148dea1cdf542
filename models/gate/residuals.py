"""Refuse features that leave the training set's patterns at any one point.

The band shape sums over wide bins, so it overlooks a few dead pixels or a narrow line. A classifier of very
clean spectra does not.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from ramanlive.arrays import Bools, Floats, Ints
from ramanlive.kernels import kernel
from ramanlive.kernels.rowwise import dot
from ramanlive.models.fitting.folds import halves, some
from ramanlive.models.fitting.pca import principal_axes
from ramanlive.models.gate import margins
from ramanlive.reasons import Reason

MAX_FITTED, MAX_JUDGED = 200, 2000

ODD_IN_PLACES = Reason(
    "unfamiliar",
    "Part of the spectrum is unlike any that the model was trained on. "
    "Look for dead pixels, stray light or noise, and check the calibration.",
)


@dataclass(frozen=True, eq=False)
class Residuals:
    """Per judged recipe: the mean (g,), principal axes (a, g), and what these may leave (g,)."""

    means: Floats
    axes: Floats
    allowed: Floats

    @classmethod
    def fit(cls, features: Sequence[Floats], rows: Bools, groups: Ints, *, robust: bool) -> Self:
        """The limit comes from each half of the groups, as judged by the other."""
        chosen = np.flatnonzero(rows)
        splits = [(known, some(new, MAX_JUDGED)) for known, new in halves(chosen, groups)]
        margin = margins.ROBUST_RESIDUAL_MARGIN if robust else margins.RESIDUAL_MARGIN
        floor = margins.ROBUST_MIN_RESIDUAL if robust else margins.MIN_RESIDUAL
        recipes = []
        for table in _judged(features):
            held_out = [_largest(table[test], *_patterns(table, train)) for train, test in splits]
            high = np.quantile(np.concatenate(held_out or [np.zeros(1)]), margins.HIGH)
            limit = margin * margins.margin_for(len(np.unique(groups[chosen]))) * high
            mean, axes, spread = _patterns(table, chosen)
            # The largest offsets are too rare to set the limit, and leave most where the features are steep.
            steep = robust * margins.RESIDUAL_OF_SLOPE * np.abs(np.gradient(mean)) if len(mean) > 1 else 0
            recipes.append((mean, axes, np.maximum(limit * spread, np.maximum(steep, floor * _size(mean)))))
        return cls(*map(np.array, zip(*recipes, strict=True)))

    def has_valid_shapes(self, recipes: int, points: int) -> bool:
        return (
            all(array.dtype == np.float64 for array in vars(self).values())
            and self.axes.ndim == 3
            and self.means.shape
            == self.allowed.shape
            == self.axes.shape[::2]
            == (max(recipes - 1, 1), points)
        )

    def measure(self, features: Sequence[Floats]) -> Floats:
        """Each row's largest residual, as a share of what is allowed there."""
        return reduce(np.maximum, map(_largest, _judged(features), self.means, self.axes, self.allowed))


def _judged(features: Sequence[Floats]) -> Sequence[Floats]:
    """The alternative recipes, if there are any: strong fluorescence bends the first one's baseline."""
    return features[1:] or features


def _size(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))


def _patterns(table: Floats, rows: Ints) -> tuple[Floats, Floats, Floats]:
    """The mean, the principal axes (zeros where there are too few), and the spread left at each point."""
    sample = table[some(rows, MAX_FITTED)]
    mean, count = sample.mean(axis=0), min(margins.COMPONENTS, len(sample) // 5, table.shape[1] // 8)
    centred = sample - mean
    found = principal_axes(centred, count)[1][:count]
    axes = np.pad(found, ((0, count - len(found)), (0, 0)))
    spread = (centred - centred @ axes.T @ axes).std(axis=0)
    # A point that happened to be still in training is given a share of the usual spread.
    return mean, axes, np.hypot(spread, 0.5 * np.median(spread) + 1e-6 * _size(sample))


@kernel
def _largest(table: Floats, mean: Floats, axes: Floats, spread: Floats) -> Floats:
    """Each row's largest residual, in units of `spread`."""
    largest, residual = np.zeros(len(table)), np.empty(len(mean))
    for i in range(len(table)):
        for j in range(len(mean)):
            residual[j] = table[i, j] - mean[j]
        for a in range(len(axes)):
            score = dot(residual, axes[a])
            for j in range(len(mean)):
                residual[j] -= score * axes[a, j]
        for j in range(len(mean)):
            if abs(residual[j]) > largest[i] * spread[j]:
                largest[i] = abs(residual[j]) / spread[j]
    return largest
