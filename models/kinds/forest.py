"""A random forest, grown by scikit-learn."""

from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.models.kinds.interface import Kind, Predictor
from ramanlive.models.kinds.tree_arrays import LEAF, Nodes, Trees, tree_inputs


class Forest(Kind):
    """A random forest. Each split tries the square root of the number of variables.

    Parameters
    ----------
    trees
        More give steadier probabilities, and a larger file.
    criterion
        The impurity that a split lowers.
    components
        Split this many principal components in place of the intensities.
    max_depth
        The most levels of splits. Fewer give a simpler model.
    min_leaf
        The fewest training spectra in a leaf. More give a smoother model.
    seed
        Of the draws of spectra and variables.
    """

    name: ClassVar[str] = "forest"

    components: int | None = Field(None, ge=1)
    trees: int = Field(100, ge=1, le=5000)
    criterion: Literal["gini", "entropy"] = "gini"
    max_depth: int | None = Field(None, ge=1, le=1000)
    min_leaf: int = Field(1, ge=1, le=10**6)
    seed: int = Field(0, ge=0, lt=2**32)

    @classmethod
    def grid(cls) -> list[dict[str, Any]]:
        return [{"components": None}, {"components": 30}]

    def fit(self, samples: TrainingSet) -> Predictor:
        from sklearn.ensemble import RandomForestClassifier

        projection, inputs = tree_inputs(samples, self.components)
        forest = RandomForestClassifier(
            self.trees,
            criterion=self.criterion,
            max_depth=self.max_depth,
            min_samples_leaf=self.min_leaf,
            class_weight=self.class_weight,
            random_state=self.seed,
        )
        forest.fit(inputs, samples.target)
        return Trees.join(projection, [_nodes(each.tree_) for each in forest.estimators_])


def _nodes(tree: Any) -> Nodes:
    """Without a limit on leaves, scikit-learn grows depth first, so its order is ours."""
    fork = tree.children_left >= 0
    return Nodes(
        variable=np.where(fork, tree.feature, LEAF).astype(np.int64),
        threshold=tree.threshold * fork,
        right=(tree.children_right - np.arange(len(fork), dtype=np.int64)) * fork,
        shares=np.minimum(tree.value[:, 0], 1),
        sizes=tree.n_node_samples.astype(np.int64),
    )
