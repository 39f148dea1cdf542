"""The one PLS kernel, behind the kinds `plsr` and `pls-da` and every selector.

It is Dayal and MacGregor's first improved kernel algorithm (J. Chemometrics 11, 73, 1997), run for many
training sets at once. Each set is a mask over the same matrix and is centred and scaled on the fly, so no
fold is ever copied, and each component of all sets costs two matrix products.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ramanlive.arrays import Bools, Floats
from ramanlive.kernels import kernel, subkernel
from ramanlive.models.fitting.training_set import TrainingSet

Scaling = Literal["centre", "autoscale"]

# Below this share of the first covariance, what is left to explain is rounding error.
EXHAUSTED = 1e-12


@dataclass(frozen=True)
class PlsFits:
    """For a components, s training sets, n samples, p variables and m targets.

    Components that the data cannot supply are all zero.

    Attributes
    ----------
    weights : (a, s, p)
        Unit vectors, in scaled units.
    rotations : (a, s, p)
        Turn centred features, in their own units, into scores.
    scores : (a, s, n)
        Of every sample, in the training set or not. Over the set, each component's squares add up to 1.
    loadings, target_means : (a, s, m), (s, m)
    """

    weights: Floats
    rotations: Floats
    scores: Floats
    loadings: Floats
    target_means: Floats

    def coefficients(self, components: int | None = None) -> Floats:
        """(s, m, p), in the features' own units."""
        return self.loadings[:components].transpose(1, 2, 0) @ self.rotations[:components].transpose(1, 0, 2)


def pls_targets(samples: TrainingSet) -> Floats:
    """(n, m): the quantity, or a column of 0 and 1 per class. Two classes need only the second's."""
    if samples.class_count > 2:
        return np.asarray(np.eye(samples.class_count)[samples.target])
    return samples.target.astype(np.float64)[:, None]


def fit_pls(
    centred: Floats, targets: Floats, components: int, scaling: Scaling, training: Bools | None = None
) -> PlsFits:
    """Fit each of the (s, n) `training` sets, or all samples. Features come centred, for precision."""
    masks = np.ones((1, len(centred))) if training is None else training.astype(np.float64)
    sizes = masks.sum(axis=1, keepdims=True)
    components = max(min(components, centred.shape[1], int(sizes.min()) - 1), 1)
    target_means = masks @ targets / sizes
    deviations = (targets.T - target_means[:, :, None]) * masks[:, None]
    covariances = (deviations.reshape(-1, len(centred)) @ centred).reshape(len(masks), targets.shape[1], -1)
    factors = np.ones((len(masks), centred.shape[1]))
    if scaling == "autoscale":
        squares = masks @ centred**2 / sizes
        variances = squares - (masks @ centred / sizes) ** 2
        factors = np.where(variances > EXHAUSTED * squares, variances, np.inf) ** -0.5
        covariances *= factors[:, None]
    found = _components(np.ascontiguousarray(centred), masks, factors, covariances, components)
    return PlsFits(*found, target_means)


@kernel
def _components(
    centred: Floats, masks: Floats, factors: Floats, covariances: Floats, components: int
) -> tuple[Floats, Floats, Floats, Floats]:
    """`covariances` (s, m, p) are deflated in place."""
    sets, outputs, width = covariances.shape
    count = len(centred)
    weights, rotations = np.zeros((components, sets, width)), np.zeros((components, sets, width))
    feature_loadings = np.empty((components, sets, width))
    scores, loadings = np.empty((components, sets, count)), np.empty((components, sets, outputs))
    trained, least = np.empty((sets, count)), np.zeros(sets)
    for a in range(components):
        for s in range(sets):
            weight, rotation = weights[a, s], rotations[a, s]
            _strongest_direction(covariances[s], weight)
            length = np.sqrt(np.dot(weight, weight))
            if a == 0:
                least[s] = EXHAUSTED * length
            _scale(weight, 1 / length if length > least[s] else 0.0)
            for at in range(width):
                rotation[at] = weight[at] * factors[s, at]
            # Earlier rotations and loadings are both in the features' own units.
            for earlier in range(a):
                _add(rotation, -np.dot(feature_loadings[earlier, s], rotation), rotations[earlier, s])
        np.dot(rotations[a], centred.T, scores[a])
        for s in range(sets):
            score, mask = scores[a, s], masks[s]
            mean = np.dot(score, mask) / np.dot(mask, mask)
            for row in range(count):
                score[row] -= mean
                trained[s, row] = score[row] * mask[row]
            length = np.sqrt(np.dot(trained[s], trained[s]))
            factor = 1 / length if length > 0 else 0.0
            _scale(score, factor)
            _scale(trained[s], factor)
            _scale(rotations[a, s], factor)
            for output in range(outputs):
                # Earlier components are deflated away, so the weight can stand in for the rotation.
                loadings[a, s, output] = np.dot(covariances[s, output], weights[a, s]) * factor
        np.dot(trained, centred, feature_loadings[a])
        for s in range(sets):
            for output in range(outputs):
                covariance, loading = covariances[s, output], loadings[a, s, output]
                for at in range(width):
                    covariance[at] -= loading * feature_loadings[a, s, at] * factors[s, at]
    return weights, rotations, scores, loadings


@kernel
def _strongest_direction(covariances: Floats, direction: Floats) -> None:
    """Add the first right singular vector, times its singular value, to `direction`."""
    if len(covariances) == 1:
        _add(direction, 1.0, covariances[0])
        return
    vectors = np.linalg.eigh(np.dot(covariances, covariances.T))[1]
    for output in range(len(covariances)):
        _add(direction, vectors[output, -1], covariances[output])


@subkernel
def _add(vector: Floats, factor: float, other: Floats) -> None:
    for at in range(len(vector)):
        vector[at] += factor * other[at]


@subkernel
def _scale(vector: Floats, factor: float) -> None:
    for at in range(len(vector)):
        vector[at] *= factor
