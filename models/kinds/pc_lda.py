"""Principal components, then linear discriminant analysis, folded into one matrix and one offset."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from ramanlive.arrays import Floats
from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.models.kinds.interface import Kind, Linear, Predictor


class PcLda(Kind):
    """`shrinkage` pulls the within-class covariance of the scores towards their mean variance."""

    name: ClassVar[str] = "pc-lda"
    averaged: ClassVar[bool] = True

    components: int = Field(20, ge=1)
    shrinkage: float = Field(0.0, ge=0, le=1)

    @classmethod
    def grid(cls) -> list[dict[str, Any]]:
        shrunk = [(50, 0.1), (20, 0.1), (150, 0.03), (150, 0.1), (150, 0.4), (150, 0.8)]
        points = [*shrunk, *((components, 0.0) for components in (5, 10, 20, 50))]
        return [{"components": components, "shrinkage": shrinkage} for components, shrinkage in points]

    def fit(self, samples: TrainingSet) -> Predictor:
        return self.fit_each([self], samples)[0]

    @classmethod
    def fit_each(cls, candidates: Sequence[Self], samples: TrainingSet) -> list[Predictor]:
        most = min(max(kind.components for kind in candidates), len(samples) - samples.class_count)
        variances, axes = samples.principal(most)
        counts = np.bincount(samples.target, minlength=samples.class_count).astype(np.float64)
        sums = np.eye(samples.class_count)[samples.target].T @ samples.features
        centre = sums.sum(axis=0) / len(samples)
        means = (sums / counts[:, None] - centre) @ axes.T
        predictors: list[Predictor] = []
        for kind in candidates:
            used = slice(kind.components)
            weights, offset = kind.discriminant(variances[used] * len(samples), means[:, used], counts)
            weights = weights @ axes[used]
            predictors.append(Linear(weights, offset - weights @ centre))
        return predictors

    def discriminant(self, scatter: Floats, means: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """Weights (k, a) and offsets (k,) on centred scores.

        `scatter` (a,) holds the scores' sums of squares, `means` (k, a) and `counts` (k,) the classes'.
        Leading axes, if any, run over separate problems.
        """
        total = counts.sum(axis=-1, keepdims=True)
        identity = np.eye(scatter.shape[-1])
        within = scatter[..., None] * identity - (means * counts[..., None]).mT @ means
        within /= total[..., None]
        sphere = np.trace(within, axis1=-2, axis2=-1)[..., None, None] / len(identity) * identity
        within = (1 - self.shrinkage) * within + self.shrinkage * sphere
        # Classes without any spread along some axis would make the covariance singular.
        within += 1e-14 * (scatter / total)[..., None] * identity
        weights = np.linalg.solve(within, means.mT).mT
        offset = -0.5 * (weights * means).sum(axis=-1)
        return weights, offset + np.log(counts / total) if self.priors == "observed" else offset
