"""Decision trees as flat arrays: what the kinds `tree` and `forest` both predict from."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ramanlive.arrays import Floats, Ints
from ramanlive.kernels import kernel
from ramanlive.kernels.scores import affine
from ramanlive.models.fitting.projection import Projection, principal_projection, projection_fits
from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.models.kinds.interface import Predictor

LEAF = -1
# A pure leaf would claim certainty, and have no logarithm.
MIN_SHARE = 1e-3
# As many features as stay in the processor's cache while every tree passes by.
TILE_VALUES = 2**17


class Nodes(NamedTuple):
    """One tree, each node followed by its left subtree, which takes values up to the threshold.

    `right` counts from the node to its right child. `shares` (nodes, classes) are weighted by the priors;
    `sizes` count spectra.
    """

    variable: Ints
    threshold: Floats
    right: Ints
    shares: Floats
    sizes: Ints


@dataclass(frozen=True, eq=False)
class Trees(Predictor):
    """The `Nodes` of each tree, end to end from `roots`. Without `axes` they split the features."""

    name: ClassVar[str] = "trees"
    axes: Floats
    offset: Floats
    roots: Ints
    variable: Ints
    threshold: Floats
    right: Ints
    shares: Floats
    sizes: Ints

    @classmethod
    def join(cls, projection: Projection, trees: list[Nodes]) -> Self:
        roots = np.cumsum([0, *(len(tree.variable) for tree in trees[:-1])], dtype=np.int64)
        return cls(*projection, roots, *(np.concatenate(arrays) for arrays in zip(*trees, strict=True)))

    def scores(self, features: Floats) -> Floats:
        if len(self.offset):
            features = affine(features, self.axes, self.offset)
        return _walk(features, self.roots, self.variable, self.threshold, self.right, self.shares)

    def has_valid_shapes(self, feature_count: int, output_count: int) -> bool:
        count = self.variable.size
        if not (
            projection_fits(self.axes, self.offset, feature_count)
            and self._has_shapes(variable=(count,), threshold=(count,), right=(count,), sizes=(count,))
            and self._has_shapes(shares=(count, output_count), roots=(self.roots.size,))
            and len(self.roots)
            and 0 <= self.shares.min(initial=0) <= self.shares.max(initial=0) <= 1
            and LEAF <= self.variable.min(initial=0) <= self.variable.max(initial=0)
            and self.variable.max(initial=0) < (len(self.offset) or feature_count)
        ):
            return False
        # Every step leads forwards, and every node is reached in exactly one way.
        forks = np.flatnonzero(self.variable != LEAF)
        reached = np.concatenate([self.roots, forks + 1, forks + self.right[forks]])
        return bool((self.right[forks] > 1).all() and np.array_equal(np.sort(reached), np.arange(count)))


def tree_inputs(samples: TrainingSet, components: int | None) -> tuple[Projection, NDArray[np.float32]]:
    """What the trees split, by column and in single precision, as scikit-learn splits it."""
    if components is None:
        nothing = Projection(np.empty((0, samples.features.shape[1])), np.empty(0))
        return nothing, np.asfortranarray(samples.features, np.float32)
    projection = principal_projection(samples, components)
    return projection, np.asfortranarray(projection.apply(samples.features), np.float32)


@kernel
def _walk(
    features: Floats, roots: Ints, variable: Ints, threshold: Floats, right: Ints, shares: Floats
) -> Floats:
    """The logarithm of the mean over each row's leaves."""
    scores = np.zeros((len(features), shares.shape[1]))
    tile = max(TILE_VALUES // features.shape[1], 1)
    for start in range(0, len(features), tile):
        for root in roots:
            for row in range(start, min(start + tile, len(features))):
                node = np.uint64(root)  # unsigned, which spares numba's check for negative indices
                while variable[node] != LEAF:
                    left = np.float32(features[row, np.uint64(variable[node])]) <= threshold[node]
                    node += np.uint64(1 if left else right[node])
                for code in range(shares.shape[1]):
                    scores[row, code] += shares[node, code]
    for row in range(len(features)):
        for code in range(shares.shape[1]):
            scores[row, code] = np.log(max(scores[row, code] / len(roots), MIN_SHARE))
    return scores
