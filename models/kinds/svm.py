"""A support vector machine for each pair of classes, on principal component scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from ramanlive.arrays import Floats, Ints
from ramanlive.kernels import kernel
from ramanlive.kernels.rowwise import dot
from ramanlive.kernels.wide_layer import WideLayer
from ramanlive.models.fitting.projection import Projection, principal_projection, projection_fits
from ramanlive.models.fitting.radial import comparison, kernel_matrix, likeness, with_squared_lengths
from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.models.fitting.working_sets import solve_pairs
from ramanlive.models.kinds.interface import Kind, Predictor

# BLAS makes the whole kernel matrix far faster than libsvm makes its rows, but memory grows as the square.
MAX_PRECOMPUTED = 4000
BLOCK_ROWS = 32
MAX_VECTORS = 2**20


@dataclass(frozen=True, eq=False)
class SupportVectors(Predictor):
    """A class scores its worst margin against any other, so one that wins all its pairs comes first.

    Attributes
    ----------
    axes, offset : (a, p), (a,)
    vectors, starts : (m, a), (k + 1,)
        The support vectors in order of class, and where each class starts.
    duals, intercepts : (k - 1, m), (k (k - 1) / 2,)
        In libsvm's layout. A positive margin speaks for the earlier class of a pair.
    gamma : (1,)
        0 for the linear kernel.
    """

    name: ClassVar[str] = "support-vectors"
    axes: Floats
    offset: Floats
    vectors: Floats
    starts: Ints
    duals: Floats
    intercepts: Floats
    gamma: Floats

    def scores(self, features: Floats) -> Floats:
        project, compare = self._wide_layers
        points = with_squared_lengths(project(features))
        scores = np.empty((len(points), len(self.starts) - 1))
        for start in range(0, len(points), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            alike = likeness(compare(points[rows]), self.gamma[0])
            scores[rows] = _worst_margins(alike, self.starts, self.duals, self.intercepts)
        return scores

    @cached_property
    def _wide_layers(self) -> tuple[WideLayer, WideLayer]:
        return WideLayer(self.axes, self.offset), WideLayer(*comparison(self.vectors, self.gamma[0]))

    def has_valid_shapes(self, feature_count: int, output_count: int) -> bool:
        return bool(
            projection_fits(self.axes, self.offset, feature_count)
            and output_count > 1
            and self.starts.shape == (output_count + 1,)
            and self.starts.dtype == np.int64
            and self.starts[0] == 0
            and (self.starts[1:] >= self.starts[:-1]).all()
            and self.starts[-1] <= MAX_VECTORS
            and self.vectors.shape == (self.starts[-1], len(self.offset))
            and self.duals.shape == (output_count - 1, self.starts[-1])
            and self.intercepts.shape == (output_count * (output_count - 1) // 2,)
            and self.gamma.shape == (1,)
            and self.gamma[0] >= 0
            and all(
                each.dtype == np.float64 for each in (self.vectors, self.duals, self.intercepts, self.gamma)
            )
        )


class Svm(Kind):
    """A support vector machine for each pair of classes.

    Parameters
    ----------
    components
        Principal components. More keep finer bands, and more noise.
    kernel
        "rbf" allows curved boundaries, and "linear" flat ones.
    cost
        The price of a training spectrum on the wrong side (scikit-learn's `C`). Lower gives a smoother
        boundary.
    gamma
        In units of one over the scores' total variance. Higher makes the boundary more local.
    """

    name: ClassVar[str] = "svm"
    averaged: ClassVar[bool] = True

    components: int = Field(60, ge=1)
    kernel: Literal["rbf", "linear"] = "rbf"
    cost: float = Field(10.0, gt=0, le=1e4)
    gamma: float = Field(0.5, gt=0, le=1e4)

    @classmethod
    def grid(cls) -> list[dict[str, Any]]:
        return [{"cost": 10.0}, {"cost": 1.0}]

    def fit(self, samples: TrainingSet) -> Predictor:
        axes, offset = principal_projection(samples, self.components)
        projection = Projection(axes / np.sqrt(len(axes)), offset / np.sqrt(len(axes)))
        points = projection.apply(samples.features)
        gamma = self.gamma if self.kernel == "rbf" else 0.0
        if gamma and len(points) > MAX_PRECOMPUTED:
            costs = self.cost * self.sample_weights(samples)
            duals, intercepts = solve_pairs(points, samples.target, costs, gamma)
        else:
            duals, intercepts = self._by_libsvm(points, samples, gamma)
        by_class = np.argsort(samples.target, kind="stable")
        support = by_class[duals[:, by_class].any(axis=0)]
        return SupportVectors(
            *projection,
            vectors=points[support],
            starts=np.searchsorted(samples.target[support], np.arange(samples.class_count + 1)),
            duals=duals[:, support],
            intercepts=intercepts,
            gamma=np.array([gamma]),
        )

    def _by_libsvm(self, points: Floats, samples: TrainingSet, gamma: float) -> tuple[Floats, Floats]:
        from sklearn.svm import SVC

        machine = SVC(C=self.cost, kernel="linear", class_weight=self.class_weight)
        if len(points) <= MAX_PRECOMPUTED:
            machine.set_params(kernel="precomputed")
            points = kernel_matrix(points, points, gamma)
        machine.fit(points, samples.target)
        # With two classes scikit-learn turns libsvm's sign around.
        sign, duals = -1 if samples.class_count == 2 else 1, np.zeros((samples.class_count - 1, len(points)))
        duals[:, machine.support_] = sign * machine.dual_coef_
        return duals, sign * machine.intercept_


@kernel
def _worst_margins(likeness: Floats, starts: Ints, duals: Floats, intercepts: Floats) -> Floats:
    classes = len(starts) - 1
    scores = np.full((len(likeness), classes), np.inf)
    for row in range(len(likeness)):
        pair = 0
        for first in range(classes):
            for second in range(first + 1, classes):
                own, other = (
                    slice(starts[first], starts[first + 1]),
                    slice(starts[second], starts[second + 1]),
                )
                margin = dot(likeness[row][own], duals[second - 1][own]) + intercepts[pair]
                margin += dot(likeness[row][other], duals[first][other])
                scores[row, first] = min(scores[row, first], margin)
                scores[row, second] = min(scores[row, second], -margin)
                pair += 1
    return scores
