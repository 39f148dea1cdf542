"""What a model kind or a selector learns from."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ramanlive.arrays import Bools, Floats, Ints
from ramanlive.models.fitting.pca import principal_axes


class BenchEffects(NamedTuple):
    """What a changed bench adds to the (m, p) `origins`, and what offsets and tilts add to their mean."""

    origins: Floats
    changes: Floats
    offsets: Floats
    tilts: Floats


def half_changed(same: Floats, changed: Floats) -> Floats:
    """A random half of the rows from each. Every second row might be of one class."""
    return np.where(np.random.default_rng(0).random((len(same), 1)) < 0.5, changed, same)


def means_by(scores: Floats, codes: Ints) -> tuple[Floats, Floats]:
    """The count and the mean row of each code from 0, of which every one occurs."""
    counts = np.bincount(codes)
    sums = np.add.reduceat(scores[np.argsort(codes, kind="stable")], counts.cumsum() - counts)
    return counts.astype(np.float64), sums / counts[:, None]


@dataclass(frozen=True)
class TrainingSet:
    """Preprocessed spectra with their targets.

    Attributes
    ----------
    features : (n, p)
    target : (n,)
        Class codes from 0, of which every one occurs, or a quantity.
    groups : (n,)
        Codes of what any split of these samples must keep together.
    class_count
        0 for a quantity.
    bench
        For a kind that takes a changed bench into its covariance. A subset of the rows comes without it.
    """

    features: Floats
    target: NDArray[Any]
    groups: Ints
    class_count: int
    bench: BenchEffects | None = None
    _principal: dict[int, tuple[Floats, Floats]] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.target)

    def rows(self, chosen: Ints | Bools) -> Self:
        return type(self)(self.features[chosen], self.target[chosen], self.groups[chosen], self.class_count)

    def units(self) -> tuple[Ints, Ints]:
        """The first row of each group's each class, and every row's place among those."""
        return np.unique(
            self.groups * self.class_count + self.target, return_index=True, return_inverse=True
        )[1:]

    def principal(self, most: int) -> tuple[Floats, Floats]:
        """`principal_axes` of the centred features. Kinds fitted to the same samples share the work."""
        most = max(most, 1)
        if most > max(self._principal, default=0):
            self._principal[most] = principal_axes(self.features, most, self.features.mean(axis=0))
        variances, axes = self._principal[max(self._principal)]
        return variances[:most], axes[:most]

    def balanced_weights(self) -> Floats:
        """One weight per sample, with a mean of 1, that gives every class the same total."""
        if not self.class_count:
            return np.ones(len(self))
        counts = np.bincount(self.target)
        return np.asarray(len(self) / (np.count_nonzero(counts) * counts[self.target]))
